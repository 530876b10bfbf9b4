#pragma once

#include <gyre/callback.hpp>
#include <gyre/detail/context_core.hpp>
#include <gyre/result.hpp>
#include <runtime/loop/loop.hpp>
#include <runtime/os/descriptor.hpp>

namespace gyre::detail {

/// The base of whatever owns a descriptor on a context. It hides whether the context runs on its loop or on a
/// pool. Only that context touches it, and something else must keep the context alive.
class Watcher : private Flushable {
 public:
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;

  [[nodiscard]] ContextCore& context() const noexcept { return context_; }

  /// Negative once it is closed.
  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }
  [[nodiscard]] bool is_open() const noexcept { return descriptor_ >= 0; }

 protected:
  /// Takes over a non-blocking descriptor.
  Watcher(ContextCore& context, Descriptor descriptor, Interest interest);
  ~Watcher() { close_descriptor(); }

  /// A handler of the context. Readiness is a hint: the call that it suggests may still find nothing.
  virtual void on_ready(Readiness readiness) noexcept = 0;

  /// Writes what has been gathered.
  virtual void flush() noexcept {}

  [[nodiscard]] Interest interest() const noexcept { return interest_; }
  void set_interest(Interest interest) {
    if (interest != interest_ && is_open()) change_interest(interest);
  }

  /// Has `flush` called before the next poll. A worker context may be about to block, so there it is called
  /// now.
  void flush_soon() noexcept;

  /// Whether its loop has more descriptors to attend to before the next poll. Never on a worker context.
  [[nodiscard]] bool are_others_ready() const noexcept;

  /// Has `on_ready` called soon, whatever the kernel says.
  void repeat_event(Readiness readiness);

  /// Nothing is called after this.
  void close_descriptor() noexcept;

  /// Also calls `then` once the kernel has let go of it. On a worker context, that is in a later task.
  void close_descriptor(Callback<void()> then) noexcept;

  /// As `close_descriptor`, but what it refers to stays open, for the caller. It fails if it has closed
  /// already, as any send may have made it. On failure nothing has changed.
  Result<Descriptor> take_descriptor();

  /// Whether its handlers may block, so that time can pass while the descriptor goes unattended.
  [[nodiscard]] bool is_on_worker() const noexcept { return relay_ != nullptr; }

 private:
  class Relay;

  void on_event(Readiness readiness) noexcept final;
  void on_flush() noexcept final;
  void change_interest(Interest interest);
  Descriptor stop_watching() noexcept;

  ContextCore& context_;
  Relay* relay_ = nullptr;  ///< Its stand-in on the loop, if it is on a worker context.
  int descriptor_;
  Interest interest_;
};

}  // namespace gyre::detail
