#pragma once

#include <gyre/detail/atomic.hpp>
#include <gyre/error.hpp>

namespace gyre::detail {

class ContextCore;
class Executor;

/// A handler yields after this many awaits in a row that did not have to wait.
inline constexpr int ready_awaits_per_handler = 128;

/// What the calling thread is doing. Only that thread writes it. The atomic fields are sampled by the
/// blocked-thread checker, which compares the pointers and never follows them, so relaxed order is enough.
struct ThreadState {
  Atomic<ContextCore*> context = nullptr;      ///< Whose handler is running.
  Atomic<ContextCore*> job_context = nullptr;  ///< Whose blocking job is running.
  Atomic<std::uint32_t> handlers_started = 0;
  int ready_awaits_left = ready_awaits_per_handler;
  Executor* executor = nullptr;                 ///< Whose queues this thread is serving.
  Atomic<std::int64_t> last_clock_reading = 0;  ///< No later than the running handler's start.
};

extern constinit thread_local ThreadState this_thread;

inline ContextCore* current_context() noexcept { return this_thread.context.load(std::memory_order_relaxed); }

/// Marks the start of a handler, and so the end of the one before.
inline void enter(ContextCore* context) noexcept {
  ThreadState& thread = this_thread;
  thread.context.store(context, std::memory_order_relaxed);
  thread.handlers_started.store(thread.handlers_started.load(std::memory_order_relaxed) + 1,
                                std::memory_order_relaxed);
  thread.ready_awaits_left = ready_awaits_per_handler;
}

/// Hands a failure that nobody observed to the exception handler of `context`, which may be null, else to
/// the runtime's, else to the log. It drops `closed`, `cancelled` and `bad_input`. Any thread.
void report(ContextCore* context, const Error& error) noexcept;

/// Reports the exception that is being handled to the current context.
void report_current_exception() noexcept;

/// Calls user code whose value nobody wants. A `Result` that has failed is thrown, so that it is not lost.
template <class F>
void call_and_raise(F&& function) {
  if constexpr (requires { function().error().raise(); }) {
    if (const auto result = function(); !result) result.error().raise();
  } else {
    static_cast<void>(function());
  }
}

/// Calls user code that has nobody to throw to.
template <class F>
void call_and_report(F&& function) noexcept {
  try {
    call_and_raise(function);
  } catch (...) {
    report_current_exception();
  }
}

}  // namespace gyre::detail
