#include <net/native_address.hpp>

#include <arpa/inet.h>
#include <fmt/format.h>

#include <cstring>

namespace gyre {

std::string net::SocketAddress::host() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(is_ipv6_ ? AF_INET6 : AF_INET, bytes_.data(), text.data(), text.size());
  return text.data();
}

std::string net::SocketAddress::to_string() const {
  return is_ipv6_ ? fmt::format("[{}]:{}", host(), port_) : fmt::format("{}:{}", host(), port_);
}

namespace detail {

NativeAddress::NativeAddress(const sockaddr* address, socklen_t size) noexcept : size_(size) {
  std::memcpy(&storage_, address, size);
}

NativeAddress::NativeAddress(const net::SocketAddress& address) noexcept {
  if (address.is_ipv6_) {
    sockaddr_in6 native{};
    native.sin6_family = AF_INET6;
    native.sin6_port = htons(address.port_);
    native.sin6_scope_id = address.scope_;
    std::memcpy(&native.sin6_addr, address.bytes_.data(), sizeof native.sin6_addr);
    std::memcpy(&storage_, &native, size_ = sizeof native);
  } else {
    sockaddr_in native{};
    native.sin_family = AF_INET;
    native.sin_port = htons(address.port_);
    std::memcpy(&native.sin_addr, address.bytes_.data(), sizeof native.sin_addr);
    std::memcpy(&storage_, &native, size_ = sizeof native);
  }
}

net::SocketAddress NativeAddress::to_address() const noexcept {
  net::SocketAddress address;
  if (storage_.ss_family == AF_INET6) {
    sockaddr_in6 native{};
    std::memcpy(&native, &storage_, sizeof native);
    address.port_ = ntohs(native.sin6_port);
    address.scope_ = native.sin6_scope_id;
    address.is_ipv6_ = !IN6_IS_ADDR_V4MAPPED(&native.sin6_addr);
    const std::size_t size = address.is_ipv6_ ? sizeof(in6_addr) : sizeof(in_addr);  // IPv4 is the tail
    std::memcpy(address.bytes_.data(), std::end(native.sin6_addr.s6_addr) - size, size);
  } else {
    sockaddr_in native{};
    std::memcpy(&native, &storage_, sizeof native);
    address.port_ = ntohs(native.sin_port);
    std::memcpy(address.bytes_.data(), &native.sin_addr, sizeof native.sin_addr);
  }
  return address;
}

}  // namespace detail
}  // namespace gyre
