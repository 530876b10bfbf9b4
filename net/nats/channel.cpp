#include <net/nats/channel.hpp>

#include <runtime/text.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace gyre::detail::nats {
namespace {

using Status = Outbox::Receipt::Status;

/// How long a consumer's registration waits for a server, as a request does by default.
constexpr std::chrono::seconds patience_of_registrations(30);

std::error_code bad_message() noexcept { return std::make_error_code(std::errc::bad_message); }

Letter::Kind letter_kind_of(MessageKind kind) noexcept {
  if (kind == MessageKind::request) return Letter::Kind::request;
  return kind == MessageKind::send ? Letter::Kind::send : Letter::Kind::publish;
}

/// As `Future::timeout`, with an outcome of the caller's.
template <class F>
Future<> within(Duration limit, Future<> wait, F when_late) {
  return wait.timeout(limit).recover([when_late](const Error& error) -> Result<> {
    if (error.code() == Errc::timeout) return when_late();
    return error;
  });
}

}  // namespace

/// The sender of a request that has come in. It ends with its answer.
class Channel::Caller final : public ForeignRequest, public Cached {
 public:
  Caller(std::shared_ptr<Channel> channel, std::string_view reply_subject)
      : channel_(std::move(channel)), reply_subject_(reply_subject) {}

 private:
  void take_reply(const void* value) noexcept override {
    channel_->answer(reply_subject_, value);
    delete this;
  }
  void take_failure(const Error& error) noexcept override {
    channel_->answer(reply_subject_, error);
    delete this;
  }
  void release_unanswered() noexcept override { delete this; }

  std::shared_ptr<Channel> channel_;
  std::string reply_subject_;
};

/// The future of a send or publish that found the outbox at its mark. Most are dropped, and then cost little.
class Channel::Room final : public OperationOf<void> {
 public:
  struct Queued {
    std::shared_ptr<Channel> channel;
    MessageKind kind;
    std::uint64_t position;
    Duration limit;
  };

  Room(ContextCore& home, Queued queued) noexcept : OperationOf(&home), queued_(std::move(queued)) {
    launch_on_demand();
  }

 private:
  void begin(Start /*start*/) noexcept override {
    room_ = queued_.channel->node_->outbox().wait_for_room(queued_.position, *home());
    room_ = within(queued_.limit, std::move(room_), [queued = queued_] {
      return queued.channel->error(
          queued.kind, Errc::timeout,
          fmt::format("it is queued for NATS, but there was no room within {}", to_text(queued.limit)));
    });
    if (!await(Futures::operation(room_))) resume();
  }

  void resume() noexcept override { complete(Futures::take(room_)); }

  Queued queued_;
  Future<> room_;
};

Channel::Channel(std::shared_ptr<Node> node, const PortableAddress& address, std::size_t number)
    : Gateway(address.key), node_(std::move(node)), address_(address), number_(number) {
  for (const MessageKind kind : {MessageKind::request, MessageKind::publish, MessageKind::send})
    subjects_[static_cast<std::size_t>(kind)] = subject_of(node_->settings().name, kind, key().name);
}

Error Channel::error(MessageKind kind, std::error_code code, std::string_view cause) const {
  return {code, fmt::format("{} to \"{}\": {}", verb_of(kind), key().name, cause)};
}

Future<> Channel::carry(const Envelope& message, MessageKind kind, ContextCore& home, Duration timeout) {
  try {
    if (kind == MessageKind::send && !has_found_consumer_.load(std::memory_order_relaxed) &&
        node_->outbox().is_connected())
      return send_and_check(message, home, timeout);
    return room_after(post(message, kind), kind, home, timeout);
  } catch (...) {
    return failed_future<void>(home, Error::from_exception());
  }
}

Future<> Channel::room_after(Outbox::Receipt receipt, MessageKind kind, ContextCore& home, Duration timeout) {
  if (receipt.status == Status::below_mark) return {};
  return Futures::own<void>(*new Room(home, {shared_from_this(), kind, receipt.position, timeout}));
}

