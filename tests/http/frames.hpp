#pragma once

// WebSocket frames by hand, with none of the library's code.

#include <tests/http/site.hpp>

namespace support {

// The first byte of a frame. Less `last`, it is a fragment that another follows.
inline constexpr int last = 0x80;
inline constexpr int text_frame = last | 1;
inline constexpr int binary_frame = last | 2;
inline constexpr int close_frame = last | 8;
inline constexpr int ping_frame = last | 9;
inline constexpr int pong_frame = last | 10;

struct Frame {
  int first = 0;
  std::string payload = {};

  /// As a client sends it, and as a server does.
  [[nodiscard]] std::string masked() const;
  [[nodiscard]] std::string plain() const;

  friend bool operator==(const Frame&, const Frame&) = default;
};

Frame closing(int code, std::string_view reason = {});

/// The next frame from a server.
Frame read_frame(Client& client);

/// The code of the next frame, which must be a close frame.
int read_close_code(Client& client);

/// A valid handshake with the key from RFC 6455. Each line of `headers` has its CRLF.
std::string handshake(std::string_view headers = {}, std::string_view target = "/");

/// The command that runs `websocket_peer.py`.
Lines python_peer(const Lines& arguments);

/// Sends every message back.
void echo(const gyre::http::WebSocket& socket);

/// Starts a server for `handler` on the site, connects, and shakes hands.
template <class F>
Client open_websocket(const Site& site, F handler, gyre::http::WebSocketOptions options = {}) {
  Client client = site.connect_to(gyre::http::websocket(std::move(handler), std::move(options)));
  client.send(handshake());
  REQUIRE(client.read_head().status == 101);
  return client;
}

/// Receives on the socket's context.
gyre::Future<std::optional<gyre::http::WebSocketMessage>> receive(const gyre::http::WebSocket& socket);

/// A WebSocket that nobody reads yet, with its peer.
struct Opened {
  explicit Opened(Site& site, const gyre::http::WebSocketOptions& options = {});

  Client client;
  gyre::http::WebSocket socket;
};

}  // namespace support

template <>
struct doctest::StringMaker<support::Frame> {
  static String convert(const support::Frame& frame);
};
