#include "bench/support/harness.hpp"

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>

namespace bench {
namespace {

/// A quick run does a tenth of each fixed number of operations, and leaves out the largest sizes.
bool is_quick() { return std::getenv("GYRE_BENCH_QUICK") != nullptr; }
constexpr Count largest_quick_size = 1'000'000;

/// 0 leaves it to the time given.
Count operations_of(const Row& row, Count size) {
  if (row.operations == as_its_size) return size;
  if (row.operations > 0) return is_quick() ? std::max<Count>(row.operations / 10, 1) : row.operations;
  // What bench/compare has learnt will fill a run, which saves finding that out in each round.
  const char* learnt = std::getenv("GYRE_BENCH_OPERATIONS");
  return learnt != nullptr ? std::stoll(learnt) : 0;
}

void add_at_size(std::string_view contender, const Entry& entry, Count size) {
  const std::string name = std::string(entry.row.name) + '/' + std::string(contender);
  auto* registered = benchmark::RegisterBenchmark(name.c_str(), [run = entry.run](State& state) {
    try {
      run(state);
    } catch (const std::exception& failure) {
      state.SkipWithError(failure.what());
    }
  });
  // The work is on other threads than the one that waits for it, and spinning has to show as CPU time.
  registered->UseRealTime()->MeasureProcessCPUTime();
  if (size > 0) registered->Arg(size);
  if (const Count operations = operations_of(entry.row, size)) registered->Iterations(operations);
}

}  // namespace

void add(std::string_view contender, const Entry& entry) {
  if (entry.row.sizes == Sizes{}) add_at_size(contender, entry, 0);
  for (const Count size : entry.row.sizes) {
    if (size > 0 && (size <= largest_quick_size || !is_quick())) add_at_size(contender, entry, size);
  }
}

void expect(bool holds, const char* failure) {
  if (!holds) throw std::runtime_error(failure);
}

void measure_cold(State& state, const std::function<Count(Count)>& work) {
  // One batch, so that handing the work to a loop and hearing back is paid once.
  const Count operations = state.max_iterations;
  Count done = 0;
  while (state.KeepRunningBatch(operations)) done += work(operations);
  expect(done == operations, "not every operation ended correctly");
}

void measure(State& state, const std::function<Count(Count)>& work) {
  const Count operations = state.max_iterations / 8 + 1;
  expect(work(operations) == operations, "not every operation of the warm-up ended correctly");
  measure_cold(state, work);
}

void report(State& state, const char* name, Nanoseconds value) { state.counters[name] = value.count(); }

}  // namespace bench
