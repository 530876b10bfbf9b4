#include "bench/http/load.hpp"

#include <algorithm>
#include <chrono>
#include <span>

namespace bench {
namespace {

constexpr std::chrono::seconds patience{10};

Descriptor connect_to(std::uint16_t port) {
  Descriptor socket = tcp_socket();
  // Closing resets the connection, so that thousands of ports are not left in TIME_WAIT.
  const linger reset{.l_onoff = 1, .l_linger = 0};
  checked(::setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset), "setsockopt");
  const timeval timeout{.tv_sec = patience.count(), .tv_usec = 0};
  checked(::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout), "setsockopt");
  const sockaddr_in address = loopback(port);
  checked(::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
  return socket;
}

void fill(int socket, std::span<char> buffer) {
  Clock::time_point deadline{};
  while (!buffer.empty()) {
    const ssize_t received = ::recv(socket, buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (received < 0 && errno == EAGAIN) {
      const Clock::time_point now = Clock::now();
      if (deadline == Clock::time_point{}) deadline = now + patience;
      expect(now < deadline, "the server sent less than the expected response");
    } else {
      expect(checked(received, "recv") > 0, "the server closed a connection");
      buffer = buffer.subspan(static_cast<std::size_t>(received));
    }
  }
}

}  // namespace

Load::Load(const ServerProcess& server, const Traffic& traffic)
    : traffic_(traffic),
      requests_(repeated(traffic.request, traffic.depth)),
      responses_(response.size() * traffic.depth, '\0') {
  while (connections_.size() < traffic.connections) connections_.push_back({connect_to(server.port())});
}

Count Load::run(Count requests) {
  auto unsent = static_cast<std::size_t>(requests);
  Count right = 0;
  while (unsent > 0) {
    for (Connection& connection : connections_) {
      right += receive(connection);
      send(connection, std::min(unsent, traffic_.depth));
      unsent -= connection.unanswered;
    }
  }
  for (Connection& connection : connections_) right += receive(connection);
  return right;
}

void Load::send(Connection& connection, std::size_t requests) {
  if (requests == 0) return;
  const std::size_t size = requests * traffic_.request.size();
  const ssize_t sent = checked(::send(connection.socket.get(), requests_.data(), size, MSG_NOSIGNAL), "send");
  expect(std::cmp_equal(sent, size), "the server stopped reading");
  connection.unanswered = requests;
}

Count Load::receive(Connection& connection) {
  const std::size_t size = std::exchange(connection.unanswered, 0) * response.size();
  fill(connection.socket.get(), std::span(responses_).first(size));
  Count right = 0;
  for (std::size_t at = 0; at < size; at += response.size()) {
    if (is_right_response(std::string_view(responses_).substr(at, response.size()))) ++right;
  }
  return right;
}

}  // namespace bench
