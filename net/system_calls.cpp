#include <net/system_calls.hpp>

#include <net/native_address.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <climits>

namespace gyre::detail {
namespace {

int get_option(int socket, int level, int name, int if_refused) noexcept {
  int value = 0;
  socklen_t size = sizeof value;
  return ::getsockopt(socket, level, name, &value, &size) == 0 ? value : if_refused;
}

#ifdef __APPLE__
constexpr int keep_alive_delay = TCP_KEEPALIVE;

/// macOS cannot set these as it makes the socket.
Descriptor prepare(int number) noexcept {
  Descriptor socket(number);
  if (!socket || ::fcntl(number, F_SETFD, FD_CLOEXEC) != 0 || ::fcntl(number, F_SETFL, O_NONBLOCK) != 0)
    return {};
  // For the calls that take no MSG_NOSIGNAL. It fails if the peer has gone, whose last bytes must still be
  // read.
  set_option(number, SOL_SOCKET, SO_NOSIGPIPE, 1);
  return socket;
}

Descriptor make_socket(int family, int type) noexcept { return prepare(::socket(family, type, 0)); }

Descriptor accept_socket(int listener, NativeAddress& peer) noexcept {
  return prepare(::accept(listener, peer.get(), &peer.size()));
}

int send_queue_size(int socket) noexcept { return get_option(socket, SOL_SOCKET, SO_NWRITE, 0); }

/// macOS has the name `SO_ACCEPTCONN`, but does not answer to it.
bool is_listening(int socket) noexcept { return get_option(socket, SOL_SOCKET, SO_TYPE, 0) == SOCK_STREAM; }
#else
constexpr int keep_alive_delay = TCP_KEEPIDLE;

Descriptor make_socket(int family, int type) noexcept {
  return Descriptor(::socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

Descriptor accept_socket(int listener, NativeAddress& peer) noexcept {
  return Descriptor(::accept4(listener, peer.get(), &peer.size(), SOCK_NONBLOCK | SOCK_CLOEXEC));
}

int send_queue_size(int socket) noexcept {
  int size = 0;
#ifdef __linux__
  ::ioctl(socket, TIOCOUTQ, &size);
#else
  ::ioctl(socket, FIONWRITE, &size);
#endif
  return size;
}

bool is_listening(int socket) noexcept { return get_option(socket, SOL_SOCKET, SO_ACCEPTCONN, 0) != 0; }
#endif

Result<NativeAddress> native_address_of(const Endpoint& endpoint) {
  return endpoint.path.empty() ? NativeAddress(endpoint.address) : NativeAddress::of_path(endpoint.path);
}

/// The file of a Unix socket outlives its server. It is removed only if it is a socket that nobody answers.
/// macOS and FreeBSD give the same refusal for a live one whose backlog is full.
bool remove_if_stale(const std::string& path, NativeAddress& address) noexcept {
  struct stat file{};
  const Descriptor probe = make_socket(AF_UNIX, SOCK_STREAM);
  const bool is_stale = probe && ::lstat(path.c_str(), &file) == 0 && S_ISSOCK(file.st_mode) &&
                        ::connect(probe.get(), address.get(), address.size()) != 0 && errno == ECONNREFUSED;
  if (is_stale) return ::unlink(path.c_str()) == 0;
  errno = EADDRINUSE;
  return false;
}

/// False if `errno` says why.
bool bind_to(int socket, const Endpoint& endpoint, NativeAddress& address, bool reuses_port) noexcept {
  const auto bind = [&] { return ::bind(socket, address.get(), address.size()) == 0; };
  if (!endpoint.path.empty()) {
    return bind() || (errno == EADDRINUSE && remove_if_stale(endpoint.path, address) && bind());
  }
  // SO_REUSEADDR only gets past the closed connections of an earlier run.
  return set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1) &&
         (!reuses_port || set_option(socket, SOL_SOCKET, SO_REUSEPORT, 1)) &&
         (!endpoint.address.is_ipv6() || set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0)) && bind();
}

Result<Descriptor> listen_anew(const Endpoint& endpoint, const net::ListenOptions& options,
                               std::string_view action) {
  Result<NativeAddress> address = native_address_of(endpoint);
  if (!address) return address.error();
  Descriptor socket = make_socket(address.value().get()->sa_family, SOCK_STREAM);
  if (socket && bind_to(socket.get(), endpoint, address.value(), options.reuse_port) &&
      ::listen(socket.get(), options.backlog) == 0) {
    return socket;
  }
  return Error::from_errno(errno, action);
}

Result<Descriptor> duplicate_listener(int inherited, std::string_view action) {
  Descriptor socket(::fcntl(inherited, F_DUPFD_CLOEXEC, 0));
  if (!socket) return Error::from_errno(errno, action);
  if (!is_listening(socket.get())) {
    return Error(Errc::invalid_argument, fmt::format("{}: it is not a listening socket", action));
  }
  if (::fcntl(socket.get(), F_SETFL, O_NONBLOCK) != 0) return Error::from_errno(errno, action);
  return socket;
}

}  // namespace

Result<std::vector<net::SocketAddress>> look_up(const std::string& host, int port, Lookup kind) {
  const std::string action = fmt::format("resolve {:?}", host);
  if (host.empty() || host.contains('\0')) {
    return Error(Errc::invalid_argument,
                 action + ": the host must be a name or an address, such as \"0.0.0.0\"");
  }
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_NUMERICSERV | (kind == Lookup::numeric ? AI_NUMERICHOST : 0);
  addrinfo* first = nullptr;
  const std::string service = std::to_string(port);
  const int failure = ::getaddrinfo(host.c_str(), service.c_str(), &hints, &first);
  if (failure == EAI_SYSTEM) return Error::from_errno(errno, action);
  if (failure != 0) return Error(Errc::not_found, fmt::format("{}: {}", action, ::gai_strerror(failure)));

  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  std::vector<net::SocketAddress> addresses;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    addresses.push_back(NativeAddress(each->ai_addr, each->ai_addrlen).to_address());
  }
  return addresses;
}

