#include <gyre/detail/dispatch.hpp>

#include <gyre/combinators.hpp>
#include <runtime/bus/event_bus.hpp>
#include <runtime/bus/receiver.hpp>
#include <runtime/runtime_core.hpp>
#include <runtime/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace gyre::detail {
namespace {

using Status = Mailbox::Ticket::Status;

/// One consumer's view of a published message.
class SharedEnvelope final : public Envelope {
 public:
  explicit SharedEnvelope(Ref<Envelope> original) noexcept
      : Envelope(original->body), original_(std::move(original)) {
    headers = original_->headers;
    is_published = true;
  }
  [[nodiscard]] const std::type_info& body_type() const noexcept override { return original_->body_type(); }

 private:
  Ref<Envelope> original_;
};

/// A message that was accepted at or past the mark.
struct Queued {
  Ref<Mailbox> mailbox;
  std::uint64_t number;

  [[nodiscard]] Future<> wait_for_room(MessageKind kind, Duration limit) const {
    return mailbox->wait_for_room(number).timeout(limit).recover(
        [*this, kind, limit](const Error& error) -> Result<> {
          // A publish is owed to no particular consumer.
          if (error.code() == Errc::closed && kind == MessageKind::publish) return {};
          if (error.code() != Errc::timeout) return error;
          if (mailbox->has_room_for(number)) return {};
          return Error(Errc::timeout,
                       fmt::format("the message to \"{}\" is queued, but there was no room within {}",
                                   mailbox->name_for_requests()->text(), to_text(limit)));
        });
  }
};

/// The future of a send or publish that may have found a mailbox at its mark. Most are dropped, and then cost
/// little.
template <class Messages>
class WaitForRoom final : public OperationOf<void> {
 public:
  static Future<> make(ContextCore& home, Messages messages, MessageKind kind, Duration limit) {
    auto* operation = new WaitForRoom(home, std::move(messages), kind, limit);
    operation->launch_on_demand();
    return Futures::own<void>(*operation);
  }

 private:
  WaitForRoom(ContextCore& home, Messages&& messages, MessageKind kind, Duration limit) noexcept
      : OperationOf(&home), messages_(std::move(messages)), limit_(limit), kind_(kind) {}

  void on_demand() noexcept override {
    const auto has_room = [](const Queued& queued) { return queued.mailbox->has_room_for(queued.number); };
    if (std::ranges::all_of(messages_, has_room)) return complete({});
    launch();
  }

  void begin(Start /*start*/) noexcept override {
    if (messages_.size() == 1) {
      room_ = messages_.front().wait_for_room(kind_, limit_);
    } else {
      std::vector<Future<>> rooms;
      rooms.reserve(messages_.size());
      for (const Queued& queued : messages_) rooms.push_back(queued.wait_for_room(kind_, limit_));
      room_ = join(std::move(rooms));
    }
    if (!await(Futures::operation(room_))) resume();
  }

  void resume() noexcept override { complete(Futures::take(room_)); }

  Messages messages_;
  Future<> room_;
  Duration limit_;
  MessageKind kind_;
};

[[gnu::noinline]] std::string describe_full(const Mailbox& mailbox) {
  return fmt::format("the consumer has {} messages waiting", mailbox.limit());
}

const SendOptions& default_send_options() noexcept {
  static const SendOptions options;
  return options;
}

}  // namespace

Dispatch::Dispatch(ContextCore& bus_context, const AddressKey& address, MessageKind kind,
                   const SendOptions& options)
    : bus_context_(bus_context),
      bus_(ContextState::of(bus_context).runtime().bus()),
      address_(address),
      options_(options),
      kind_(kind) {
  if (bus_context.phase() == Phase::ended ||
      (kind == MessageKind::request && home().phase() >= Phase::sealed)) [[unlikely]] {
    fail(Errc::closed, "the context has ended");
  } else if (bus_.has_interceptors()) [[unlikely]] {
    intercept();
  } else if (!options.headers.empty()) {
    headers_ = std::make_shared<const Headers>(options.headers);
  }
}

Dispatch::Dispatch(ContextCore& bus_context, const Gateway& gateway, MessageKind kind)
    : bus_context_(bus_context),
      bus_(ContextState::of(bus_context).runtime().bus()),
      address_(gateway.inward_key()),
      options_(default_send_options()),
      kind_(kind) {}

void Dispatch::intercept() noexcept {
  is_intercepted_ = true;
  try {
    Headers headers = options_.headers;
    const MessageInfo info{.address = address_.name, .kind = kind_, .headers = headers};
    bus_.for_each_interceptor([&](const Interceptor& interceptor) {
      if (interceptor.on_send) interceptor.on_send(info, headers);
    });
    if (!headers.empty()) headers_ = std::make_shared<const Headers>(std::move(headers));
  } catch (...) {
    failure_ = Error::from_exception();
  }
}

