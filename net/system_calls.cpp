#include <net/system_calls.hpp>

#include <net/native_address.hpp>

#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <climits>

namespace gyre::detail {
namespace {

bool set_option(int socket, int level, int name, int value) noexcept {
  return ::setsockopt(socket, level, name, &value, sizeof value) == 0;
}

#ifdef __APPLE__
// macOS cannot set these as it makes the socket.
constexpr int no_signal = 0;

Descriptor prepare(int number) noexcept {
  Descriptor socket(number);
  // Setting an option fails once the peer has reset the connection.
  if (socket && (::fcntl(number, F_SETFD, FD_CLOEXEC) != 0 || ::fcntl(number, F_SETFL, O_NONBLOCK) != 0 ||
                 !set_option(number, SOL_SOCKET, SO_NOSIGPIPE, 1))) {
    socket = {};
    errno = ECONNABORTED;
  }
  return socket;
}

Descriptor open_socket(int family) noexcept { return prepare(::socket(family, SOCK_STREAM, 0)); }

Descriptor accept_socket(int listener, NativeAddress& peer) noexcept {
  return prepare(::accept(listener, peer.get(), &peer.size()));
}
#else
constexpr int no_signal = MSG_NOSIGNAL;

Descriptor open_socket(int family) noexcept {
  return Descriptor(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

Descriptor accept_socket(int listener, NativeAddress& peer) noexcept {
  return Descriptor(::accept4(listener, peer.get(), &peer.size(), SOCK_NONBLOCK | SOCK_CLOEXEC));
}
#endif

template <class Call>
Transfer transfer(Call call) noexcept {
  while (true) {
    const ssize_t size = call();
    if (size >= 0) return {.status = Transfer::Status::done, .size = static_cast<std::size_t>(size)};
    if (errno != EINTR)
      return {.status = errno == EAGAIN ? Transfer::Status::would_block : Transfer::Status::failed};
  }
}

}  // namespace

Result<ListeningSocket> listen_on(const net::SocketAddress& address) {
  NativeAddress wanted(address);
  NativeAddress bound;
  Descriptor socket = open_socket(wanted.get()->sa_family);
  // SO_REUSEADDR only gets past the closed connections of an earlier run. The backlog is cut to the system's
  // most.
  if (!socket || !set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1) ||
      (address.is_ipv6() && !set_option(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0)) ||
      ::bind(socket.get(), wanted.get(), wanted.size()) != 0 || ::listen(socket.get(), UINT16_MAX) != 0 ||
      ::getsockname(socket.get(), bound.get(), &bound.size()) != 0) {
    const int number = errno;
    return Error::from_errno(number, "listen " + address.to_string());
  }
  return ListeningSocket{.descriptor = std::move(socket), .address = bound.to_address()};
}

AcceptedSocket accept_from(int listener) noexcept {
  NativeAddress peer;
  Descriptor socket = accept_socket(listener, peer);
  if (!socket) return {.descriptor = {}, .peer = {}, .error = errno};
  set_option(socket.get(), IPPROTO_TCP, TCP_NODELAY, 1);  // if the peer has gone, the first read will say so
  return {.descriptor = std::move(socket), .peer = peer.to_address()};
}

Transfer receive_from(int socket, std::span<char> buffer) noexcept {
  return transfer([&] { return ::recv(socket, buffer.data(), buffer.size(), 0); });
}

Transfer send_to(int socket, std::string_view first, std::string_view second) noexcept {
  constexpr std::size_t most = INT_MAX;  // macOS refuses more with EINVAL
  first = first.substr(0, most);
  second = second.substr(0, most - first.size());
  if (second.empty()) return transfer([&] { return ::send(socket, first.data(), first.size(), no_signal); });

  std::array<iovec, 2> pieces{{{.iov_base = const_cast<char*>(first.data()), .iov_len = first.size()},
                               {.iov_base = const_cast<char*>(second.data()), .iov_len = second.size()}}};
  msghdr message{};
  message.msg_iov = pieces.data();
  message.msg_iovlen = pieces.size();
  return transfer([&] { return ::sendmsg(socket, &message, no_signal); });
}

void shut_down_output(int socket) noexcept { ::shutdown(socket, SHUT_WR); }

}  // namespace gyre::detail
