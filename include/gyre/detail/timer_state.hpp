#pragma once

// The pending flag decides every race between firing and cancelling: whoever clears it has won. It guards no
// other data, since all else belongs to the context. It shares a word with the count of owners, so that the
// usual cancel changes both in one atomic step. An owner leaves with acquire-release order, so that the last
// sees all.

#include <gyre/detail/alarm.hpp>
#include <gyre/detail/resource.hpp>

namespace gyre::detail {

class TimerState : public Resource, private Alarm, public Cached {
 public:
  ~TimerState() override = default;

  /// Any thread.
  void start(Duration delay);
  bool cancel() noexcept;

  void retain() noexcept { holds_.fetch_add(one_owner, std::memory_order_relaxed); }
  void release() noexcept {
    const auto is_last = [](std::uint32_t holds) { return holds < 2 * one_owner; };
    if (is_last(holds_.load(std::memory_order_acquire)) ||
        is_last(holds_.fetch_sub(one_owner, std::memory_order_acq_rel)))
      delete this;
  }

 protected:
  /// A `period` of zero fires once. A plain handler has no destructor.
  TimerState(ContextCore& context, std::chrono::nanoseconds period, bool has_plain_handler) noexcept
      : context_(&context), period_(period), has_plain_handler_(has_plain_handler) {}

  /// Calls the handler. False if it is still waiting, in which case it will call `after_handler`.
  virtual bool call_handler() noexcept = 0;
  virtual void destroy_handler() noexcept = 0;
  void after_handler() noexcept;

 private:
  enum class Stage : std::uint8_t { waiting, running, disposed };

  Future<> close() override;
  void on_due() noexcept override;
  bool enrol() noexcept;
  void dispose() noexcept;

  [[nodiscard]] bool is_pending() const noexcept {
    return (holds_.load(std::memory_order_relaxed) & pending) != 0;
  }
  bool take_pending(std::uint32_t with = 0) noexcept;

  static constexpr std::uint32_t pending = 1;
  static constexpr std::uint32_t one_owner = 2;

  /// Its owners are the first handle, and the context until `dispose`.
  Atomic<std::uint32_t> holds_ = pending + 2 * one_owner;
  ContextPin context_;
  std::chrono::nanoseconds period_;
  Stage stage_ = Stage::waiting;
  bool has_plain_handler_;
};

}  // namespace gyre::detail
