#include <tests/support/held_port.hpp>

#include <tests/support/support.hpp>

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>

namespace support {

using gyre::detail::Descriptor;

void HeldPort::hold() {
  if (socket_) return;
  socket_ = Descriptor(::socket(AF_INET, SOCK_STREAM, 0));
  if (!socket_) throw gyre::Error::from_errno(errno, "open a socket");
  ::fcntl(socket_.get(), F_SETFD, FD_CLOEXEC);
  const int yes = 1;
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(number_);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (::bind(socket_.get(), generic, size) != 0 || ::getsockname(socket_.get(), generic, &size) != 0)
    throw gyre::Error::from_errno(errno, "hold a port");
  number_ = ntohs(address.sin_port);
}

void HeldPort::listen() const { REQUIRE(::listen(socket_.get(), 8) == 0); }

bool HeldPort::has_caller(int wait_ms) const {
  pollfd wanted{.fd = socket_.get(), .events = POLLIN, .revents = 0};
  return ::poll(&wanted, 1, wait_ms) == 1;
}

Client HeldPort::accept() const {
  REQUIRE(has_caller(static_cast<int>(patience / std::chrono::milliseconds(1))));
  return Client(Descriptor(::accept(socket_.get(), nullptr, nullptr)));
}

// Linux lets a server listen beside a socket that is only bound.
void HeldPort::lend() {  // NOLINT(readability-convert-member-functions-to-static)
#ifndef __linux__
  socket_ = {};
#endif
}

}  // namespace support
