#pragma once

// `pending_` decides every race between firing and cancelling: whoever swaps it to false has won. It guards
// no other data, since all else belongs to the context, so relaxed order is enough.

#include <gyre/detail/alarm.hpp>
#include <gyre/detail/resource.hpp>

namespace gyre::detail {

class TimerState : public Resource, private Alarm, public Cached {
 public:
  ~TimerState() override = default;

  /// Any thread.
  void start(Duration delay);
  bool cancel() noexcept;

  void retain() noexcept { owners_.add(); }
  void release() noexcept {
    if (owners_.drop()) delete this;
  }

 protected:
  /// A `period` of zero fires once. A plain handler has no destructor.
  TimerState(ContextCore& context, std::chrono::nanoseconds period, bool has_plain_handler) noexcept
      : has_plain_handler_(has_plain_handler), context_(&context), period_(period) {}

  /// Calls the handler. False if it is still waiting, in which case it will call `after_handler`.
  virtual bool call_handler() noexcept = 0;
  virtual void destroy_handler() noexcept = 0;
  void after_handler() noexcept;

 private:
  enum class Stage : std::uint8_t { waiting, running, disposed };

  Future<> close() override;
  void on_due() noexcept override;
  void begin(TimePoint deadline) noexcept;
  void dispose() noexcept;

  Atomic<bool> pending_ = true;
  Stage stage_ = Stage::waiting;
  bool has_plain_handler_;
  OwnerCount owners_{2};  ///< The first handle, and the context until `dispose`.
  ContextPin context_;
  std::chrono::nanoseconds period_;
};

}  // namespace gyre::detail
