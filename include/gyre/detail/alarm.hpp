#pragma once

#include <gyre/clock.hpp>
#include <gyre/detail/context_core.hpp>

namespace gyre::detail {

/// A deadline that lives inside whatever waits for it. Only its context touches it, and disarms it before
/// destroying it. Unlike a `Timer`, it does not keep its context alive.
class Alarm {
 public:
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;

  /// Replaces any earlier deadline.
  void arm(ContextCore& context, TimePoint deadline) {
    disarm();
    set(&context, deadline);
    context.executor().schedule(*this);
  }

  /// As `arm` at `delay` from now, which may save reading the clock. Until the turn's end, `deadline` is then
  /// not to be used.
  void arm_after(ContextCore& context, std::chrono::nanoseconds delay) {
    disarm();
    set(&context, TimePoint(delay));
    context.executor().schedule_undated(*this);
  }

  void disarm() noexcept {
    if (is_armed()) context_->executor().unschedule(*this);
  }

  [[nodiscard]] bool is_armed() const noexcept { return place_ != nowhere; }
  [[nodiscard]] TimePoint deadline() const noexcept { return deadline_; }

  /// Turns the delay of an undated alarm into its deadline. For the executor.
  void date(TimePoint now) noexcept { deadline_ = after(now, deadline_.time_since_epoch()); }

  /// Runs `on_due` as a handler. For the executor, which has taken the alarm out of its care.
  void fire() noexcept {
    enter(context_);
    on_due();
  }

 protected:
  Alarm() noexcept = default;
  virtual ~Alarm() = default;

  virtual void on_due() noexcept = 0;

  /// For an alarm that is handed to a wheel directly.
  void set(ContextCore* context, TimePoint deadline) noexcept {
    context_ = context;
    deadline_ = deadline;
  }

 private:
  friend class AlarmBag;
  friend class AlarmHeap;
  friend class TimerWheel;

  static constexpr std::uint32_t nowhere = UINT32_MAX;

  ContextCore* context_ = nullptr;
  TimePoint deadline_;
  std::uint64_t sequence_ = 0;     ///< Orders equal deadlines.
  Alarm** cell_ = nullptr;         ///< What points here in a wheel's slot. Null in a heap.
  std::uint32_t place_ = nowhere;  ///< The slot in a wheel, or the index in a heap.
};

}  // namespace gyre::detail
