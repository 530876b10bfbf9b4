#pragma once

// Real NATS servers on loopback, and nodes that join them.

#include <gyre/nats.hpp>
#include <tests/support/folder.hpp>
#include <tests/support/held_port.hpp>
#include <tests/support/process.hpp>

namespace support {

inline std::string url_of(const HeldPort& port) { return "nats://" + port.place(); }

class NatsServer {
 public:
  /// Starts it, with `configuration` in the server's own language.
  explicit NatsServer(std::string configuration = "");

  /// Starts one of a cluster, with routes to the earlier ones.
  explicit NatsServer(std::initializer_list<const NatsServer*> earlier);

  [[nodiscard]] std::string place() const { return port_.place(); }
  [[nodiscard]] std::string url() const { return url_of(port_); }

  /// Ends it with no farewell.
  void kill();

  /// Starts it again on the same port, and waits until it is ready.
  void start();
  void start(std::string configuration);

  void send(int signal) const { process_->send(signal); }

  /// Reads its log on to a line that holds `text`.
  void wait_for(std::string_view text);

 private:
  Folder folder_;
  HeldPort port_;
  HeldPort route_port_;
  std::string configuration_;
  std::optional<Process> process_;
};

/// The options of a test's node, which has patience with a busy machine.
gyre::nats::Options options_for(std::string url);

/// A runtime that has joined a cluster.
struct Node {
  template <class... Addresses>
  explicit Node(gyre::nats::Options options, const Addresses&... addresses)
      : cluster(gyre::nats::join(runtime, std::move(options), addresses...).get()) {}

  template <class... Addresses>
  explicit Node(const NatsServer& server, const Addresses&... addresses)
      : Node(options_for(server.url()), addresses...) {}

  /// Registers a consumer, and waits until it can be reached.
  template <class Address, class F>
  gyre::Consumer consume(const Address& address, F handler, gyre::ConsumerOptions options = {}) {
    gyre::Consumer consumer = bus.consumer(address, std::move(handler), std::move(options));
    consumer.registered().get();
    return consumer;
  }

  /// Whether its status comes to have this value.
  template <class T>
  [[nodiscard]] bool comes_to(T gyre::nats::Status::* member, std::type_identity_t<T> value) const {
    return eventually([&] { return cluster.status().*member == value; });
  }

  gyre::Runtime runtime{{.loops = 2}};
  const gyre::Bus& bus = runtime.bus();
  gyre::nats::Cluster cluster;
};

using Text = gyre::Message<std::string, std::string>;
using TextAddress = gyre::Address<std::string, std::string>;

/// A handler that replies with what it got.
inline void echo_back(const Text& message) { message.reply(message.body()); }

}  // namespace support
