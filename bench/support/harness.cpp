#include "bench/support/harness.hpp"

#include <exception>
#include <stdexcept>
#include <string>

namespace bench {

void add(std::string_view contender, const Entry& entry) {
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
  if (entry.row.operations > 0) registered->Iterations(entry.row.operations);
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
