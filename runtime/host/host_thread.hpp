#pragma once

// The calling thread as the driver of hosted loops. A wait that is allowed on such a thread runs their turns,
// since what it waits for may need them.

#include <gyre/future.hpp>

#include <initializer_list>
#include <memory>

namespace gyre::detail {

class HostedLoop;
class RuntimeCore;

/// A new loop of the calling thread's.
std::shared_ptr<HostedLoop> make_hosted_loop();

/// Closes its runtime and, if the caller may, runs its last turns. Any thread.
void end_hosted_loop(const std::shared_ptr<HostedLoop>& loop) noexcept;

[[nodiscard]] bool is_hosted_here(const HostedLoop& loop) noexcept;

/// Whether the calling thread has a loop that needs turns.
[[nodiscard]] bool drives_a_loop() noexcept;

/// The first loop of `runtime` that needs turns from the calling thread, if any.
[[nodiscard]] HostedLoop* loop_driven_here(const RuntimeCore& runtime) noexcept;

// These are for outside handlers. On a thread with no loops they only wait.

/// Returns once one of `descriptors` is readable.
void drive_until_readable(std::initializer_list<int> descriptors);

/// Returns once the thread's loops of `runtime`, which is closing, have ended, or have had their time.
void drive_until_closed(RuntimeCore& runtime) noexcept;

/// Returns once `operation`, which may be null, is ready.
void drive_until_ready(Operation* operation);

/// `future.result().get()`, for a thread that may have loops.
template <class T>
Result<T> drive_for_result(Future<T>& future) {
  drive_until_ready(Futures::operation(future));
  return future.result().get();
}

}  // namespace gyre::detail
