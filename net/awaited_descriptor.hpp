#pragma once

#include <gyre/promise.hpp>
#include <runtime/context/watcher.hpp>

namespace gyre::detail {

/// A descriptor that a coroutine owns and waits for, off the data path. Only its context touches it.
class AwaitedDescriptor final : private Watcher {
 public:
  AwaitedDescriptor(Context context, Descriptor descriptor, Interest interest)
      : Watcher(core_of(context), std::move(descriptor), interest), context_(std::move(context)) {}
  ~AwaitedDescriptor() { close_descriptor(); }

  using Watcher::descriptor;
  using Watcher::take_descriptor;

  /// One wait at a time.
  Future<> until(Interest interest) {
    set_interest(interest);
    return waiter_.emplace(context_).future();
  }

 private:
  void on_ready(Readiness readiness) noexcept override {
    const std::optional<Promise<>> waiter = std::exchange(waiter_, std::nullopt);
    if (!waiter) return set_interest({});
    if (readiness.unwatchable)
      waiter->fail(Error(Errc::overloaded, "the system can watch no more descriptors"));
    waiter->complete();
  }

  Context context_;
  std::optional<Promise<>> waiter_;
};

}  // namespace gyre::detail