Endpoint Endpoint::of_path(std::string path) {
  return {.address = NativeAddress().to_address(), .path = std::move(path)};
}

std::string Endpoint::to_string() const {
  if (inherited) return fmt::format("descriptor {}", *inherited);
  return path.empty() ? address.to_string() : path;
}

Descriptor open_socket(int family, int type) noexcept { return make_socket(family, type); }

bool set_option(int socket, int level, int name, int value) noexcept {
  return ::setsockopt(socket, level, name, &value, sizeof value) == 0;
}

Result<> check(const net::SocketOptions& options) {
  if (options.send_buffer >= 0 && options.receive_buffer >= 0 &&
      (!options.keep_alive || options.keep_alive->count() > 0)) {
    return {};
  }
  return Error(Errc::invalid_argument,
               "a socket's buffers cannot be negative, and keep_alive must be above zero");
}

void configure(int socket, const net::SocketAddress& peer, const net::SocketOptions& options) noexcept {
  if (options.send_buffer > 0) set_option(socket, SOL_SOCKET, SO_SNDBUF, options.send_buffer);
  if (options.receive_buffer > 0) set_option(socket, SOL_SOCKET, SO_RCVBUF, options.receive_buffer);
  if (peer.is_unix()) return;
  if (options.no_delay) set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  if (options.keep_alive) {
    constexpr std::chrono::seconds longest(INT16_MAX);  // Linux refuses more
    const auto delay =
        std::chrono::ceil<std::chrono::seconds>(std::min<Duration>(*options.keep_alive, longest));
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, keep_alive_delay, static_cast<int>(delay.count()));
  }
}

Result<net::SocketAddress> local_address_of(int socket) {
  NativeAddress address;
  if (::getsockname(socket, address.get(), &address.size()) != 0)
    return Error::from_errno(errno, "getsockname");
  return address.to_address();
}

Result<ListeningSocket> listen_on(const Endpoint& endpoint, const net::ListenOptions& options) {
  const std::string action = "listen " + endpoint.to_string();
  Result<Descriptor> socket = endpoint.inherited ? duplicate_listener(*endpoint.inherited, action)
                                                 : listen_anew(endpoint, options, action);
  if (!socket) return socket.error();
  const Result<net::SocketAddress> bound = local_address_of(socket.value().get());
  if (!bound) return bound.error();
  return ListeningSocket{.descriptor = std::move(socket).value(),
                         .endpoint = {.address = bound.value(), .path = endpoint.path}};
}

Result<Descriptor> begin_connecting(const Endpoint& endpoint, const net::SocketOptions& options,
                                    std::string_view action) {
  Result<NativeAddress> address = native_address_of(endpoint);
  if (!address) return address.error();
  Descriptor socket = make_socket(address.value().get()->sa_family, SOCK_STREAM);
  if (!socket) return Error::from_errno(errno, action);
  configure(socket.get(), endpoint.address, options);
  // After EINTR too, the connection goes on being made.
  if (::connect(socket.get(), address.value().get(), address.value().size()) == 0 || errno == EINPROGRESS ||
      errno == EINTR) {
    return socket;
  }
  return Error::from_errno(errno, action);
}

int take_error(int socket) noexcept { return get_option(socket, SOL_SOCKET, SO_ERROR, EBADF); }

AcceptedSocket accept_from(int listener) noexcept {
  NativeAddress peer;
  Descriptor socket = accept_socket(listener, peer);
  if (!socket) return {.descriptor = {}, .peer = {}, .error = errno};
  return {.descriptor = std::move(socket), .peer = peer.to_address()};
}

Transfer receive_from(int socket, std::span<char> buffer) noexcept {
  return transfer([&] { return ::recv(socket, buffer.data(), buffer.size(), 0); });
}

Transfer send_to(int socket, std::string_view first, std::string_view second) noexcept {
  constexpr std::size_t most = INT_MAX;  // macOS refuses more with EINVAL
  first = first.substr(0, most);
  second = second.substr(0, most - first.size());
  if (second.empty())
    return transfer([&] { return ::send(socket, first.data(), first.size(), MSG_NOSIGNAL); });

  std::array<iovec, 2> pieces{{{.iov_base = const_cast<char*>(first.data()), .iov_len = first.size()},
                               {.iov_base = const_cast<char*>(second.data()), .iov_len = second.size()}}};
  msghdr message{};
  message.msg_iov = pieces.data();
  message.msg_iovlen = pieces.size();
  return transfer([&] { return ::sendmsg(socket, &message, MSG_NOSIGNAL); });
}

void shut_down_output(int socket) noexcept { ::shutdown(socket, SHUT_WR); }

void reset_on_close(int socket) noexcept {
  const linger none{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(socket, SOL_SOCKET, SO_LINGER, &none, sizeof none);
}

std::uint32_t unacknowledged(int socket) noexcept {
  return static_cast<std::uint32_t>(send_queue_size(socket));
}

}  // namespace gyre::detail
