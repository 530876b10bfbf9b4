#pragma once

#include <gyre/detail/timer_state.hpp>

namespace gyre {

/// A handle to a timer of a context. Dropping it leaves the timer running.
class Timer {
 public:
  /// A handle to no timer.
  Timer() noexcept = default;

  /// Stops the timer. Any thread. True if this call did so: the handler then never starts again, though a
  /// call that has begun runs to its end. False if it has fired for the only time, or was stopped before.
  bool cancel() const noexcept { return state_ && state_->cancel(); }

 private:
  friend struct detail::Access;
  explicit Timer(detail::Ref<detail::TimerState> state) noexcept : state_(std::move(state)) {}
  detail::Ref<detail::TimerState> state_;
};

namespace detail {

template <class F>
class TimerOf final : public TimerState {
  static_assert(std::is_invocable_v<F&> || std::is_invocable_v<F&, Timer>,
                "a timer's handler takes no parameters, or its gyre::Timer");

 public:
  TimerOf(ContextCore& context, std::chrono::nanoseconds period, F&& handler)
      : TimerState(context, period, std::is_trivially_destructible_v<F>), handler_(std::move(handler)) {}
  TimerOf(const TimerOf&) = delete;
  TimerOf& operator=(const TimerOf&) = delete;
  ~TimerOf() override {}  // NOLINT(modernize-use-equals-default): the union would delete it

 private:
  bool call_handler() noexcept override {
    if constexpr (std::is_invocable_v<F&>) {
      return call();
    } else {
      return call(Access::make<Timer>(Ref<TimerState>(this)));
    }
  }

  template <class... Args>
  bool call(Args... args) noexcept {
    if constexpr (ReturnsFuture<F, Args...>) {
      run_to_end(std::move(args)...);
      return false;
    } else {
      call_and_report([&] { return handler_(std::move(args)...); });
      return true;
    }
  }

  /// Keeps the handler and its argument alive while it waits.
  template <class... Args>
  Future<> run_to_end(Args... args) {
    const auto result = co_await call_for_future<ValueOf<F, Args...>>(handler_, std::move(args)...).result();
    if (!result) report(current_context(), result.error());
    after_handler();
  }

  void destroy_handler() noexcept override { handler_.~F(); }

  union {
    F handler_;
  };
};

template <class F>
Timer start_timer(ContextCore& context, Duration delay, std::chrono::nanoseconds period, F& handler) {
  auto state = Ref<TimerState>::adopt(new TimerOf<F>(context, period, std::move(handler)));
  state->start(delay);
  return Access::make<Timer>(std::move(state));
}

}  // namespace detail
}  // namespace gyre
