#include <net/nats/losses.hpp>

#include <gyre/log.hpp>

namespace gyre::detail::nats {

void Losses::add(Cause cause, std::string_view story, std::uint64_t count) noexcept {
  std::unique_lock lock(mutex_);
  Account& account = accounts_[static_cast<std::size_t>(cause)];
  account.total += count;
  account.unlogged += count;
  account.last_story = story;
  if (!account.is_resting) log_unlogged(account, std::move(lock));
}

void Losses::log_unlogged(Account& account, std::unique_lock<std::mutex> lock) noexcept {
  const std::uint64_t count = std::exchange(account.unlogged, 0);
  const std::string story = std::exchange(account.last_story, {});
  const std::optional<Context> context = context_;
  account.is_resting = count > 0 && context;
  lock.unlock();
  if (count == 0) return;

  if (count == 1) {
    log::warn("Cluster \"{}\" lost a message: {}", cluster_, story);
  } else {
    log::warn("Cluster \"{}\" lost {} messages, the last: {}", cluster_, count, story);
  }
  if (!context) return;
  context->set_timer(std::chrono::seconds(1), [self = shared_from_this(), &account] {
    self->log_unlogged(account, std::unique_lock(self->mutex_));
  });
}

void Losses::close() noexcept {
  std::optional<Context> dropped;
  {
    const std::scoped_lock lock(mutex_);
    dropped.swap(context_);
  }
  for (Account& account : accounts_) log_unlogged(account, std::unique_lock(mutex_));
}

void Losses::read_into(gyre::nats::Status& status) {
  const std::scoped_lock lock(mutex_);
  const auto total = [this](Cause cause) { return accounts_[static_cast<std::size_t>(cause)].total; };
  status.no_consumer = total(Cause::no_consumer);
  status.overloaded = total(Cause::overloaded);
  status.undecodable = total(Cause::undecodable);
  status.unsent = total(Cause::unsent);
}

}  // namespace gyre::detail::nats
