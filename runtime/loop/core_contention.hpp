#pragma once

#include <gyre/clock.hpp>

namespace gyre::detail {

/// Tells whether a loop's thread has to share its core. A spinning loop that keeps finding work would hold
/// that core for whole time slices, and then wait as long for it: milliseconds, where sleeping costs
/// microseconds. It shows as time in which the thread neither slept nor ran. For one thread at a time.
class CoreContention {
 public:
  /// Whether it has lately been so. `now` never goes back.
  [[nodiscard]] bool is_contended(TimePoint now) noexcept {
    if (now >= next_look_) [[unlikely]]
      look(now);
    return is_contended_;
  }

  void after_sleep(std::chrono::nanoseconds slept) noexcept { slept_ += slept; }

  /// Leaves the time since the last look out of account.
  void skip() noexcept { is_measuring_ = false; }

 private:
  void look(TimePoint now) noexcept;

  TimePoint next_look_;
  TimePoint last_look_;
  std::chrono::nanoseconds cpu_time_{};  ///< At the last look.
  std::chrono::nanoseconds slept_{};     ///< Since then.
  bool is_measuring_ = false;
  bool is_contended_ = false;
};

}  // namespace gyre::detail
