#pragma once

#include <gyre/detail/toolchain.hpp>

#include <array>
#include <cstdint>
#include <string>

namespace gyre {

namespace detail {
class NativeAddress;
}

namespace net {

/// An IPv4 or IPv6 address and a port. A plain value, for any thread.
class SocketAddress {
 public:
  /// The address in its numeric form: `127.0.0.1`, `::1`.
  [[nodiscard]] std::string host() const;

  /// The port.
  [[nodiscard]] int port() const noexcept { return port_; }

  /// Whether it is an IPv6 address. An IPv4 client of an IPv6 listener counts as IPv4.
  [[nodiscard]] bool is_ipv6() const noexcept { return is_ipv6_; }

  /// Both, as in a URL: `127.0.0.1:80`, `[::1]:80`.
  [[nodiscard]] std::string to_string() const;

  /// Whether host and port are the same.
  friend bool operator==(const SocketAddress&, const SocketAddress&) = default;

 private:
  friend class detail::NativeAddress;

  std::array<std::uint8_t, 16> bytes_{};
  std::uint32_t scope_ = 0;
  std::uint16_t port_ = 0;
  bool is_ipv6_ = false;
};

}  // namespace net
}  // namespace gyre
