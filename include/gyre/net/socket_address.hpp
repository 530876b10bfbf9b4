#pragma once

#include <gyre/detail/toolchain.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace gyre {

namespace detail {
class NativeAddress;
}

namespace net {

/// An IPv4 or IPv6 address and a port, or the mark of a Unix socket. A plain value, for any thread.
class SocketAddress {
 public:
  /// `0.0.0.0:0`.
  SocketAddress() noexcept = default;

  /// Throws unless `host` is numeric, such as `127.0.0.1` or `::1`. For a name, see `resolve`.
  SocketAddress(std::string_view host, int port);

  /// The address in its numeric form: `127.0.0.1`, `::1`. For a Unix socket, `unix`.
  [[nodiscard]] std::string host() const;

  /// The port; 0 for a Unix socket.
  [[nodiscard]] int port() const noexcept { return port_; }

  /// Whether it is an IPv6 address. An IPv4 client of an IPv6 listener counts as IPv4.
  [[nodiscard]] bool is_ipv6() const noexcept { return family_ == Family::ipv6; }

  /// Whether it is a multicast group's.
  [[nodiscard]] bool is_multicast() const noexcept {
    return is_ipv6() ? bytes_[0] == 0xff : bytes_[0] >> 4U == 0xe;
  }

  /// Whether it stands for an end of a Unix socket.
  [[nodiscard]] bool is_unix() const noexcept { return family_ == Family::local; }

  /// Host and port, as in a URL: `127.0.0.1:80`, `[::1]:80`.
  [[nodiscard]] std::string to_string() const;

  /// Whether host and port are the same.
  friend bool operator==(const SocketAddress&, const SocketAddress&) = default;

 private:
  friend class detail::NativeAddress;
  enum class Family : std::uint8_t { ipv4, ipv6, local };

  std::array<std::uint8_t, 16> bytes_{};
  std::uint32_t scope_ = 0;
  std::uint16_t port_ = 0;
  Family family_ = Family::ipv4;
};

}  // namespace net
}  // namespace gyre
