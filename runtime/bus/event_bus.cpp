#include <runtime/bus/event_bus.hpp>

namespace gyre::detail {

void EventBus::add_interceptor(Interceptor interceptor) {
  const std::scoped_lock lock(mutex_);
  if (is_closed_) return;
  Interceptors all = versions_.empty() ? Interceptors() : *versions_.back();
  all.push_back(std::move(interceptor));
  readable_ = versions_.emplace_back(std::make_unique<const Interceptors>(std::move(all))).get();
}

void EventBus::set_dead_letter_hook(Callback<void(const DeadLetter&)> hook) {
  const std::scoped_lock lock(mutex_);
  if (!is_closed_) std::swap(dead_letter_hook_, hook);
}

bool EventBus::tell_dead_letter(const Envelope& envelope) noexcept {
  std::unique_lock lock(mutex_);
  const auto hook = dead_letter_hook_;
  lock.unlock();
  if (hook)
    call_and_report(
        [&] { hook(Access::make<DeadLetter>(envelope.info(), envelope.body, envelope.body_type())); });
  return static_cast<bool>(hook);
}

void EventBus::close() noexcept {
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  readable_ = nullptr;
  const auto versions = std::exchange(versions_, {});
  const auto hook = std::exchange(dead_letter_hook_, {});
  lock.unlock();
  if (!versions.empty()) Garbage::wait_for_readers();
}

}  // namespace gyre::detail