Future<> Channel::send_and_check(const Envelope& message, ContextCore& home, Duration timeout) {
  const auto promise = Access::make<Promise<>>(&home, Callback<void()>());
  Future<> word = promise.future();
  const std::uint64_t number = node_->send_checks().add(promise);
  const auto forget = [node = node_, number] {
    if (const auto check = node->send_checks().take(number)) check->complete();
  };
  try {
    const Outbox::Receipt receipt = post(message, MessageKind::send, number);
    if (receipt.status != Status::below_mark) {
      forget();
      return room_after(receipt, MessageKind::send, home, timeout);
    }
  } catch (...) {
    forget();
    throw;
  }
  // With no word in time, it has been queued like any other.
  return within(std::min(timeout, node_->settings().server_timeout), std::move(word),
                [] { return Result<>(); })
      .finally(forget);
}

void Channel::receive_word_of_send(natsMsg& message, std::uint64_t check) {
  const std::optional<Promise<>> sender = node_->send_checks().take(check);
  if (natsMsg_IsNoResponders(&message)) {
    has_found_consumer_.store(false, std::memory_order_relaxed);
    const Error failure = error(MessageKind::send, Errc::no_handlers, "there is no consumer");
    if (!sender || !sender->fail(failure)) node_->losses().add(Losses::Cause::no_consumer, failure.what());
  } else if (sender) {
    has_found_consumer_.store(true, std::memory_order_relaxed);
    sender->complete();
  }
}

Callback<void()> Channel::ask(const Envelope& message, ReplyTo reply_to) {
  const std::uint64_t number = node_->requests().add(reply_to, *this);
  try {
    post(message, MessageKind::request, number);
  } catch (...) {
    if (node_->requests().take(number)) reply_to.fail(Error::from_exception());
  }
  return [node = node_, number] {
    if (const auto pending = node->requests().take(number)) pending->reply_to.request->release_unanswered();
  };
}

Outbox::Receipt Channel::post(const Envelope& message, MessageKind kind, std::uint64_t number) {
  std::string scratch;
  std::string headers;
  try {
    if (message.headers) headers = encode_headers(*message.headers);
  } catch (const Error& cause) {
    throw error(kind, cause.code(), cause.what());
  }
  const std::string_view payload = address_.encode_body(message.body, scratch);
  check_size(kind, "it", size_on_wire(headers_field, headers, payload));
  return post({.kind = letter_kind_of(kind),
               .channel = this,
               .number = number,
               .field_value = headers,
               .payload = payload},
              kind);
}

Outbox::Receipt Channel::post(const Letter& letter, MessageKind kind) {
  const Outbox::Receipt receipt = node_->outbox().add(letter);
  if (receipt.status == Status::closed) throw error(kind, Errc::closed, node_->cause_of_end());
  if (receipt.status == Status::at_limit) {
    throw error(kind, Errc::overloaded,
                fmt::format("{} bytes are waiting for NATS{}", node_->settings().limit,
                            node_->outbox().is_connected() ? "" : ", and there is no connection"));
  }
  return receipt;
}

void Channel::check_size(MessageKind kind, std::string_view what, std::size_t size) const {
  const std::size_t limit = node_->size_limit();
  if (size <= limit) [[likely]]
    return;
  throw error(kind, std::make_error_code(std::errc::message_size),
              fmt::format("{} has {} bytes, and the NATS server's max_payload is {}", what, size, limit));
}

void Channel::set_has_consumers(bool has_consumers) {
  node_->outbox().add(
      {.kind = has_consumers ? Letter::Kind::subscribe : Letter::Kind::unsubscribe, .channel = this});
}

Future<> Channel::when_reachable(ContextCore& home) {
  const auto failure = [self = shared_from_this()](std::error_code code, std::string_view cause) {
    return Error(code, fmt::format("consumer of \"{}\": {}", self->key().name, cause));
  };
  const auto promise = Access::make<Promise<>>(&home, Callback<void()>());
  Future<> confirmed = promise.future();
  const std::uint64_t number = node_->add_registration({.channel = this, .promise = promise});
  if (node_->outbox().add({.kind = Letter::Kind::confirm, .channel = this, .number = number}).status ==
      Status::closed)
    node_->take_registration(number).promise.fail(failure(Errc::closed, node_->cause_of_end()));
  return within(patience_of_registrations, std::move(confirmed), [failure] {
    return failure(Errc::timeout,
                   fmt::format("NATS did not confirm it within {}", to_text(patience_of_registrations)));
  });
}

