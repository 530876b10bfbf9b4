#pragma once

#include <gyre/detail/envelope.hpp>
#include <runtime/bus/routes.hpp>
#include <runtime/metrics/bus_meter.hpp>

namespace gyre::detail {

/// What the handles of a runtime's bus share: the routes and the hooks. Any thread.
class EventBus {
 public:
  [[nodiscard]] Routes& routes() noexcept { return routes_; }
  [[nodiscard]] BusMeter& meter() noexcept { return meter_; }

  void add_interceptor(Interceptor interceptor);

  /// Relaxed, since it does not follow the pointer.
  [[nodiscard]] bool has_interceptors() const noexcept {
    return readable_.load(std::memory_order_relaxed) != nullptr;
  }

  template <class F>
  void for_each_interceptor(F visit) const {
    const ReadSection section;
    if (const Interceptors* interceptors = readable_.load()) {
      for (const Interceptor& interceptor : *interceptors) visit(interceptor);
    }
  }

  /// Calls one hook of each interceptor, and reports what they throw.
  template <class Hook, class... Args>
  void tell_interceptors(Hook Interceptor::* hook, const Args&... args) const noexcept {
    for_each_interceptor([&](const Interceptor& interceptor) {
      if (interceptor.*hook) call_and_report([&] { (interceptor.*hook)(args...); });
    });
  }

  void set_dead_letter_hook(Callback<void(const DeadLetter&)> hook);

  /// False if there is no hook.
  bool tell_dead_letter(const Envelope& envelope) noexcept;

  /// Drops the hooks for good, since they may hold the runtime.
  void close() noexcept;

 private:
  using Interceptors = std::vector<Interceptor>;

  Routes routes_;
  alignas(cache_line) Atomic<const Interceptors*> readable_ = nullptr;

  alignas(cache_line) std::mutex mutex_;
  std::vector<std::unique_ptr<const Interceptors>> versions_;  ///< Old ones are kept for their readers.
  Callback<void(const DeadLetter&)> dead_letter_hook_;
  bool is_closed_ = false;
  BusMeter meter_;
};

}  // namespace gyre::detail
