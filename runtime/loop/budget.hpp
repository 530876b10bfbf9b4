#pragma once

#include <runtime/loop/time_source.hpp>

#include <algorithm>

namespace gyre::detail {

/// The share of a turn that one phase may use, so that none starves the others.
///
/// It is a span of time, but reading the clock costs more than a small handler does. So the clock is read
/// after a stride of handlers, which doubles while they prove quick and starts at one after they proved slow.
class Budget {
 public:
  static constexpr std::chrono::microseconds slice{50};

  /// With a `longest_stride` of one, every handler is timed.
  explicit Budget(unsigned longest_stride = 128) noexcept : longest_stride_(longest_stride) {}

  /// Calls `run_one` until it returns false or the time is up. `now` is a recent reading, and is kept so.
  /// False if the time was up.
  template <class F>
  bool spend(TimePoint& now, F run_one) {
    const TimePoint end = now + slice;
    unsigned stride = first_stride_;
    first_stride_ = std::min({2 * stride, longest_first_stride, longest_stride_});
    for (bool is_first = true;; is_first = false) {
      for (unsigned left = stride; left > 0; --left) {
        if (!run_one()) return true;
      }
      now = read_clock_between_handlers();
      if (now >= end) {
        if (is_first) first_stride_ = 1;
        return false;
      }
      stride = std::min(2 * stride, longest_stride_);
    }
  }

 private:
  /// How many handlers may run before any has been timed.
  static constexpr unsigned longest_first_stride = 8;

  unsigned longest_stride_;
  unsigned first_stride_ = 1;
};

}  // namespace gyre::detail
