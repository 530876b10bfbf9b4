#include "bench/support/latency.hpp"

#include "bench/support/cpu_time.hpp"

#include <algorithm>
#include <optional>

namespace bench {

void report_percentiles(State& state, std::span<Clock::duration> samples) {
  std::ranges::sort(samples);
  report(state, "p50", samples[samples.size() / 2]);
  report(state, "p99", samples[samples.size() * 99 / 100]);
  report(state, "p999", samples[samples.size() * 999 / 1000]);
}

Schedule::Schedule(Count operations, double per_second)
    : latencies_(static_cast<std::size_t>(operations)), interval_(1e9 / per_second) {}

void Schedule::wait_for(Count index) const {
  while (!is_due(index)) {
  }
}

void Schedule::report_to(State& state) { report_percentiles(state, latencies_); }

void measure_paced(State& state, const std::function<Count(Count, Schedule&)>& offer) {
  const auto cpu_of_others = [] {
    return cpu_time(CLOCK_PROCESS_CPUTIME_ID) - cpu_time(CLOCK_THREAD_CPUTIME_ID);
  };
  std::optional<Schedule> schedule;
  measure(state, [&](Count operations) {
    const std::chrono::nanoseconds before = cpu_of_others();
    const Count ended = offer(operations, schedule.emplace(operations, static_cast<double>(size_of(state))));
    report(state, "cpu", Nanoseconds(cpu_of_others() - before) / operations);
    return ended;
  });
  schedule->report_to(state);
}

}  // namespace bench
