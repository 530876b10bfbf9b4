#pragma once

#include <gyre/detail/toolchain.hpp>

#include <chrono>
#include <memory>

namespace gyre {

namespace detail {
class ManualTime;
struct Access;
}  // namespace detail

/// A moment on a runtime's clock, which never goes back.
using TimePoint = std::chrono::time_point<std::chrono::steady_clock, std::chrono::nanoseconds>;

/// Any `std::chrono` duration, rounded up to nanoseconds. One that does not fit saturates, where
/// `std::chrono::nanoseconds` would wrap around. Any thread.
class Duration : public std::chrono::nanoseconds {
 public:
  template <class Rep, class Period>
  constexpr Duration(std::chrono::duration<Rep, Period> value) noexcept
      : std::chrono::nanoseconds(saturate(value)) {}

 private:
  template <class Rep, class Period>
  static constexpr std::chrono::nanoseconds saturate(std::chrono::duration<Rep, Period> value) noexcept {
    constexpr double limit = 9.2e18;  // 291 years, safely below the largest count
    const double estimate = std::chrono::duration<double, std::nano>(value).count();
    if (estimate <= -limit) return min();
    return estimate < limit ? std::chrono::ceil<std::chrono::nanoseconds>(value) : max();
  }
};

/// A clock that moves only when it is told to, for testing timers without sleeping.
/// Give it to a runtime as `RuntimeOptions::clock`. Copies share one time.
class ManualClock {
 public:
  /// Starts at `TimePoint{}`.
  ManualClock();

  /// Any thread.
  [[nodiscard]] TimePoint now() const noexcept;

  /// Moves time forward, stopping at each deadline on the way until its timers, and the tasks that those
  /// lead to, have run. It does not wait for blocking jobs or sockets. Throws in a handler.
  void advance(Duration duration) const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::ManualTime> state_;
};

namespace detail {

/// `delay` after `start`. A negative delay counts as none, and the far future saturates.
constexpr TimePoint after(TimePoint start, std::chrono::nanoseconds delay) noexcept {
  if (delay.count() <= 0) return start;
  return delay < TimePoint::max() - start ? start + delay : TimePoint::max();
}

}  // namespace detail
}  // namespace gyre
