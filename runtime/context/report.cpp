// Where a failure goes when nobody observes it.

#include <runtime/context/report.hpp>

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

void log_unhandled(const ContextState* context, const Error& error, std::string_view work) noexcept {
  const bool is_deployed = context != nullptr && context->deployment();
  log::error("Unhandled failure{}{}{}{}: {}", work.empty() ? "" : " of ", work, is_deployed ? " in " : "",
             is_deployed ? context->deployment()->describe() : "", error.what());
}

void deliver(ContextState& context, const Error& error, std::string_view work) noexcept {
  ExceptionHandler handler = context.is_current() ? context.data().exception_handler() : ExceptionHandler();
  if (!handler) handler = context.runtime().exception_handler();
  if (!handler) return log_unhandled(&context, error, work);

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

void report(ContextCore* context, const Error& error) noexcept { report(context, error, {}); }

void report(ContextCore* context, const Error& error, std::string_view work) noexcept {
  if (is_no_news(error)) return;
  if (context == nullptr) context = this_thread.job_context.load(std::memory_order_relaxed);
  ContextState* state = context != nullptr ? &ContextState::of(*context) : nullptr;
  if (state == nullptr || is_in_exception_handler) return log_unhandled(state, error, work);
  if (state->is_current() ||
      !state->submit([state, error, kept = std::string(work)] { deliver(*state, error, kept); }))
    deliver(*state, error, work);
}

void report_current_exception() noexcept { report(current_context(), Error::from_exception()); }

}  // namespace gyre::detail
