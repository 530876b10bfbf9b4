#include <net/nats/send_checks.hpp>

namespace gyre::detail::nats {

std::uint64_t SendChecks::add(Promise<> promise) {
  const std::scoped_lock lock(mutex_);
  waiting_.emplace(++last_number_, std::move(promise));
  return last_number_;
}

std::optional<Promise<>> SendChecks::take(std::uint64_t number) {
  const std::scoped_lock lock(mutex_);
  const auto taken = waiting_.extract(number);
  if (!taken) return std::nullopt;
  return std::move(taken.mapped());
}

void SendChecks::pass_all() {
  std::unique_lock lock(mutex_);
  const auto passed = std::exchange(waiting_, {});
  lock.unlock();
  for (const auto& [number, promise] : passed) promise.complete();
}

}  // namespace gyre::detail::nats
