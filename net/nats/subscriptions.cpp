#include <net/nats/subscriptions.hpp>

#include <gyre/log.hpp>
#include <net/nats/channel.hpp>

#include <fmt/format.h>

#include <charconv>
#include <climits>

namespace gyre::detail::nats {
namespace {

/// NATS gives a message to one member of a queue group.
constexpr const char* queue_group = "gyre";

/// The last token of a reply subject is a request's number, or a send's: that of its check, this, and its
/// channel's.
constexpr char send_mark = 's';

std::optional<std::uint64_t> leading_number(std::string_view text) noexcept {
  std::uint64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) return std::nullopt;
  return number;
}

}  // namespace

Subscriptions::Subscriptions(Node& node, natsConnection& connection, ContextCore& context,
                             std::string reply_prefix)
    : node_(node),
      connection_(connection),
      context_(context),
      reply_prefix_(std::move(reply_prefix)),
      reply_subject_(reply_prefix_),
      replies_(subscribe(reply_prefix_ + "*", nullptr, MessageKind::publish)) {}

Subscriptions::~Subscriptions() {
  for (auto& [channel, subscription] : active_) retired_.push_back(std::move(subscription));
  retired_.push_back(std::move(replies_));
  std::unique_lock lock(mutex_);
  for (const Owned& subscription : retired_) one_ended_.wait(lock, [&] { return subscription->has_ended; });
}

Subscriptions::Owned Subscriptions::subscribe(const std::string& subject, Channel* channel,
                                              MessageKind kind) {
  auto made = std::make_unique<Subscription>(Subscription{.owner = *this, .channel = channel, .kind = kind});
  natsSubscription* handle = nullptr;
  check(kind == MessageKind::publish
            ? natsConnection_Subscribe(&handle, &connection_, subject.c_str(), on_message, made.get())
            : natsConnection_QueueSubscribe(&handle, &connection_, subject.c_str(), queue_group, on_message,
                                            made.get()));
  made->handle.reset(handle);

  // Any one message must fit. The client counts bytes in an int, and none for an empty message.
  const std::size_t wanted = std::max(node_.settings().limit, size_limit_of(connection_));
  const auto most_bytes = static_cast<int>(std::min<std::size_t>(wanted, INT_MAX / 2));
  natsSubscription_SetPendingLimits(handle, static_cast<int>(ConsumerOptions().limit), most_bytes);
  const auto on_end = [](void* closure) {
    auto& ended = *static_cast<Subscription*>(closure);
    const std::scoped_lock lock(ended.owner.mutex_);
    ended.has_ended = true;
    ended.owner.one_ended_.notify_one();
  };
  if (natsSubscription_SetOnCompleteCB(handle, on_end, made.get()) != NATS_OK) on_end(made.get());
  return made;
}

void Subscriptions::add(Channel& channel) {
  try {
    for (const MessageKind kind : {MessageKind::send, MessageKind::publish, MessageKind::request})
      active_.emplace(&channel, subscribe(channel.subject(kind), &channel, kind));
  } catch (const Error& error) {
    if (error.code() != Errc::closed)
      log::error("The consumers of \"{}\" cannot be reached: {}", channel.key().name, error.what());
  }
}

void Subscriptions::remove(Channel& channel) {
  while (auto entry = active_.extract(&channel)) retire(std::move(entry.mapped()));
  // The client starts a thread for each that it drains.
  constexpr std::size_t most_draining = 64;
  wait_for_retired(most_draining);
}

void Subscriptions::remove_all() {
  while (!active_.empty()) remove(*active_.begin()->first);
  wait_for_retired(0);
}

void Subscriptions::retire(Owned subscription) {
  natsSubscription* handle = subscription->handle.get();
  // A publish is owed to no particular consumer.
  const bool is_draining =
      subscription->kind != MessageKind::publish && node_.outbox().is_connected() &&
      natsSubscription_DrainTimeout(handle, to_milliseconds(node_.settings().server_timeout)) == NATS_OK;
  if (!is_draining) natsSubscription_Unsubscribe(handle);
  retired_.push_back(std::move(subscription));
}

/// Frees those that have ended.
void Subscriptions::wait_for_retired(std::size_t most_left) {
  while (!retired_.empty()) {
    std::unique_lock lock(mutex_);
    const Duration limit =
        retired_.size() > most_left ? node_.settings().server_timeout : Duration(Duration::zero());
    one_ended_.wait_for(lock, limit,
                        [this] { return retired_.front()->has_ended || !node_.outbox().is_connected(); });
    if (!retired_.front()->has_ended) return;
    lock.unlock();
    retired_.pop_front();
  }
}

void Subscriptions::note_disconnected() {
  const std::scoped_lock lock(mutex_);
  one_ended_.notify_one();
}

const char* Subscriptions::reply_subject_for(const Letter& letter) {
  reply_subject_.resize(reply_prefix_.size());
  reply_subject_ += fmt::format_int(letter.number).c_str();
  if (letter.kind == Letter::Kind::send) {
    reply_subject_ += send_mark;
    reply_subject_ += fmt::format_int(letter.channel->number()).c_str();
  }
  return reply_subject_.c_str();
}

void Subscriptions::on_message(natsConnection* /*connection*/, natsSubscription* handle, natsMsg* message,
                               void* closure) {
  auto& subscription = *static_cast<Subscription*>(closure);
  Subscriptions& self = subscription.owner;
  self.count_dropped(subscription, handle);
  if (subscription.channel == nullptr) {
    self.receive_reply(*message);
  } else {
    subscription.channel->receive(*message, subscription.kind, self.context_);
  }
  self.bin_.add(OwnedMessage(message));
}

/// Messages are dropped only while others wait, so this is called again after each drop. The client's own
/// word of a drop comes on another thread, perhaps after the last of them.
void Subscriptions::count_dropped(Subscription& subscription, natsSubscription* handle) {
  std::int64_t dropped = 0;
  if (natsSubscription_GetDropped(handle, &dropped) != NATS_OK || dropped == subscription.dropped) return;
  constexpr std::string_view cause = "they arrive faster than they are decoded";
  const Channel* channel = subscription.channel;
  node_.losses().add(Losses::Cause::overloaded,
                     channel != nullptr ? channel->error(subscription.kind, Errc::overloaded, cause).what()
                                        : fmt::format("a reply: {}", cause),
                     static_cast<std::uint64_t>(dropped - std::exchange(subscription.dropped, dropped)));
}

void Subscriptions::receive_reply(natsMsg& message) {
  std::string_view token = natsMsg_GetSubject(&message);
  token.remove_prefix(token.rfind('.') + 1);
  const std::optional<std::uint64_t> number = leading_number(token);
  if (!number) return;

  const std::size_t mark = token.find(send_mark);
  if (mark == std::string_view::npos) {
    if (const auto pending = node_.requests().take(*number))
      pending->channel->receive_reply(message, pending->reply_to);
  } else if (const auto channel_number = leading_number(token.substr(mark + 1))) {
    if (Channel* channel = node_.channel(*channel_number)) channel->receive_word_of_send(message, *number);
  }
}

}  // namespace gyre::detail::nats
