#pragma once

#include <gyre/detail/gateway.hpp>
#include <net/nats/client.hpp>
#include <net/nats/node.hpp>

namespace gyre::detail::nats {

/// A shared address: it turns the bus's messages into letters, and NATS's into the bus's. Any thread.
class Channel final : public Gateway, public std::enable_shared_from_this<Channel> {
 public:
  /// Throws if the name is too long.
  Channel(std::shared_ptr<Node> node, const PortableAddress& address, std::size_t number);

  /// Its place among the node's channels.
  [[nodiscard]] std::size_t number() const noexcept { return number_; }
  [[nodiscard]] const std::string& subject(MessageKind kind) const noexcept {
    return subjects_[static_cast<std::size_t>(kind)];
  }

  /// An error that names the call and the address.
  [[nodiscard]] Error error(MessageKind kind, std::error_code code, std::string_view cause) const;

  /// Hands a message to the consumers on the bus of `context`.
  void receive(natsMsg& message, MessageKind kind, ContextCore& context) noexcept;

  /// Answers one of this node's requests.
  void receive_reply(natsMsg& message, ReplyTo reply_to) const noexcept;

  /// Takes what has come to the reply subject of one of this node's sends. `check` may be zero.
  void receive_word_of_send(natsMsg& message, std::uint64_t check);

 private:
  class Caller;
  class Room;

  Future<> carry(const Envelope& message, MessageKind kind, ContextCore& home, Duration timeout) override;
  Callback<void()> ask(const Envelope& message, ReplyTo reply_to) override;
  void set_has_consumers(bool has_consumers) override;
  Future<> when_reachable(ContextCore& home) override;

  /// These throw if the message cannot be queued.
  Future<> send_and_check(const Envelope& message, ContextCore& home, Duration timeout);
  Outbox::Receipt post(const Envelope& message, MessageKind kind, std::uint64_t number = 0);
  Outbox::Receipt post(const Letter& letter, MessageKind kind);
  void check_size(MessageKind kind, std::string_view what, std::size_t size) const;

  Future<> room_after(Outbox::Receipt receipt, MessageKind kind, ContextCore& home, Duration timeout);

  void answer(std::string_view reply_subject, const void* value) noexcept;
  void answer(std::string_view reply_subject, const Error& failure) noexcept;
  void post_answer(const Letter& letter) noexcept;
  void turn_away(std::string_view reply_subject, Losses::Cause cause, const Error& failure) noexcept;

  std::shared_ptr<Node> node_;
  PortableAddress address_;
  std::array<std::string, 3> subjects_;
  std::size_t number_;
  /// By the last word on a send. If so, none is checked. Only a hint, so it is relaxed.
  std::atomic<bool> has_found_consumer_ = false;
};

}  // namespace gyre::detail::nats
