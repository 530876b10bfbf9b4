#pragma once

#include <gyre/bus/address.hpp>
#include <gyre/bus/message.hpp>
#include <gyre/bus/options.hpp>
#include <gyre/detail/dispatch.hpp>

namespace gyre {

/// A handle to a consumer, which lasts until it is unregistered or its context ends. Any thread.
class Consumer {
 public:
  /// A handle to no consumer.
  Consumer() noexcept = default;

  /// Ready once every node of the cluster can reach it. For an address that is not clustered, that is at
  /// once.
  [[nodiscard]] Future<> registered() const;

  /// Keeps its messages in its mailbox. It still gets its share of what is sent.
  void pause() const noexcept;

  /// Ends a pause.
  void resume() const;

  /// Takes it off its address. Waiting requests fail with `Errc::closed`, and other waiting messages become
  /// dead letters. The handler is not started again; if this is called from another thread, a start that is
  /// under way goes ahead. True if this call did so.
  bool unregister() const;

 private:
  friend struct detail::Access;
  explicit Consumer(std::shared_ptr<detail::Receiver> state) noexcept : state_(std::move(state)) {}
  std::shared_ptr<detail::Receiver> state_;
};

/// A handle to a runtime's event bus, from `Context::bus` or `Runtime::bus`. Any thread may call any member.
///
/// A message is never delivered inline, and those from one sender to one consumer keep their order. Each call
/// takes or refuses its message at once, so cancelling its future ends only the wait.
class Bus {
 public:
  /// Registers `handler(message)`, which runs on the context that this handle came from; for the runtime's,
  /// on `get_or_create_context()`. It may be a coroutine. It can be reached as soon as this returns. Throws
  /// if the name is in use with other types, or the options make no sense.
  template <class Body, class Reply, class F>
  Consumer consumer(const Address<Body, Reply>& address, F handler, ConsumerOptions options = {}) const {
    using Handle = Message<Body, Reply>;
    static_assert(std::is_invocable_v<F&, Handle>,
                  "the handler takes a gyre::Message with the address's types");
    auto erased = [handler =
                       std::move(handler)](detail::Ref<detail::Envelope>&& envelope) mutable -> Future<> {
      auto message = detail::Access::make<Handle>(std::move(envelope));
      if constexpr (detail::ReturnsFuture<F, Handle>) {
        return run_to_end(handler, std::move(message));
      } else {
        // A bool may be what `reply` or `fail` gave.
        static_assert(std::is_void_v<Reply> || std::is_same_v<Reply, bool> ||
                          !std::is_same_v<detail::ValueOf<F, Handle>, Reply>,
                      "what a consumer returns is not sent: answer with message.reply()");
        detail::call_and_raise([&] { return handler(std::move(message)); });
        return {};
      }
    };
    return add_consumer(detail::Access::state(address), std::move(erased), std::move(options));
  }

  /// Moves `body` to one consumer, each in its turn. The future is ready at once while that consumer's
  /// mailbox is below its mark, and otherwise when there is room. It fails with `Errc::no_handlers` or
  /// `Errc::overloaded`.
  template <class Body, class Reply>
  Future<> send(const Address<Body, Reply>& address, std::type_identity_t<Body> body,
                const SendOptions& options = {}) const {
    detail::Dispatch dispatch(core(), detail::Access::state(address), MessageKind::send, options);
    detail::Ref<detail::Envelope> envelope = dispatch.wrap_unless_inline(body);
    dispatch.choose_consumer();
    if (!dispatch.has_consumer()) [[unlikely]]
      return dispatch.send_elsewhere(envelope ? std::move(envelope) : dispatch.wrap(body));
    Future<> room = dispatch.room();
    dispatch.deliver(envelope, body);
    return room;
  }

  /// Shares one immutable `body` among all consumers, of which there may be none. The future is as for
  /// `send`, for all of their mailboxes. If it fails with `Errc::overloaded`, those that had room still got
  /// the message.
  template <class Body, class Reply>
  Future<> publish(const Address<Body, Reply>& address, std::type_identity_t<Body> body,
                   const SendOptions& options = {}) const {
    detail::Dispatch dispatch(core(), detail::Access::state(address), MessageKind::publish, options);
    return dispatch.publish(dispatch.wrap(body));
  }

  /// As `send`, but gives the consumer's reply. It fails as soon as it is known that there will be none.
  template <class Body, class Reply>
  Future<Reply> request(const Address<Body, Reply>& address, std::type_identity_t<Body> body,
                        const SendOptions& options = {}) const {
    detail::Dispatch dispatch(core(), detail::Access::state(address), MessageKind::request, options);
    detail::Ref<detail::Envelope> envelope = dispatch.wrap_unless_inline(body);
    dispatch.choose_consumer();
    if (!dispatch.has_consumer()) [[unlikely]]
      return dispatch.ask_elsewhere<Reply>(envelope ? std::move(envelope) : dispatch.wrap(body));
    detail::ContextCore& home = dispatch.home();
    auto* state = new detail::RequestState<Reply>(home, dispatch.request_label());
    Future<Reply> reply = detail::Futures::own<Reply>(*state);
    state->launch();
    dispatch.deliver(envelope, body, detail::ReplyTo{.request = state, .home = &home});
    return reply;
  }

  /// Adds hooks for every message from now until the runtime closes.
  void add_interceptor(Interceptor interceptor) const;

  /// Sets the hook for dead letters. It runs on the context of the consumer that has gone, so on several
  /// threads at once. Without one, their number is logged.
  void on_dead_letter(Callback<void(const DeadLetter&)> hook) const;

 private:
  friend struct detail::Access;
  explicit Bus(Context context) noexcept : state_(std::move(context)) {}

  [[nodiscard]] detail::ContextCore& core() const { return detail::core_of(state_); }
  Consumer add_consumer(const detail::AddressKey& address, detail::MailHandler handler,
                        ConsumerOptions options) const;

  /// Keeps the message alive while a coroutine handler waits. The mailbox does that for the handler.
  template <class F, class Handle>
  static Future<> run_to_end(F& handler, Handle message) {
    co_await handler(std::move(message));
  }

  Context state_;
};

}  // namespace gyre
