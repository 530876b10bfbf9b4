#pragma once

// The event bus across processes and hosts, over NATS. Link with gyre-nats.

#include <gyre/detail/portable_address.hpp>
#include <gyre/nats/codec.hpp>
#include <gyre/runtime.hpp>

namespace gyre::detail::nats {
class Node;
}

namespace gyre::nats {

/// The TLS side of `Options`. Setting any member makes TLS required. The server's certificate and name are
/// always verified.
struct TlsOptions {
  /// Refuses a server that does not ask for TLS, as a `tls://` URL does.
  bool required = false;
  /// A PEM file of authorities to trust beside the system's.
  std::string ca_file = {};
  /// PEM files with this node's certificate chain and key, for a server that asks for them.
  std::string certificate_file = {};
  std::string key_file = {};
  /// The name that the servers' certificates must have, in place of the URL's host.
  std::string server_name = {};
};

/// How to join a cluster.
struct Options {
  /// Servers of one NATS cluster, as `nats://host:4222`. One that answers is enough, and tells of the others.
  /// An entry may hold several, with commas between them.
  std::vector<std::string> urls = {};
  /// The application's name. Only nodes with the same name see each other's messages.
  std::string name = {};

  /// Credentials: a user with a password, a token, or the path of a `.creds` file.
  std::string user = {};
  std::string password = {};
  std::string token = {};
  std::string credentials_file = {};
  TlsOptions tls = {};

  /// How long a server may take to accept a connection or a write, and how often it is pinged.
  Duration server_timeout = std::chrono::seconds(5);
  /// With this many bytes waiting for the server, senders' futures wait for room.
  std::size_t mark = 1UZ << 20U;
  /// With this many waiting, more are refused with `Errc::overloaded`. It also bounds, for each address, the
  /// bytes that have arrived and wait to be decoded.
  std::size_t limit = 64UZ << 20U;
};

/// A node's state, and the messages that it knows were lost with no future to say so. Each loss is logged
/// too.
struct Status {
  bool is_connected = false;
  /// How often the connection broke. What was on its way then may be lost, uncounted.
  std::uint64_t disconnects = 0;
  /// Sends that found no consumer, in the cluster or on arrival here.
  std::uint64_t no_consumer = 0;
  /// Messages that arrived faster than they could be taken.
  std::uint64_t overloaded = 0;
  /// Messages that arrived and could not be decoded.
  std::uint64_t undecodable = 0;
  /// Messages and replies that were accepted here and never reached a server.
  std::uint64_t unsent = 0;
};

/// A handle to a runtime's place in a cluster, which lasts until the runtime closes. Any thread.
class Cluster {
 public:
  /// Makes addresses span the cluster from now on. Each node that uses one must share it, before it has a
  /// consumer there. Sharing one again changes nothing. Throws, and shares none, if one cannot be shared.
  template <class... Body, class... Reply>
  void share(const Address<Body, Reply>&... addresses) const {
    share_erased({detail::PortableAddress(addresses)...});
  }

  /// How things stand now.
  [[nodiscard]] Status status() const;

 private:
  friend struct detail::Access;
  explicit Cluster(std::shared_ptr<detail::nats::Node> state) noexcept : state_(std::move(state)) {}
  void share_erased(const std::vector<detail::PortableAddress>& addresses) const;

  std::shared_ptr<detail::nats::Node> state_;
};

}  // namespace gyre::nats

namespace gyre::detail::nats {
Future<gyre::nats::Cluster> join(Runtime& runtime, gyre::nats::Options options,
                                 std::vector<PortableAddress> addresses);
}

namespace gyre::nats {

/// Connects to a server, and shares `addresses`. It fails if no server takes the connection; from then on a
/// broken one is made again by itself. Any thread.
template <class... Body, class... Reply>
Future<Cluster> join(Runtime& runtime, Options options, const Address<Body, Reply>&... addresses) {
  return detail::nats::join(runtime, std::move(options), {detail::PortableAddress(addresses)...});
}

}  // namespace gyre::nats
