#include <net/nats/requests.hpp>

namespace gyre::detail::nats {

std::uint64_t Requests::add(ReplyTo reply_to, const Channel& channel) {
  const std::scoped_lock lock(mutex_);
  pending_.emplace(++last_number_, Pending{.reply_to = reply_to, .channel = &channel});
  return last_number_;
}

bool Requests::mark_sent(std::uint64_t number) {
  const std::scoped_lock lock(mutex_);
  const auto found = pending_.find(number);
  if (found == pending_.end()) return false;
  found->second.is_sent = true;
  return true;
}

std::optional<Requests::Pending> Requests::take(std::uint64_t number) {
  const std::scoped_lock lock(mutex_);
  const auto taken = pending_.extract(number);
  if (!taken) return std::nullopt;
  return taken.mapped();
}

std::vector<Requests::Pending> Requests::take_all_sent() {
  std::vector<Pending> taken;
  const std::scoped_lock lock(mutex_);
  std::erase_if(pending_, [&](const auto& entry) {
    if (entry.second.is_sent) taken.push_back(entry.second);
    return entry.second.is_sent;
  });
  return taken;
}

}  // namespace gyre::detail::nats
