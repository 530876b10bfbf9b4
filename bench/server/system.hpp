#pragma once

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <system_error>
#include <utility>

namespace bench {

/// Passes on the result of the system call `name`, or throws its error.
template <class Result>
Result checked(Result result, const char* name) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), name);
  return result;
}

/// Owns a descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  int get() const { return number_; }

 private:
  int number_;
};

/// A TCP socket that sends without delay. Those that a listener accepts inherit that.
inline Descriptor tcp_socket() {
  Descriptor socket{checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")};
  const int on = 1;
  checked(::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
  return socket;
}

/// The only host that the benchmarks ever bind or connect to.
inline sockaddr_in loopback(std::uint16_t port) {
  return {
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
}

/// Binds `socket` to a free port of loopback, which it returns.
inline std::uint16_t bind_free_port(const Descriptor& socket) {
  sockaddr_in address = loopback(0);
  socklen_t size = sizeof address;
  checked(::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), size), "bind");
  checked(::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
  return ntohs(address.sin_port);
}

/// A socket that listens on a free port of loopback.
struct Listener {
  Listener() { checked(::listen(socket.get(), SOMAXCONN), "listen"); }

  Descriptor socket = tcp_socket();
  std::uint16_t port = bind_free_port(socket);
};

/// Keeps a free port for the program that this process is about to become. It never listens.
struct ReservedPort {
  ReservedPort() {
    const int on = 1;
    checked(::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "setsockopt");
    checked(::fcntl(socket.get(), F_SETFD, 0), "fcntl");
  }

  Descriptor socket = tcp_socket();
  std::uint16_t port = bind_free_port(socket);
};

}  // namespace bench
