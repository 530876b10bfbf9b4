// What WebSocket costs on top of TCP. The contender `tcp` is Gyre's own socket, which carries the same
// payloads with no frames around them.

#include "bench/server/entries.hpp"

#include <gyre/gyre.hpp>
#include <gyre/http.hpp>
#include <gyre/net.hpp>
#include <http/websocket/frame.hpp>

#include <fmt/format.h>

namespace bench {
namespace {

using gyre::Context;
using gyre::Future;
using gyre::detail::websocket::Opcode;
using gyre::detail::websocket::Role;
using gyre::http::WebSocket;
using gyre::net::Socket;

// Servers.

Server serving(const std::function<Future<gyre::net::Server>(const Context&)>& start) {
  return [start](const Traffic& /*traffic*/, const Listening& listening) {
    gyre::Runtime runtime{{.loops = 1}};
    listening(static_cast<std::uint16_t>(start(runtime.get_or_create_context()).get().port()));
    runtime.run_until_signal();
  };
}

const Server tcp_echo = serving([](const Context& context) {
  return gyre::net::serve(context, {}, [](const Socket& socket) {
    socket.on_data([socket](std::string_view bytes) { socket.write(bytes); });
  });
});

const Server echo_by_handler = serving([](const Context& context) {
  return gyre::http::serve(
      context, {},
      gyre::http::websocket(
          [](const WebSocket& socket) {
            socket.on_message(
                [socket](const gyre::http::WebSocketMessage& message) { socket.send(message); });
          },
          {.ping_interval = std::nullopt}));  // the load would take a ping for a wrong reply
});

const Server echo_in_coroutine = serving([](const Context& context) {
  return gyre::http::serve(context, {},
                           gyre::http::websocket(
                               [](WebSocket socket) -> Future<> {
                                 while (const auto message = co_await socket.receive())
                                   co_await socket.send(*message);
                               },
                               {.ping_interval = std::nullopt}));
});

// Their load.

std::unique_ptr<Channel> connect_and_upgrade(std::uint16_t port) {
  constexpr std::string_view request =
      "GET / HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
      "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";
  std::unique_ptr<Channel> channel = connect_tcp(port);
  expect(channel->send(request) == request.size(), "the handshake did not fit");
  std::string head;
  const Clock::time_point limit = Clock::now() + std::chrono::seconds(10);
  for (std::array<char, 256> part{}; !head.ends_with("\r\n\r\n") && Clock::now() < limit;) {
    head.append(part.data(), channel->receive(part));
  }
  expect(head.starts_with("HTTP/1.1 101"), "the server did not switch protocols");
  return channel;
}

struct Messages {
  std::string payload;
  Opcode opcode = Opcode::binary;
  std::size_t connections = 64;
  std::size_t depth = 1;
};

Traffic exchange_of(const Messages& messages, std::string request, std::string reply) {
  return {std::move(request), is_exactly(std::move(reply)), messages.connections, messages.depth};
}

Traffic bare(const Messages& messages) { return exchange_of(messages, messages.payload, messages.payload); }

Traffic framed(const Messages& messages) {
  const auto frame_from = [&](Role sender) {
    gyre::detail::ByteQueue frame;
    write_frame(frame, messages.opcode, messages.payload, sender);
    return std::string(frame.view());
  };
  Traffic traffic = exchange_of(messages, frame_from(Role::client), frame_from(Role::server));
  traffic.connect = connect_and_upgrade;
  return traffic;
}

struct EchoContender {
  EchoContender(std::string_view name, const Server& server, Traffic (*carry)(const Messages&)) {
    const auto of_size = [carry](std::size_t size) { return carry({std::string(size, 'x')}); };
    add(name, full_load({"websocket/echo", 0, {64, 1'000, 16'000}}, server, of_size));
    add(name,
        full_load({"websocket/text"}, server, carry({repeated("Grüße € ", 83) + "text", Opcode::text})));
    add(name, full_load({"websocket/large"}, server,
                        carry({.payload = std::string(1'000'000, 'x'), .connections = 1})));
    add(name,
        full_load({"websocket/pipelined"}, server, carry({.payload = std::string(64, 'x'), .depth = 16})));
  }
};

const EchoContender by_handler{"gyre", echo_by_handler, framed};
const EchoContender in_coroutine{"gyre_coroutine", echo_in_coroutine, framed};
const EchoContender without_frames{"tcp", tcp_echo, bare};

// Clients. Both kinds of socket are streams, so one loop serves for both.

template <class Connect>
Entry round_trips(const Server& server, Connect connect) {
  return {{"websocket/client", 0, {64, 16'000}}, [=](State& state) {
            const ServerProcess process(server, {});
            gyre::Runtime runtime{{.loops = 1}};
            const Context context = runtime.get_or_create_context();
            const auto socket = connect(context, process.port()).get();
            const std::string payload(size_of(state), 'x');
            const auto exchange = [&](Count trips) -> Future<Count> {
              std::size_t received = 0;
              for (Count trip = 1; trip <= trips; ++trip) {
                co_await socket.write(payload);
                while (received < payload.size() * static_cast<std::size_t>(trip)) {
                  received += (co_await socket.read()).value().size();
                }
              }
              co_return static_cast<Count>(received / payload.size());
            };
            measure(state, [&](Count trips) { return context.spawn([&] { return exchange(trips); }).get(); });
          }};
}

Future<WebSocket> open_websocket(const Context& context, int port) {
  return gyre::http::connect_websocket(context, fmt::format("ws://127.0.0.1:{}/", port));
}

Future<Socket> open_socket(const Context& context, int port) {
  return gyre::net::connect(context, {.port = port});
}

const Contender client{"gyre", {round_trips(echo_by_handler, open_websocket)}};
const Contender client_without_frames{"tcp", {round_trips(tcp_echo, open_socket)}};

}  // namespace
}  // namespace bench
