#pragma once

#include "bench/server/system.hpp"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

namespace bench {

/// The load's end of a connection. No call waits: each gives how many bytes it moved, which may be none, and
/// throws if the server has gone.
class Channel {
 public:
  virtual ~Channel() = default;
  virtual std::size_t send(std::string_view bytes) = 0;
  virtual std::size_t receive(std::span<char> buffer) = 0;
};

/// Any connected socket, of a stream or of datagrams.
class SocketChannel final : public Channel {
 public:
  explicit SocketChannel(Descriptor socket) : socket_(std::move(socket)) {}

  std::size_t send(std::string_view bytes) override;
  std::size_t receive(std::span<char> buffer) override;

 private:
  Descriptor socket_;
};

/// Opens a channel to a port of loopback.
using Connector = std::function<std::unique_ptr<Channel>(std::uint16_t port)>;

/// A blocking socket, connected to a port of loopback, for a `Connector` to shake hands on.
Descriptor connected_socket(std::uint16_t port);

std::unique_ptr<Channel> connect_tcp(std::uint16_t port);

}  // namespace bench
