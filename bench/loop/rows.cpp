#include "bench/loop/rows.hpp"

#include "bench/support/cpu_time.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <thread>

namespace bench {

int crowded_pairs() { return 2 * static_cast<int>(std::thread::hardware_concurrency()); }

Count blocking_job() { return 1; }

void Progress::release() {
  // The waiter may destroy this object before set_value returns.
  std::promise<void> all_ended = std::move(all_ended_);
  all_ended.set_value();
}

Count Progress::wait() {
  if (waiter_.wait_for(std::chrono::minutes(1)) != std::future_status::ready) {
    std::fputs("an operation never ended\n", stderr);
    std::_Exit(EXIT_FAILURE);
  }
  return ended_;
}

void LatenessLog::report_to(State& state) {
  const std::span timed = std::span(samples_).last(static_cast<std::size_t>(state.max_iterations));
  expect(std::ranges::min(timed) >= Clock::duration::zero(), "a timer fired early");
  report_percentiles(state, timed);
}

void TurnLog::beat() {
  const Clock::time_point now = Clock::now();
  const std::chrono::nanoseconds cpu = cpu_time(CLOCK_THREAD_CPUTIME_ID);
  if (std::exchange(beating_, true)) {
    longest_ = std::max(longest_, now - last_);
    longest_cpu_ = std::max(longest_cpu_, cpu - last_cpu_);
  }
  last_ = now;
  last_cpu_ = cpu;
}

void TurnLog::report_to(State& state) const {
  report(state, "longest", longest_);
  report(state, "cpu", longest_cpu_);
}

}  // namespace bench
