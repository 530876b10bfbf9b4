#include <gyre/detail/timer_state.hpp>

namespace gyre::detail {

void TimerState::start(Duration delay) {
  ContextCore& context = *context_.get();
  // The loop's own idea of the time may be a whole handler old.
  const TimePoint deadline = after(context.now(), delay);
  if (context.is_current()) return begin(deadline);
  if (!context.submit([self = Ref(this), deadline] { self->begin(deadline); })) {
    pending_.store(false, std::memory_order_relaxed);
    dispose();
  }
}

void TimerState::begin(TimePoint deadline) noexcept {
  if (pending_.load(std::memory_order_relaxed) && join(*context_.get(), Kind::other)) {
    arm(*context_.get(), deadline);
  } else {
    close();
  }
}

bool TimerState::cancel() noexcept {
  if (!pending_.exchange(false, std::memory_order_relaxed)) return false;
  if (!context_.get()->is_current()) {
    context_.get()->post([self = Ref(this)] { self->dispose(); });
  } else if (stage_ == Stage::waiting && has_plain_handler_) {
    // The caller's handle keeps it alive, so the count can come first. Behind the unlinking, that atomic step
    // would wait for the neighbours' cache lines.
    static_cast<void>(owners_.drop());
    stage_ = Stage::disposed;
    unlist();
    disarm();
  } else {
    dispose();
  }
  return true;
}

Future<> TimerState::close() {
  pending_.store(false, std::memory_order_relaxed);
  dispose();
  return {};
}

void TimerState::on_due() noexcept {
  const bool fires = period_.count() > 0 ? pending_.load(std::memory_order_relaxed)
                                         : pending_.exchange(false, std::memory_order_relaxed);
  if (!fires) return dispose();
  stage_ = Stage::running;
  if (call_handler()) after_handler();
}

void TimerState::after_handler() noexcept {
  stage_ = Stage::waiting;
  if (!pending_.load(std::memory_order_relaxed)) return dispose();
  // The next tick is the first that lies ahead, on the grid of the first one.
  const TimePoint now = context_.get()->now();
  arm(*context_.get(), after(now, period_ - (now - deadline()) % period_));
}

void TimerState::dispose() noexcept {
  unlist();
  if (stage_ != Stage::waiting) return;  // a running handler comes back here
  stage_ = Stage::disposed;
  disarm();
  destroy_handler();
  release();
}

}  // namespace gyre::detail
