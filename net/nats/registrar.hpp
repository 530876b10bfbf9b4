#pragma once

#include <net/nats/client.hpp>
#include <net/nats/node.hpp>

#include <set>
#include <thread>

namespace gyre::detail::nats {

/// Finds out when subscriptions have reached every server, on a thread of its own so that messages go on.
///
/// NATS has no such acknowledgement. So it connects to each server that the client knows, and sends from
/// there to a subscription that was made last.
class Registrar {
 public:
  /// Both outlive it, and the connection is closed before it ends. `echo_prefix` is for this node's subjects.
  Registrar(Node& node, natsConnection& connection, std::string echo_prefix);
  Registrar(const Registrar&) = delete;
  Registrar& operator=(const Registrar&) = delete;

  /// Fails the registrations that are left.
  ~Registrar();

  /// Its subscriptions have been given to the client. Any thread.
  void confirm(Node::Registration registration);

  /// The server has refused something with these words. Any thread.
  void note_refusal(std::string words);

 private:
  void run();
  std::vector<Node::Registration> wait_for_registrations();
  Result<> wait_for_servers();
  Result<> ask_witness(const ServerUrl& server, bool is_discovered);
  void wait_for_refusals();
  std::optional<Error> refusal_of(const Channel& channel);

  Node& node_;
  natsConnection& connection_;
  std::string echo_prefix_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Node::Registration> waiting_;
  std::set<std::string, std::less<>> refusals_;
  bool is_ending_ = false;
  std::thread thread_;
};

}  // namespace gyre::detail::nats
