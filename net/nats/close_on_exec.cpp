// The client neither sets the flag nor gives out its descriptor, so that is found by the ports at its ends.

#include <net/nats/close_on_exec.hpp>

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <charconv>

namespace gyre::detail::nats {
namespace {

struct Ports {
  int local = 0;
  int remote = 0;
  bool operator==(const Ports&) const = default;
};

/// Zeros if it is not connected.
Ports ports_of(natsConnection& connection) {
  Ports ports;
  char* address = nullptr;
  if (natsConnection_GetLocalIPAndPort(&connection, &address, &ports.local) != NATS_OK) return {};
  const Allocated<char> owned(address);
  const std::string place = place_of(connection);
  const std::string_view port = std::string_view(place).substr(place.rfind(':') + 1);
  std::from_chars(port.data(), port.data() + port.size(), ports.remote);
  return ports;
}

/// Zero unless it is an IP socket. `get_name` is `getsockname` or `getpeername`.
template <class F>
int port_of(int descriptor, F get_name) noexcept {
  sockaddr_in6 address{};  // an IPv4 address has its port in the same place
  socklen_t size = sizeof address;
  if (get_name(descriptor, reinterpret_cast<sockaddr*>(&address), &size) != 0) return 0;
  return address.sin6_family == AF_INET || address.sin6_family == AF_INET6 ? ntohs(address.sin6_port) : 0;
}

}  // namespace

void close_on_exec(natsConnection& connection) {
  const Ports wanted = ports_of(connection);
  if (wanted.remote == 0) return;
  // It got the lowest number that was free, so the search is short unless it has been closed meanwhile.
  constexpr int between_looks = 1024;
  for (int descriptor = 0, end = ::getdtablesize(); descriptor < end; ++descriptor) {
    if (port_of(descriptor, ::getsockname) == wanted.local &&
        port_of(descriptor, ::getpeername) == wanted.remote) {
      ::fcntl(descriptor, F_SETFD, FD_CLOEXEC);
      return;
    }
    if ((descriptor + 1) % between_looks == 0 && ports_of(connection) != wanted) return;
  }
}

}  // namespace gyre::detail::nats
