#include "bench/server/channel.hpp"

#include "bench/support/harness.hpp"

#include <thread>

namespace bench {

std::size_t SocketChannel::send(std::string_view bytes) {
  const ssize_t sent = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent < 0 && errno == EAGAIN) return 0;
  return static_cast<std::size_t>(checked(sent, "send"));
}

std::size_t SocketChannel::receive(std::span<char> buffer) {
  const ssize_t received = ::recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (received < 0 && errno == EAGAIN) return 0;
  expect(checked(received, "recv") > 0, "the server closed a connection");
  return static_cast<std::size_t>(received);
}

Descriptor connected_socket(std::uint16_t port) {
  Descriptor socket = tcp_socket();
  // Closing resets the connection, so that thousands of ports are not left in TIME_WAIT.
  const linger reset{.l_onoff = 1, .l_linger = 0};
  checked(::setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset), "setsockopt");
  const timeval timeout{.tv_sec = 10, .tv_usec = 0};
  for (const int direction : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    checked(::setsockopt(socket.get(), SOL_SOCKET, direction, &timeout, sizeof timeout), "setsockopt");
  }
  const sockaddr_in address = loopback(port);
  // A server that is a program of its own may still be starting.
  for (int tries = 1;
       ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0; ++tries) {
    if (errno != ECONNREFUSED || tries == 5'000) checked(-1, "connect");
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return socket;
}

std::unique_ptr<Channel> connect_tcp(std::uint16_t port) {
  return std::make_unique<SocketChannel>(connected_socket(port));
}

}  // namespace bench