void Channel::receive(natsMsg& message, MessageKind kind, ContextCore& context) noexcept {
  // Without a subject to answer to, a request is a send.
  const char* given = kind == MessageKind::request ? natsMsg_GetReply(&message) : nullptr;
  const std::string_view reply_subject = given != nullptr ? given : "";
  if (kind == MessageKind::request && reply_subject.empty()) kind = MessageKind::send;
  if (reply_subject.size() > longest_subject)
    return turn_away({}, Losses::Cause::undecodable,
                     error(kind, bad_message(), "its reply subject is too long"));

  Ref<Envelope> envelope;
  try {
    const std::vector<Field> fields = fields_of(message);
    envelope = address_.decode_body(payload_of(message));
    if (!fields.empty()) envelope->headers = std::make_shared<const Headers>(decode_headers(fields));
  } catch (...) {
    const std::string cause = fmt::format("it does not decode: {}", Error::from_exception().what());
    return turn_away(reply_subject, Losses::Cause::undecodable, error(kind, bad_message(), cause));
  }

  Dispatch dispatch(context, *this, kind);
  if (kind == MessageKind::publish) {
    Future<> room = dispatch.publish(std::move(envelope));
    if (dispatch.failure() != nullptr) turn_away({}, Losses::Cause::overloaded, Futures::take(room).error());
    return;
  }
  dispatch.choose_consumer();
  if (dispatch.has_consumer()) [[likely]] {
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): the mailbox has counted it already
    Caller* caller = reply_subject.empty() ? nullptr : new Caller(shared_from_this(), reply_subject);
    dispatch.deliver_envelope(std::move(envelope), {.request = caller});
  } else if (dispatch.failure()->code() == Errc::overloaded) {
    turn_away(reply_subject, Losses::Cause::overloaded, *dispatch.failure());
  } else {
    turn_away(reply_subject, Losses::Cause::no_consumer, error(kind, Errc::closed, "the consumer has gone"));
  }
}

/// Only a requester can be told.
void Channel::turn_away(std::string_view reply_subject, Losses::Cause cause, const Error& failure) noexcept {
  if (reply_subject.empty()) return node_->losses().add(cause, failure.what());
  answer(reply_subject, failure);
}

void Channel::answer(std::string_view reply_subject, const void* value) noexcept {
  std::string scratch;
  std::string_view payload;
  try {
    payload = address_.encode_reply(value, scratch);
  } catch (...) {
    const std::string cause = fmt::format("its reply does not encode: {}", Error::from_exception().what());
    return answer(reply_subject, error(MessageKind::request, Errc::exception, cause));
  }
  try {
    check_size(MessageKind::request, "its reply", payload.size());
  } catch (const Error& failure) {
    return answer(reply_subject, failure);
  }
  post_answer(
      {.kind = Letter::Kind::reply, .channel = this, .reply_subject = reply_subject, .payload = payload});
}

void Channel::answer(std::string_view reply_subject, const Error& failure) noexcept {
  const std::string value = encode_error(failure);
  const std::size_t limit = node_->size_limit();
  const std::size_t room = limit - std::min(limit, size_on_wire(error_field, value, {}));
  post_answer({.kind = Letter::Kind::failure,
               .channel = this,
               .reply_subject = reply_subject,
               .field_value = value,
               .payload = std::string_view(failure.what()).substr(0, room)});
}

void Channel::post_answer(const Letter& letter) noexcept {
  try {
    post(letter, MessageKind::request);
  } catch (const std::exception& failure) {
    node_->losses().add(Losses::Cause::unsent, fmt::format("the answer to a {}", failure.what()));
  }
}

void Channel::receive_reply(natsMsg& message, ReplyTo reply_to) const noexcept {
  try {
    const std::vector<Field> fields = fields_of(message);
    const auto failure = std::ranges::find_if(
        fields, [](const Field& field) { return std::string_view(field.name) == error_field; });
    if (failure != fields.end()) return reply_to.fail(decode_error(failure->value, payload_of(message)));
    if (!fields.empty() && natsMsg_IsNoResponders(&message))
      return reply_to.fail(error(MessageKind::request, Errc::no_handlers, "there is no consumer"));
    address_.decode_reply(payload_of(message), reply_to);
  } catch (...) {
    const std::string cause = fmt::format("its reply does not decode: {}", Error::from_exception().what());
    reply_to.fail(error(MessageKind::request, bad_message(), cause));
  }
}

}  // namespace gyre::detail::nats
