#pragma once

#include <gyre/net/socket_address.hpp>
#include <gyre/result.hpp>

#include <netinet/in.h>
#include <sys/socket.h>

namespace gyre::detail {

/// A `SocketAddress` as the system's calls take and give it.
class NativeAddress {
 public:
  /// Room for a call to write one.
  NativeAddress() noexcept = default;
  NativeAddress(const sockaddr* address, socklen_t size) noexcept;
  explicit NativeAddress(const net::SocketAddress& address) noexcept;

  /// For an IPv6 socket, to which an IPv4 address is a mapped one.
  static NativeAddress as_ipv6(net::SocketAddress address) noexcept;

  /// A Unix socket's. Fails if the path cannot be one.
  static Result<NativeAddress> of_path(const std::string& path);

  [[nodiscard]] net::SocketAddress to_address() const noexcept;
  [[nodiscard]] sockaddr* get() noexcept { return reinterpret_cast<sockaddr*>(&storage_); }
  [[nodiscard]] socklen_t& size() noexcept { return size_; }

 private:
  sockaddr_storage storage_{};
  socklen_t size_ = sizeof storage_;
};

/// Fails unless it is from 0 to 65535, with a message that starts with `action`.
Result<> check_port(int port, std::string_view action);

}  // namespace gyre::detail
