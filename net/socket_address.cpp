#include <net/native_address.hpp>

#include <net/system_calls.hpp>

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/un.h>

#include <cstring>

namespace gyre {

net::SocketAddress::SocketAddress(std::string_view host, int port) {
  detail::check_port(port, "address").value();
  const Result<std::vector<SocketAddress>> found =
      detail::look_up(std::string(host), port, detail::Lookup::numeric);
  if (!found) throw Error(Errc::invalid_argument, fmt::format("{:?} is not a numeric address", host));
  *this = found.value().front();
}

std::string net::SocketAddress::host() const {
  if (is_unix()) return "unix";
  if (!is_ipv6()) return fmt::format("{}.{}.{}.{}", bytes_[0], bytes_[1], bytes_[2], bytes_[3]);
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(AF_INET6, bytes_.data(), text.data(), text.size());
  return scope_ == 0 ? text.data() : fmt::format("{}%{}", text.data(), scope_);
}

std::string net::SocketAddress::to_string() const {
  if (is_unix()) return host();
  return is_ipv6() ? fmt::format("[{}]:{}", host(), port_) : fmt::format("{}:{}", host(), port_);
}

namespace detail {

Result<> check_port(int port, std::string_view action) {
  if (port >= 0 && port <= UINT16_MAX) return {};
  return Error(Errc::invalid_argument,
               fmt::format("{}: the port must be from 0 to 65535, not {}", action, port));
}

NativeAddress NativeAddress::as_ipv6(net::SocketAddress address) noexcept {
  if (address.is_ipv6()) return NativeAddress(address);
  const auto ipv4 = address.bytes_;
  address.bytes_ = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, ipv4[0], ipv4[1], ipv4[2], ipv4[3]};
  address.family_ = net::SocketAddress::Family::ipv6;
  return NativeAddress(address);
}

Result<NativeAddress> NativeAddress::of_path(const std::string& path) {
  sockaddr_un native{};
  if (path.size() >= sizeof native.sun_path || path.contains('\0')) {
    return Error(Errc::invalid_argument,
                 fmt::format("{:?} cannot be the path of a Unix socket, which has at most {} "
                             "bytes and no NUL",
                             path, sizeof native.sun_path - 1));
  }
  native.sun_family = AF_UNIX;
  path.copy(static_cast<char*>(native.sun_path), path.size());
  return NativeAddress(reinterpret_cast<const sockaddr*>(&native), sizeof native);
}

NativeAddress::NativeAddress(const sockaddr* address, socklen_t size) noexcept : size_(size) {
  std::memcpy(&storage_, address, size);
}

NativeAddress::NativeAddress(const net::SocketAddress& address) noexcept {
  if (address.is_ipv6()) {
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
    if (!IN6_IS_ADDR_V4MAPPED(&native.sin6_addr)) address.family_ = net::SocketAddress::Family::ipv6;
    const std::size_t size = address.is_ipv6() ? sizeof(in6_addr) : sizeof(in_addr);  // IPv4 is the tail
    std::memcpy(address.bytes_.data(), std::end(native.sin6_addr.s6_addr) - size, size);
  } else if (storage_.ss_family != AF_INET) {  // a Unix peer that has no name may leave the family unset
    address.family_ = net::SocketAddress::Family::local;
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
