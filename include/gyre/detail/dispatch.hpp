#pragma once

// The templates' way into the bus.

#include <gyre/bus/message.hpp>
#include <gyre/detail/gateway.hpp>

namespace gyre::detail {

class Mailbox;
class Receiver;
class Route;

/// A consumer's handler without its types. The future is ready unless the handler is a coroutine that waits.
using MailHandler = Callback<Future<>(Ref<Envelope>&&)>;

/// Hands a message to the mailbox that counted it, on that mailbox's context.
void arrive(Mailbox& mailbox, Envelope* adopted) noexcept;

/// One message on its way out.
class Dispatch {
 public:
  /// Runs the interceptors.
  Dispatch(ContextCore& bus_context, const AddressKey& address, MessageKind kind, const SendOptions& options);

  /// For a message that has come in by `gateway`. Its sender's interceptors have seen it already.
  Dispatch(ContextCore& bus_context, const Gateway& gateway, MessageKind kind);

  /// Has one consumer count the message. If it then `has_consumer`, `deliver` must follow.
  void choose_consumer();

  [[nodiscard]] bool has_consumer() const noexcept { return mailbox_ != nullptr; }
  [[nodiscard]] const Error* failure() const noexcept { return failure_ ? &*failure_ : nullptr; }

  /// Whether the message may travel inside its task, and be put in an envelope by the consumer's thread.
  template <class Body>
  [[nodiscard]] bool can_go_inline() const noexcept {
    return InlineClosure<Inline<Body>> && headers_ == nullptr;
  }

  /// The envelope, if `body` needs one. It comes before `choose_consumer`, since it may throw.
  template <class Body>
  Ref<Envelope> wrap_unless_inline(Body& body) {
    return can_go_inline<Body>() ? Ref<Envelope>() : wrap(body);
  }

  template <class Body>
  Ref<Envelope> wrap(Body& body) {
    auto envelope = Ref<Envelope>::adopt(new EnvelopeOf<Body>(std::move(body)));
    envelope->headers = headers_;
    return envelope;
  }

  /// With no `envelope`, it takes `body`. The mailbox may be gone when this returns.
  template <class Body, class... To>
  void deliver(Ref<Envelope>& envelope, Body& body, To... reply_to) {
    if (envelope) return deliver_envelope(std::move(envelope), ReplyTo(reply_to...));
    if constexpr (InlineClosure<Inline<Body>>) {
      consumer_->post([mailbox = mailbox_, reply_to..., body = std::move(body)]() mutable {
        auto* made = new EnvelopeOf<Body>(std::move(body));
        made->reply_to = ReplyTo(reply_to...);
        arrive(*mailbox, made);
      });
    }
  }

  /// With no consumer, these give the failure, or else hand the message to the address's gateway.
  Future<> send_elsewhere(Ref<Envelope> envelope);

  template <class Reply>
  [[gnu::noinline]] Future<Reply> ask_elsewhere(Ref<Envelope> envelope) {
    ContextCore& requester = home();
    if (failure_) return failed_future<Reply>(requester, *failure_);
    Gateway& gateway = *find_gateway();
    auto* state = new RequestState<Reply>(requester, label_for(gateway.name()));
    Future<Reply> reply = Futures::own<Reply>(*state);
    state->launch();
    return reply.finally(gateway.ask(*envelope, {.request = state, .home = &requester}));
  }

  /// As `deliver`, for a message that has its envelope.
  void deliver_envelope(Ref<Envelope> envelope, ReplyTo reply_to);

  /// Ready unless the chosen mailbox is at its mark.
  [[nodiscard]] Future<> room() { return is_at_mark_ ? wait_for_room() : Future<>(); }

  /// The context of the futures that the caller gets.
  [[nodiscard]] ContextCore& home() const noexcept;
  [[nodiscard]] RequestLabel request_label() const;

  /// Delivers to every consumer, in place of `choose_consumer` and `deliver`.
  Future<> publish(Ref<Envelope> original);

 private:
  /// The size of the largest task that carries a `Body`.
  template <class Body>
  struct Inline {
    Mailbox* mailbox;
    ReplyTo reply_to;
    Body body;
  };

  void intercept() noexcept;
  Route* find_route();
  bool offer(Mailbox* mailbox);
  Gateway* find_gateway();
  [[nodiscard]] RequestLabel label_for(const Ref<AddressName>& address) const;
  Future<> wait_for_room();
  void fail(Errc code, std::string_view cause);

  ContextCore& bus_context_;
  EventBus& bus_;
  const AddressKey& address_;
  const SendOptions& options_;
  std::shared_ptr<const Headers> headers_;
  std::optional<Error> failure_;
  Mailbox* mailbox_ = nullptr;
  ContextCore* consumer_ = nullptr;
  std::uint64_t number_ = 0;  ///< The message's, in that mailbox.
  MessageKind kind_;
  bool is_at_mark_ = false;
  bool is_intercepted_ = false;
};

}  // namespace gyre::detail
