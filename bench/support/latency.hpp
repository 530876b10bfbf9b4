#pragma once

#include "bench/support/harness.hpp"

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

namespace bench {

/// Reports `p50`, `p99` and `p999` of `samples`, which it sorts.
void report_percentiles(State& state, std::span<Clock::duration> samples);

/// Operations offered at a fixed rate. Each is timed from when it was due, not from when it was started, so a
/// stall counts against every operation that it holds up.
///
/// One thread starts them, and one, which may be another, ends them.
class Schedule {
 public:
  /// The first is due at once.
  Schedule(Count operations, double per_second);

  /// Spins until operation `index` is due.
  void wait_for(Count index) const;
  bool is_due(Count index) const { return Clock::now() >= due(index); }

  /// Notes that operation `index` has just ended.
  void end(Count index) { latencies_[static_cast<std::size_t>(index)] = Clock::now() - due(index); }

  /// Reports the percentiles, once all have ended.
  void report_to(State& state);

 private:
  Clock::time_point due(Count index) const {
    return start_ + std::chrono::duration_cast<Clock::duration>(interval_ * static_cast<double>(index));
  }

  std::vector<Clock::duration> latencies_;
  Nanoseconds interval_;
  Clock::time_point start_ = Clock::now();
};

/// The fixed rates, in operations a second. At the lower one an adaptive loop sleeps between operations, and
/// at the higher one it spins.
inline constexpr Sizes offered_rates{10'000, 50'000};
inline constexpr Count paced_operations = 3'000;

/// Measures latency at the rate that is the row's size. `offer(n, schedule)` starts `n` operations from the
/// calling thread, and returns how many ended correctly. That thread spins, so its CPU time is left out.
void measure_paced(State& state, const std::function<Count(Count, Schedule&)>& offer);

}  // namespace bench
