#pragma once

#include <gyre/clock.hpp>

#include <optional>

namespace gyre::net {

/// What the kernel is told about a connection. A Unix socket takes only the sizes.
struct SocketOptions {
  /// Whether small writes leave at once (`TCP_NODELAY`).
  bool no_delay = true;
  /// After how long a silence the kernel begins to probe the peer (`SO_KEEPALIVE`). Without probes, a peer
  /// that vanishes can hold its socket for ever.
  std::optional<Duration> keep_alive = std::chrono::minutes(5);
  /// The sizes of the kernel's buffers, in bytes. With 0 it tunes them itself.
  int send_buffer = 0;
  int receive_buffer = 0;

  friend bool operator==(const SocketOptions&, const SocketOptions&) = default;
};

}  // namespace gyre::net
