#pragma once

#include <net/byte_queue.hpp>
#include <net/tls/session.hpp>

#include <memory>

namespace gyre::detail {

/// A connected socket between two owners, such as a handshake and the protocol that follows it.
struct Transport {
  Descriptor descriptor;
  net::SocketAddress peer;
  std::unique_ptr<TlsSession> tls = nullptr;
  ByteQueue unsent = {};  ///< What the last owner had still to send.
};

}  // namespace gyre::detail