[[gnu::noinline]] void Dispatch::fail(Errc code, std::string_view cause) {
  static constexpr std::array<std::string_view, 3> verbs{"send", "publish", "request"};
  bus_.meter().count_failure(code);
  failure_.emplace(
      code, fmt::format("{} to \"{}\": {}", verbs[static_cast<std::size_t>(kind_)], address_.name, cause));
}

Route* Dispatch::find_route() {
  Route* route = failure_ ? nullptr : bus_.routes().find(address_);
  if (route == nullptr || is_same_type(*route->key().type, *address_.type)) [[likely]]
    return route;
  fail(Errc::invalid_argument, Routes::describe_clash(route->key(), address_));
  return nullptr;
}

/// An address keeps its gateway for as long as the bus lasts.
[[gnu::noinline]] Gateway* Dispatch::find_gateway() {
  const ReadSection section;
  const Route* route = find_route();
  return route != nullptr ? route->way_out() : nullptr;
}

Future<> Dispatch::send_elsewhere(Ref<Envelope> envelope) {
  if (failure_) return failed_future<void>(home(), *failure_);
  return find_gateway()->carry(*envelope, kind_, home(), options_.timeout);
}

/// True if the search is over.
bool Dispatch::offer(Mailbox* mailbox) {
  if (mailbox == nullptr) return false;
  const auto [status, number] = mailbox->accept();
  if (status == Status::closed) return false;
  if (status == Status::at_limit) {
    fail(Errc::overloaded, describe_full(*mailbox));
    return true;
  }
  mailbox_ = mailbox;
  consumer_ = &mailbox->context();
  number_ = number;
  is_at_mark_ = status == Status::at_mark;
  return true;
}

[[gnu::flatten]] void Dispatch::choose_consumer() {
  const ReadSection section;
  // If all that it saw have left, others may have come meanwhile, even to a new route.
  const void* searched = nullptr;
  std::size_t searched_size = 0;
  while (Route* route = find_route()) {
    const auto mailboxes = route->mailboxes();
    if (mailboxes.data() == searched && mailboxes.size() == searched_size) break;
    for (std::size_t tries = 0; mailboxes.size() > 1 && tries < mailboxes.size(); ++tries) {
      if (offer(mailboxes[route->take_turn() % mailboxes.size()])) return;
    }
    // Other senders may have taken the turns of all that are left.
    for (Mailbox* mailbox : mailboxes) {
      if (offer(mailbox)) return;
    }
    searched = mailboxes.data();
    searched_size = mailboxes.size();
  }
  if (find_gateway() == nullptr && !failure_) fail(Errc::no_handlers, "there is no consumer");
}

void Dispatch::deliver_envelope(Ref<Envelope> envelope, ReplyTo reply_to) {
  envelope->reply_to = reply_to;
  consumer_->post([mailbox = mailbox_, adopted = envelope.leak()] { arrive(*mailbox, adopted); });
}

ContextCore& Dispatch::home() const noexcept { return ContextState::of(bus_context_).home_for_caller(); }

RequestLabel Dispatch::request_label() const { return label_for(mailbox_->name_for_requests()); }

RequestLabel Dispatch::label_for(const Ref<AddressName>& address) const {
  return {.address = address,
          .timeout = options_.timeout,
          .headers = headers_,
          .intercepted_by = Ref(is_intercepted_ ? &bus_context_ : nullptr)};
}

Future<> Dispatch::wait_for_room() {
  return WaitForRoom<std::array<Queued, 1>>::make(home(), {{{Ref(mailbox_), number_}}}, kind_,
                                                  options_.timeout);
}

Future<> Dispatch::publish(Ref<Envelope> original) {
  std::vector<Queued, CachedAllocator<Queued>> at_mark;
  std::size_t at_limit = 0;
  const ReadSection section;
  const Route* route = find_route();
  const auto mailboxes = route != nullptr ? route->mailboxes() : std::span<const Atomic<Mailbox*>>();
  if (mailboxes.empty() && route != nullptr && route->way_out() != nullptr)
    return route->way_out()->carry(*original, kind_, home(), options_.timeout);
  for (Mailbox* mailbox : mailboxes) {
    if (mailbox == nullptr) continue;
    const auto [status, number] = mailbox->accept();
    if (status == Status::closed) continue;
    if (status == Status::at_limit) {
      ++at_limit;
      // The consumer is told by a task that stands behind what it did get.
      if (mailbox->count_missed()) mailbox->context().post([mailbox] { arrive(*mailbox, nullptr); });
      continue;
    }
    if (status == Status::at_mark) at_mark.push_back({Ref(mailbox), number});
    mailbox->context().post(
        [mailbox, original]() mutable { arrive(*mailbox, new SharedEnvelope(std::move(original))); });
  }

  if (at_limit > 0)
    fail(Errc::overloaded, fmt::format("{} of the consumers had no room and missed it", at_limit));
  if (failure_) return failed_future<void>(home(), *failure_);
  if (at_mark.empty()) return {};
  return WaitForRoom<decltype(at_mark)>::make(home(), std::move(at_mark), kind_, options_.timeout);
}

}  // namespace gyre::detail
