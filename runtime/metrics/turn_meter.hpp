#pragma once

#include <gyre/clock.hpp>
#include <gyre/detail/tally.hpp>

#include <algorithm>
#include <array>

namespace gyre::detail {

/// The busy time and the lag of a loop, from the clock readings that it takes anyway.
class TurnMeter {
 public:
  // On the loop.

  void begin_turn(TimePoint now) noexcept { turn_began_.set(ticks(now)); }

  /// A turn that only looked for work counts as waiting.
  void end_turn(TimePoint now, bool has_worked) noexcept {
    const std::int64_t length = ticks(now) - turn_began_.get();
    turn_began_.set(0);
    if (!has_worked) return;
    busy_.add(length);
    note_lag(now, std::chrono::nanoseconds(length));
  }

  void note_lag(TimePoint now, std::chrono::nanoseconds lag) noexcept {
    const std::int64_t number = ticks(now) / window_length;
    Window& window = windows_[static_cast<std::size_t>(number) % windows_.size()];
    if (window.number.get() == number && window.longest.get() >= lag.count()) return;
    window.longest.set(lag.count());
    window.number.set(number);
  }

  // Any thread.

  [[nodiscard]] std::chrono::nanoseconds busy_time(TimePoint now) noexcept {
    const std::int64_t ended_turns = busy_.get();
    const std::int64_t total = ended_turns + running_turn(now);
    // The running turn may yet prove shorter, or idle, and a total must not fall.
    std::int64_t told = busy_told_.load();
    while (told < total && !busy_told_.compare_exchange_weak(told, total)) {
    }
    return std::chrono::nanoseconds(std::max(told, total));
  }

  [[nodiscard]] std::chrono::nanoseconds lag(TimePoint now) const noexcept {
    std::int64_t longest = running_turn(now);
    for (const Window& window : windows_) {
      if (window.number.get() + 1 >= ticks(now) / window_length)
        longest = std::max(longest, window.longest.get());
    }
    return std::chrono::nanoseconds(longest);
  }

 private:
  static constexpr std::int64_t window_length = std::chrono::nanoseconds(std::chrono::seconds(10)).count();

  /// The longest lag in one span of time. Reading resets nothing, so there may be any number of readers.
  struct Window {
    Tally number;
    Tally longest;
  };

  static std::int64_t ticks(TimePoint time) noexcept { return time.time_since_epoch().count(); }

  [[nodiscard]] std::int64_t running_turn(TimePoint now) const noexcept {
    const std::int64_t began = turn_began_.get();
    return began != 0 ? std::max<std::int64_t>(ticks(now) - began, 0) : 0;
  }

  Tally turn_began_;  ///< Zero between turns.
  Tally busy_;
  std::array<Window, 2> windows_{};
  Atomic<std::int64_t> busy_told_ = 0;
};

}  // namespace gyre::detail
