#pragma once

// The floor: a bare epoll server that makes one `recv` and one `send` of canned responses for each event.
// It shows what the kernel allows.

#include "bench/http/messages.hpp"
#include "bench/server/server_process.hpp"
#include "bench/server/system.hpp"

#include <sys/epoll.h>

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

/// The timeout of `epoll_wait` that waits in this way.
enum class FloorWaiting { block = -1, spin = 0 };

/// Each connection has a `Counter`, made from the traffic, whose `count(bytes)` says how many requests they
/// end.
template <class Counter>
class Floor {
 public:
  explicit Floor(const Traffic& traffic)
      : traffic_(traffic), responses_(repeated(canned_response(traffic), traffic.depth)) {}

  [[noreturn]] void serve(const Listening& listening, FloorWaiting waiting) {
    watch(listener_.socket, nullptr);
    listening(listener_.port);
    std::array<epoll_event, 256> events{};
    for (;;) {
      const int ready = ::epoll_wait(poller_.get(), events.data(), events.size(), static_cast<int>(waiting));
      for (const epoll_event& event :
           std::span(events).first(ready < 0 ? 0 : static_cast<std::size_t>(ready))) {
        if (event.data.ptr) {
          answer(static_cast<Connection*>(event.data.ptr));
        } else {
          accept();
        }
      }
    }
  }

 private:
  /// Owned by its entry in the poller.
  struct Connection {
    Descriptor socket;
    Counter counter;
  };

  void watch(const Descriptor& socket, Connection* connection) {
    epoll_event event{.events = EPOLLIN, .data = {.ptr = connection}};
    checked(::epoll_ctl(poller_.get(), EPOLL_CTL_ADD, socket.get(), &event), "epoll_ctl");
  }

  void accept() {
    const int socket = checked(::accept4(listener_.socket.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept");
    auto* connection = new Connection{Descriptor(socket), Counter(traffic_)};
    watch(connection->socket, connection);
  }

  // The load never has more than `depth` requests out, so their responses fit in the socket's buffer.
  void answer(Connection* connection) {
    const ssize_t received = ::recv(connection->socket.get(), input_.data(), input_.size(), 0);
    if (received <= 0) {
      delete connection;
      return;
    }
    const std::size_t requests =
        connection->counter.count({input_.data(), static_cast<std::size_t>(received)});
    const std::string_view output = std::string_view(responses_).substr(0, requests * response_size_);
    if (requests > 0) ::send(connection->socket.get(), output.data(), output.size(), MSG_NOSIGNAL);
  }

  Traffic traffic_;
  std::string responses_;
  std::size_t response_size_ = responses_.size() / traffic_.depth;
  std::vector<char> input_ = std::vector<char>(64 * 1024);
  Listener listener_;
  Descriptor poller_{checked(::epoll_create1(EPOLL_CLOEXEC), "epoll_create1")};
};

/// For clients that choose their own headers, and send one request with no body in each write.
struct HeadCounter {
  explicit HeadCounter(const Traffic& /*traffic*/) {}
  static std::size_t count(std::string_view bytes) { return bytes.ends_with("\r\n\r\n") ? 1 : 0; }
};

template <class Counter>
Server floor_server(FloorWaiting waiting) {
  return [waiting](const Traffic& traffic, const Listening& listening) {
    Floor<Counter>(traffic).serve(listening, waiting);
  };
}

}  // namespace bench
