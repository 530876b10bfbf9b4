#include <runtime/bus/mailbox.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace gyre::detail {

Mailbox::Mailbox(ContextCore& context, Receiver& receiver, std::string_view name, std::size_t mark,
                 std::size_t limit)
    : mark_(std::min<std::uint64_t>({mark, limit, closed_flag})),
      limit_(std::min<std::uint64_t>(limit, closed_flag)),
      context_(context),
      name_(Ref<AddressName>::adopt(new AddressName(std::string(name)))),
      receiver_(receiver) {}

Future<> Mailbox::wait_for_room(std::uint64_t number) {
  const std::uint64_t wanted = number - mark_;
  const std::scoped_lock lock(mutex_);
  if (taken_ >= wanted) return {};
  if (turns_senders_away_) return gone_error();
  if (wanted < next_wake_) next_wake_ = wanted;
  if (taken_ >= wanted) return {};
  return waiting_senders_.emplace(wanted, Access::make<Promise<>>(current_context(), Callback<void()>()))
      ->second.future();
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
  return {Errc::closed, fmt::format("send to \"{}\": the consumer has gone", name_->text())};
}

}  // namespace gyre::detail
