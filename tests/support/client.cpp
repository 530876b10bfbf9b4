#include <tests/support/client.hpp>

#include <tests/support/support.hpp>

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace support {
namespace {

using gyre::detail::Descriptor;

constexpr int most_descriptors = 1024;

[[noreturn]] void fail(const char* call) { throw std::system_error(errno, std::generic_category(), call); }

template <class T>
void set_option(int socket, int level, int name, T value) {
  ::setsockopt(socket, level, name, &value, sizeof value);
}

void prepare(int socket) {
  ::fcntl(socket, F_SETFD, FD_CLOEXEC);
  const timeval limit{.tv_sec = patience.count(), .tv_usec = 0};
  set_option(socket, SOL_SOCKET, SO_RCVTIMEO, limit);
  set_option(socket, SOL_SOCKET, SO_SNDTIMEO, limit);
  set_option(socket, SOL_SOCKET, SO_RCVBUF, 128 * 1024);
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
}

union Address {
  sockaddr any;
  sockaddr_in ipv4;
  sockaddr_in6 ipv6;
};

/// Calls `connect` or `bind`.
template <class Call>
bool with_loopback(Call call, int socket, Client::Family family, int port) {
  Address address{.ipv6 = {}};
  if (family == Client::Family::ipv6) {
    address.ipv6.sin6_family = AF_INET6;
    address.ipv6.sin6_port = htons(static_cast<std::uint16_t>(port));
    address.ipv6.sin6_addr = in6addr_loopback;
    return call(socket, &address.any, sizeof address.ipv6) == 0;
  }
  address.ipv4 = {};
  address.ipv4.sin_family = AF_INET;
  address.ipv4.sin_port = htons(static_cast<std::uint16_t>(port));
  address.ipv4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  return call(socket, &address.any, sizeof address.ipv4) == 0;
}

/// The port that `getsockname` or `getpeername` gives, or -1.
template <class Call>
int port_from(Call call, int socket) {
  Address address{.ipv6 = {}};
  socklen_t size = sizeof address;
  if (call(socket, &address.any, &size) != 0) return -1;
  if (address.any.sa_family == AF_INET6) return ntohs(address.ipv6.sin6_port);
  return address.any.sa_family == AF_INET ? ntohs(address.ipv4.sin_port) : -1;
}

int find_socket(int port, int peer_port) {
  for (int number = 0; number < most_descriptors; ++number) {
    // The first question is asked again, in case another thread has reused the number meanwhile.
    const auto has_port = [&] { return port_from(::getsockname, number) == port; };
    if (has_port() && port_from(::getpeername, number) == peer_port && has_port()) return number;
  }
  return -1;
}

int unacknowledged_bytes(int socket) {
  int size = 0;
#ifdef __APPLE__
  socklen_t room = sizeof size;
  ::getsockopt(socket, SOL_SOCKET, SO_NWRITE, &size, &room);
#else
  ::ioctl(socket, TIOCOUTQ, &size);
#endif
  return size;
}

}  // namespace

std::vector<std::string> Reply::values(std::string_view name) const {
  const std::string start = "\r\n" + std::string(name) + ": ";
  std::vector<std::string> found;
  for (std::size_t at = head.find(start); at != std::string::npos; at = head.find(start, at)) {
    at += start.size();
    found.push_back(head.substr(at, head.find("\r\n", at) - at));
  }
  return found;
}

std::string Reply::value(std::string_view name) const {
  const std::vector<std::string> all = values(name);
  return all.empty() ? std::string() : all.front();
}

Client::Client(int port, Family family)
    : socket_(::socket(family == Family::ipv6 ? AF_INET6 : AF_INET, SOCK_STREAM, 0)), port_(port) {
  if (!socket_) fail("socket");
  prepare(socket_.get());
  if (!with_loopback(::connect, socket_.get(), family, port)) fail("connect");
  local_port_ = port_from(::getsockname, socket_.get());
}

Client::Client(Descriptor accepted)
    : socket_(std::move(accepted)),
      port_(port_from(::getpeername, socket_.get())),
      local_port_(port_from(::getsockname, socket_.get())) {
  if (!socket_) fail("accept");
  prepare(socket_.get());
}

void Client::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (size < 0 && errno != EINTR) fail("send");
    if (size > 0) bytes.remove_prefix(static_cast<std::size_t>(size));
  }
}

std::size_t Client::offer(std::string_view bytes) {
  const ssize_t size = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (size < 0 && errno != EAGAIN) fail("send");
  return size < 0 ? 0 : static_cast<std::size_t>(size);
}

/// False at the end of the input.
bool Client::receive() {
  std::array<char, 32UZ * 1024> buffer;
  while (true) {
    const ssize_t size = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (size > 0) received_.append(buffer.data(), static_cast<std::size_t>(size));
    if (size >= 0) return size > 0;
    if (errno != EINTR) fail("recv");
  }
}

std::string Client::read(std::size_t size) {
  while (received_.size() < size) {
    if (!receive()) throw std::runtime_error("the input ended too soon");
  }
  std::string bytes = received_.substr(0, size);
  received_.erase(0, size);
  return bytes;
}

std::string Client::read_through(std::string_view mark) {
  while (!contains(received_, mark)) {
    if (!receive()) throw std::runtime_error("the input ended too soon");
  }
  return read(received_.find(mark) + mark.size());
}

Reply Client::read_head() {
  std::string head = read_through("\r\n\r\n");
  if (!head.starts_with("HTTP/1.1 ")) throw std::runtime_error("not a response: " + head.substr(0, 80));
  const int status = std::stoi(head.substr(9, 3));
  return {.status = status, .head = std::move(head), .body = {}};
}

Reply Client::reply() {
  Reply reply = read_head();
  if (const std::string length = reply.value("Content-Length"); !length.empty())
    reply.body = read(std::stoul(length));
  return reply;
}

Reply Client::ask(std::string_view request) {
  send(request);
  return reply();
}

bool Client::is_at_end() { return received_.empty() && !receive(); }

bool Client::is_quiet() const {
  pollfd wanted{.fd = socket_.get(), .events = POLLIN, .revents = 0};
  return received_.empty() && ::poll(&wanted, 1, 0) == 0;
}

void Client::end_output() { ::shutdown(socket_.get(), SHUT_WR); }

void Client::reset() {
  set_option(socket_.get(), SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});
  close();
}

int Client::server_end() const { return find_socket(port_, local_port_); }

void Client::wait_until_delivered() const {
  if (!eventually([this] { return unacknowledged_bytes(socket_.get()) == 0; })) {
    throw std::runtime_error("what was sent did not arrive");
  }
}

void Client::wait_until_taken() const {
  const bool is_taken = eventually([this] {
    const int other = server_end();
    if (other < 0) return false;
#ifdef TCP_QUICKACK
    set_option(other, IPPROTO_TCP, TCP_QUICKACK, 1);  // saves waiting for a delayed acknowledgement
#endif
    int unread = 0;
    return unacknowledged_bytes(socket_.get()) == 0 && ::ioctl(other, FIONREAD, &unread) == 0 && unread == 0;
  });
  if (!is_taken) throw std::runtime_error("the server did not read what was sent");
}

bool listens_on(int port) { return find_socket(port, -1) >= 0; }

bool has_ipv6() {
  const Descriptor probe(::socket(AF_INET6, SOCK_STREAM, 0));
  return probe && with_loopback(::bind, probe.get(), Client::Family::ipv6, 0);
}

}  // namespace support
