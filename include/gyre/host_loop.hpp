#pragma once

#include <gyre/future.hpp>

#include <memory>
#include <optional>

namespace gyre {

namespace detail {
class HostedLoop;
}

/// An event loop that runs on a thread of the host's, a turn at a time, in place of a thread of its own.
/// Give it to one runtime, as `LoopOptions::host`.
///
/// It belongs to the thread that made it. That thread may not wait in `Future::get`, since the outcome might
/// need a turn. `run_until`, `~Runtime`, `Runtime::run_until_signal` and `ManualClock::advance` wait there by
/// running turns.
class HostLoop {
 public:
  /// On a plain thread. Throws on any other, or if the system refuses.
  HostLoop();

  HostLoop(const HostLoop&) = delete;
  HostLoop& operator=(const HostLoop&) = delete;

  /// Closes its runtime, if that is still open, and runs the last turns. So does the end of its thread. On
  /// another thread or in a handler it does not wait, and a thread of the runtime's takes those turns.
  ~HostLoop();

  /// Runs one turn. With nothing to do, it first waits for up to `timeout`, and may return sooner.
  /// False once the loop has ended, with its runtime. Only on its thread, and not in a handler.
  bool run_turn(Duration timeout = std::chrono::nanoseconds(0));

  /// Runs the turns of the thread's loops until `future` is ready, then gives its value or throws its
  /// failure. Only on its thread, and not in a handler.
  template <class T>
  T run_until(Future<T> future) {
    run_until_ready(detail::Futures::operation(future));
    return future.get();
  }

  /// A descriptor that is readable whenever a turn is due: for a socket, a task or a timer. Watch it
  /// level-triggered, and neither read nor close it. It is open for as long as this object lives. Any thread.
  [[nodiscard]] int descriptor() const noexcept;

  /// When a turn is due for the timers and tasks known so far, on the steady clock; it may have passed.
  /// Empty if there are none. Only on its thread, and not in a handler.
  [[nodiscard]] std::optional<TimePoint> next_deadline() const;

 private:
  friend struct detail::Access;
  void run_until_ready(detail::Operation* operation);

  std::shared_ptr<detail::HostedLoop> state_;
};

}  // namespace gyre
