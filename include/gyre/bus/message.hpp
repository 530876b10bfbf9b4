#pragma once

#include <gyre/context.hpp>
#include <gyre/detail/envelope.hpp>

namespace gyre {

/// A handle to a message that a consumer has been given. Any thread may use it, at any later time. If it is a
/// request and the last handle is dropped with no answer, the requester gets `Errc::abandoned`.
template <class Body, class Reply = void>
class Message {
 public:
  /// The body, which lives as long as any handle. All consumers of a published message see the same object.
  [[nodiscard]] const Body& body() const { return *static_cast<const Body*>(envelope().body); }

  /// Moves the body out, so no other handle may be reading it. Throws for a published message, whose body is
  /// shared.
  [[nodiscard]] Body take_body() const {
    if (envelope().is_published) detail::throw_shared_body(envelope());
    return std::move(*static_cast<Body*>(envelope().body));
  }

  /// The name that it was sent to. It lives as long as any handle.
  [[nodiscard]] std::string_view address() const { return envelope().info().address; }

  /// Its headers. They live as long as any handle.
  [[nodiscard]] const Headers& headers() const { return envelope().info().headers; }

  /// Whether it was sent, published or is a request.
  [[nodiscard]] MessageKind kind() const { return envelope().info().kind; }

  /// Answers a request. False, and nothing else, if it is no request or has had its answer.
  bool reply(detail::Stored<Reply> value) const {
    if (!envelope().claim_answer()) return false;
    const detail::ReplyTo to = envelope().reply_to;
    try {
      if (to.is_foreign()) [[unlikely]] {
        const detail::Stored<Reply> sent = std::move(value);
        static_cast<detail::ForeignRequest*>(to.request)->take_reply(std::addressof(sent));
      } else {
        to.answer([request = to.request, value = std::move(value)]() mutable {
          static_cast<detail::RequestState<Reply>*>(request)->take_reply(value);
        });
      }
    } catch (...) {
      to.fail(Error::from_exception());  // the value could not be moved
    }
    return true;
  }

  /// As above, for an address with no reply type.
  bool reply() const
    requires std::is_void_v<Reply>
  {
    return reply(Unit());
  }

  /// Answers a request with `Errc::refused`. The error's `reason()` is `code`, and its message ends in
  /// `text`. False as for `reply`.
  bool fail(int code, std::string_view text) const { return envelope().fail(Errc::refused, text, code); }

 private:
  friend struct detail::Access;
  explicit Message(detail::Ref<detail::Envelope> state) noexcept : state_(std::move(state)) {}

  [[nodiscard]] detail::Envelope& envelope() const {
    if (!state_) [[unlikely]]
      detail::throw_moved_from("Message");
    return *state_;
  }

  detail::Ref<detail::Envelope> state_;
};

}  // namespace gyre
