#include <gyre/detail/timer_state.hpp>

namespace gyre::detail {

void TimerState::start(Duration delay) {
  ContextCore& context = *context_.get();
  if (context.is_current()) {
    if (enrol()) arm_after(context, delay);
    return;
  }
  const bool is_sent = context.submit([self = Ref(this), deadline = after(context.now(), delay)] {
    if (self->enrol()) self->arm(*self->context_.get(), deadline);
  });
  if (!is_sent) close();
}

/// Joins its context. False if it has been cancelled or refused, which is its end.
bool TimerState::enrol() noexcept {
  if (is_pending() && join(*context_.get(), Kind::other)) return true;
  close();
  return false;
}

/// False if it was not pending. Otherwise it gives up `with` in the same step.
bool TimerState::take_pending(std::uint32_t with) noexcept {
  std::uint32_t holds = holds_.load(std::memory_order_relaxed);
  while ((holds & pending) != 0) {
    if (holds_.compare_exchange_weak(holds, holds - pending - with, std::memory_order_acq_rel)) return true;
  }
  return false;
}

bool TimerState::cancel() noexcept {
  const bool is_at_home = context_.get()->is_current();
  if (is_at_home && stage_ == Stage::waiting && has_plain_handler_) {
    // The caller's handle keeps it alive, so the context's count can go first. Behind the unlinking, an
    // atomic step would wait for the neighbours' cache lines.
    if (!take_pending(one_owner)) return false;
    stage_ = Stage::disposed;
    unlist();
    disarm();
  } else if (!take_pending()) {
    return false;
  } else if (is_at_home) {
    dispose();
  } else {
    context_.get()->post([self = Ref(this)] { self->dispose(); });
  }
  return true;
}

Future<> TimerState::close() {
  take_pending();
  dispose();
  return {};
}

void TimerState::on_due() noexcept {
  const bool fires = period_.count() > 0 ? is_pending() : take_pending();
  if (!fires) return dispose();
  stage_ = Stage::running;
  if (call_handler()) after_handler();
}

void TimerState::after_handler() noexcept {
  stage_ = Stage::waiting;
  if (!is_pending()) return dispose();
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
