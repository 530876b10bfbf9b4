#include <runtime/bus/mailbox.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace gyre::detail {

Mailbox::Mailbox(ContextCore& context, Receiver& receiver, std::string_view name, std::size_t mark,
                 std::size_t limit)
    : mark_(std::min<std::uint64_t>(mark < limit ? mark : limit / 2, closed_flag / 2)),
      limit_(std::min<std::uint64_t>(limit, closed_flag)),
      context_(context),
      name_(Ref<AddressName>::adopt(new AddressName(std::string(name)))),
      receiver_(receiver) {}

Future<> Mailbox::wait_for_room(std::uint64_t number) {
  // A sender that was woken for each free place would be back here with each message.
  const std::uint64_t wanted = number - mark_ + mark_ / 16;
  const std::scoped_lock lock(mutex_);
  if (has_room_for(number)) return {};
  if (turns_senders_away_) return gone_error();
  if (wanted < next_wake_.load()) next_wake_.store(wanted);
  if (taken_.load() >= wanted) return {};
  return waiting_senders_.emplace(wanted, Access::make<Promise<>>(current_context(), Callback<void()>()))
      ->second.future();
}

bool Mailbox::count_missed() {
  const std::scoped_lock lock(mutex_);
  if (!gaps_.empty() && gaps_.back().number == accepted()) {
    ++gaps_.back().missed;
    return false;
  }
  const Ticket ticket = accept(true);
  if (ticket.status == Ticket::Status::closed) return false;
  gaps_.push_back({.number = ticket.number, .missed = 1});
  return true;
}

std::size_t Mailbox::take_missed() noexcept {
  const std::scoped_lock lock(mutex_);
  const std::size_t missed = gaps_.front().missed;
  gaps_.pop_front();
  return missed;
}

void Mailbox::wake_senders() noexcept {
  const std::scoped_lock lock(mutex_);
  auto waiter = waiting_senders_.begin();
  for (; waiter != waiting_senders_.end() && waiter->first <= taken_;
       waiter = waiting_senders_.erase(waiter)) {
    waiter->second.complete();
  }
  next_wake_ = waiter != waiting_senders_.end() ? waiter->first : UINT64_MAX;
}

void Mailbox::turn_senders_away() noexcept {
  const std::scoped_lock lock(mutex_);
  turns_senders_away_ = true;
  for (const auto& [wanted, waiter] : std::exchange(waiting_senders_, {})) waiter.fail(gone_error());
}

Error Mailbox::gone_error() const {
  return {Errc::closed, fmt::format("send to \"{}\": the consumer has gone, and the message is a dead letter",
                                    name_->text())};
}

}  // namespace gyre::detail
