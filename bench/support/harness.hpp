#pragma once

// What every benchmark program shares. A benchmark is one contender's run of one row, and is named
// `<group>/<row>/<contender>`. bench/compare interleaves them, and holds each row's title and target.

#include <benchmark/benchmark.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <string_view>

namespace bench {

using State = benchmark::State;
using Count = benchmark::IterationCount;
using Clock = std::chrono::steady_clock;
using Nanoseconds = std::chrono::duration<double, std::nano>;

/// The sizes at which a row is run. Those left out are 0.
using Sizes = std::array<Count, 6>;

/// For `Row::operations`: as many as the size.
inline constexpr Count as_its_size = -1;

/// One kind of work, which every contender does alike.
struct Row {
  std::string_view name;
  /// A fixed number of operations, where setting up is too slow to repeat. With 0 the time given decides.
  Count operations = 0;
  /// With any, the row is run at each, as `<group>/<row>/<size>`. See `size_of`.
  Sizes sizes{};
};

/// How one contender does one row. An exception fails the benchmark.
struct Entry {
  Row row;
  std::function<void(State&)> run;
};

/// Registers one benchmark, or one for each size of its row.
void add(std::string_view contender, const Entry& entry);

/// Registers a contender's entries: define one at namespace scope.
struct Contender {
  Contender(std::string_view name, std::initializer_list<Entry> entries) {
    for (const Entry& entry : entries) add(name, entry);
  }
};

/// The size at which the row is being run.
inline std::size_t size_of(const State& state) { return static_cast<std::size_t>(state.range()); }

/// Fails the benchmark unless `holds`.
void expect(bool holds, const char* failure);

/// Times one call of `work(n)`, which does `n` operations and returns how many it saw end correctly.
void measure_cold(State& state, const std::function<Count(Count)>& work);

/// The same after a shorter call that is not timed, which fills caches and pools.
void measure(State& state, const std::function<Count(Count)>& work);

/// Reports a duration as the counter `name`. The counter `cpu` stands in for this process's CPU time.
void report(State& state, const char* name, Nanoseconds value);

}  // namespace bench
