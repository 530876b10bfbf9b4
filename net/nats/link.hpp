#pragma once

#include <net/nats/registrar.hpp>
#include <net/nats/subscriptions.hpp>

namespace gyre::detail::nats {

/// A node's connection, and the work of the one thread that writes to it.
class Link {
 public:
  /// Connects, or throws. What arrives goes to the bus of `context`. Both outlive it.
  Link(Node& node, ContextCore& context);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;

  /// Closes the connection, and waits until the client's threads have done with it.
  ~Link();

  /// Carries the outbox's letters until the node ends, and then those that are left.
  void run();

 private:
  OwnedConnection open();
  void close() noexcept;

  /// False if there were none.
  bool carry_letters();
  void carry(const Letter& letter);
  void write(const Letter& letter);
  void give_up(const Letter& letter, std::error_code code, std::string_view cause);
  void stop_awaiting_answers(std::string_view cause);

  // On the client's thread for events.
  void on_disconnected();
  void on_reconnected(natsConnection& connection);
  void on_closed(natsConnection& connection);
  void on_error(natsStatus status);

  Node& node_;
  std::string echo_prefix_;
  Outbox::Batch batch_;
  MessageBin bin_;
  bool has_given_up_ = false;

  std::mutex mutex_;  ///< For what the client's events touch: all below.
  std::condition_variable closed_;
  bool is_closing_ = false;
  bool has_closed_ = false;
  OwnedConnection connection_;
  std::unique_ptr<Subscriptions> subscriptions_;
  std::unique_ptr<Registrar> registrar_;
};

}  // namespace gyre::detail::nats
