#pragma once

// The NATS C client, with owners for its objects. Any call may block, since the client holds a connection's
// lock while it writes and while it reconnects, so none is made on a context.

#include <net/nats/settings.hpp>
#include <net/nats/wire.hpp>

#include <nats/nats.h>

#include <cstdlib>

namespace gyre::detail::nats {

template <auto destroy>
struct Destroy {
  template <class T>
  void operator()(T* object) const noexcept {
    destroy(object);
  }
};

struct Free {
  template <class T>
  void operator()(T* block) const noexcept {
    std::free(static_cast<void*>(block));  // NOLINT(*-no-malloc)
  }
};

/// Memory that the client leaves to its caller.
template <class T>
using Allocated = std::unique_ptr<T, Free>;

using OwnedOptions = std::unique_ptr<natsOptions, Destroy<natsOptions_Destroy>>;
using OwnedConnection = std::unique_ptr<natsConnection, Destroy<natsConnection_Destroy>>;
using OwnedSubscription = std::unique_ptr<natsSubscription, Destroy<natsSubscription_Destroy>>;
using OwnedMessage = std::unique_ptr<natsMsg, Destroy<natsMsg_Destroy>>;

/// Frees messages many at a time, since the client wakes a thread of its own to do it. For one thread.
class MessageBin {
 public:
  void add(OwnedMessage message);

 private:
  std::vector<OwnedMessage> messages_;
  std::size_t bytes_ = 0;
};

/// Readies the client and the calling thread for each other, for as long as it lives.
class ClientThread {
 public:
  ClientThread();
  ClientThread(const ClientThread&) = delete;
  ClientThread& operator=(const ClientThread&) = delete;
  ~ClientThread() { nats_ReleaseThreadMemory(); }
};

/// The client's words for a failure that it has just given to this thread.
std::string describe(natsStatus status);

/// Throws unless `status` is a success.
void check(natsStatus status);

/// What the server or the client last complained of. Empty if nothing.
std::string last_complaint(natsConnection& connection);

/// At least one.
std::int64_t to_milliseconds(Duration duration) noexcept;

/// For connecting to one of `servers` with the credentials and TLS of `settings`, which outlives the
/// connection.
OwnedOptions make_options(const Settings& settings, std::span<const ServerUrl> servers);

/// Throws if no server takes the connection.
OwnedConnection connect(natsOptions& options);

/// The most bytes that its server takes in one message.
std::size_t size_limit_of(natsConnection& connection) noexcept;

/// The server that it is connected to, for messages.
std::string place_of(natsConnection& connection);

/// The servers that the cluster has told of, beyond those in the options.
std::vector<ServerUrl> discovered_servers(natsConnection& connection);

/// A message for a server.
struct Outgoing {
  const char* subject;
  const char* reply_subject = nullptr;
  Field field = {.name = "", .value = ""};  ///< With no value, it is left out.
  std::string_view payload = {};
};

/// The client may hold it for a millisecond, to gather more.
natsStatus publish(natsConnection& connection, const Outgoing& outgoing, MessageBin& bin);

/// It leaves now, with all that the client holds.
natsStatus publish_at_once(natsConnection& connection, const Outgoing& outgoing, MessageBin& bin);

/// Whether a message from `sender` to a new subscription of `receiver` arrives within `limit`. If so, the
/// sender's server knows all that the receiver subscribed to before, since servers pass that on in order.
/// It gives up once the sender has no connection. `prefix` is this node's own.
bool echoes(natsConnection& sender, natsConnection& receiver, std::string_view prefix, Duration limit);

[[nodiscard]] std::string_view payload_of(natsMsg& message) noexcept;

/// The headers by name, each with its first value. They live as long as the message. Throws if they are
/// malformed.
std::vector<Field> fields_of(natsMsg& message);

}  // namespace gyre::detail::nats
