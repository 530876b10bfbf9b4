// Where a failure goes when nobody observes it.

#include <gyre/log.hpp>
#include <runtime/context/context_state.hpp>
#include <runtime/runtime_core.hpp>

namespace gyre::detail {
namespace {

constinit thread_local bool is_in_exception_handler = false;

/// An end or a cancellation was asked for, and bad input has been answered to whoever sent it.
bool is_no_news(const Error& error) noexcept {
  return error.code() == Errc::closed || error.code() == Errc::cancelled || error.code() == Errc::bad_input;
}

void log_unhandled(const ContextState* context, const Error& error) noexcept {
  if (context != nullptr && context->deployment()) {
    log::error("Unhandled failure in {}: {}", context->deployment()->describe(), error.what());
  } else {
    log::error("Unhandled failure: {}", error.what());
  }
}

void deliver(ContextState& context, const Error& error) noexcept {
  ExceptionHandler handler = context.is_current() ? context.data().exception_handler() : ExceptionHandler();
  if (!handler) handler = context.runtime().exception_handler();
  if (!handler) return log_unhandled(&context, error);

  is_in_exception_handler = true;
  try {
    handler(error);
  } catch (...) {
    log::error("An exception handler threw \"{}\" while it handled: {}", Error::from_exception().what(),
               error.what());
  }
  is_in_exception_handler = false;
}

}  // namespace

void report(ContextCore* context, const Error& error) noexcept {
  if (is_no_news(error)) return;
  if (context == nullptr) context = this_thread.job_context.load(std::memory_order_relaxed);
  ContextState* state = context != nullptr ? &ContextState::of(*context) : nullptr;
  if (state == nullptr || is_in_exception_handler) return log_unhandled(state, error);
  if (state->is_current() || !state->submit([state, error] { deliver(*state, error); }))
    deliver(*state, error);
}

void report_current_exception() noexcept { report(current_context(), Error::from_exception()); }

}  // namespace gyre::detail
