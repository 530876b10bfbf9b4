// A WebSocket that echoes. The input is a choice of side, a choice of reader, then the peer's frames.
//
// Wherever the input is cut, the socket gives the messages and the close code that a plain reading of
// RFC 6455 does, answers each ping, and sends only valid frames.

#include <gyre/http/server.hpp>
#include <gyre/http/websocket.hpp>
#include <http/websocket/keys.hpp>
#include <tests/fuzz/message.hpp>
#include <tests/fuzz/rig.hpp>

#include <fmt/format.h>

namespace fuzz {
namespace {

using gyre::Future;
using gyre::http::CloseStatus;
using gyre::http::WebSocket;
using gyre::http::WebSocketMessage;

constexpr std::size_t max_message = 300;

enum Opcode : std::uint8_t { continuation = 0, text = 1, binary = 2, close = 8, ping = 9, pong = 10 };

std::string describe(bool is_text, std::string_view payload) {
  return fmt::format("{} {} {}\n", is_text ? "text" : "binary", payload.size(), payload);
}

/// What one side has sent, up to its close frame or its first fault.
class Reading {
 public:
  Reading(std::string_view input, bool is_masked) : rest(input), is_masked_(is_masked) {
    while (code == 0) code = read_frame();
  }

  std::string_view rest;
  std::string messages;
  std::string pings;
  std::string pongs;
  int code = 0;
  bool has_close_frame = false;

 private:
  static std::uint64_t to_number(std::string_view bytes) {
    std::uint64_t number = 0;
    for (const char byte : bytes) number = number << 8U | static_cast<unsigned char>(byte);
    return number;
  }

  std::string_view take(std::size_t count) {
    const std::string_view bytes = rest.substr(0, count);
    rest.remove_prefix(bytes.size());
    is_cut_short_ = bytes.size() < count || is_cut_short_;
    return bytes;
  }

  /// Gives the close code, or zero to go on.
  int read_frame() {
    const std::uint64_t first = to_number(take(1));
    const std::uint64_t second = to_number(take(1));
    const std::uint64_t marker = second & 0x7fU;
    const std::uint64_t length = marker < 126 ? marker : to_number(take(marker == 126 ? 2 : 8));
    if (is_cut_short_) return CloseStatus::abnormal;

    const auto opcode = static_cast<Opcode>(first & 0x7fU);  // a reserved bit makes it unknown
    const bool is_last = first >= 0x80;
    const bool is_shortest = marker < 126 || length > (marker == 126 ? 125U : 0xffffU);
    if ((second >= 0x80) != is_masked_ || !is_shortest || length > INT64_MAX)
      return CloseStatus::protocol_error;
    if (opcode >= close) {
      if (opcode > pong || !is_last || length > 125) return CloseStatus::protocol_error;
    } else {
      if (opcode > binary || (opcode == continuation) != begun_.has_value())
        return CloseStatus::protocol_error;
      if (fragments_.size() + length > max_message) return CloseStatus::too_large;
    }

    const std::string_view mask = take(is_masked_ ? 4 : 0);
    std::string payload(take(length));
    if (is_cut_short_) return CloseStatus::abnormal;
    for (std::size_t at = 0; is_masked_ && at < payload.size(); ++at) {
      payload[at] = static_cast<char>(payload[at] ^ mask[at % 4]);
    }
    if (opcode == close) return read_close(payload);
    if (opcode < close) return add_fragment(opcode, payload, is_last);
    (opcode == ping ? pings : pongs) += describe(false, payload);
    return 0;
  }

  int add_fragment(Opcode opcode, std::string_view payload, bool is_last) {
    if (!begun_) begun_ = opcode;
    fragments_ += payload;
    if (!is_last) return 0;
    const bool is_text = std::exchange(begun_, std::nullopt) == text;
    if (is_text && !is_utf8(fragments_)) return CloseStatus::invalid_text;
    messages += describe(is_text, std::exchange(fragments_, {}));
    return 0;
  }

  int read_close(std::string_view payload) {
    const auto given = static_cast<int>(to_number(payload.substr(0, 2)));
    const bool is_registered = given >= 1000 && given <= 1014 && (given < 1004 || given > 1006);
    if (!payload.empty() && !is_registered && (given < 3000 || given > 4999))
      return CloseStatus::protocol_error;
    if (!payload.empty() && !is_utf8(payload.substr(2))) return CloseStatus::invalid_text;
    has_close_frame = true;
    return payload.empty() ? CloseStatus::no_code : given;
  }

  bool is_masked_;
  bool is_cut_short_ = false;
  std::optional<Opcode> begun_;
  std::string fragments_;
};

class Stage {
 public:
  Stage() {
    const auto handler = [this](const WebSocket& socket) { return echo(socket); };
    rig_.wait(gyre::http::serve(rig_.context(), {.path = server_path_},
                                gyre::http::websocket(handler, {.max_message = max_message})));
  }

  void talk(bool is_server, bool has_handler, const Reading& sent, const Pieces& pieces) {
    has_handler_ = has_handler;
    received_.clear();
    code_ = 0;
    Peer peer = is_server ? Peer::connect(rig_, server_path_) : accept_client();
    // The first piece comes with the handshake, and so is left over from HTTP.
    peer.send((is_server ? std::string(client_handshake) : server_handshake(peer)).append(pieces.front()));
    peer.send_each({pieces.begin() + 1, pieces.end()});
    peer.finish();
    require(peer.has_ended());
    rig_.require_no_connections();
    require_same(received_, sent.messages);
    require_same(std::to_string(code_), std::to_string(sent.code));

    const std::string output = peer.take_received();
    std::string_view frames = output;
    if (is_server) require(Message::take_head(frames).value().status() == 101);
    const Reading answer(frames, !is_server);
    require(answer.rest.empty() && answer.has_close_frame == (sent.code != CloseStatus::abnormal));
    require_same(std::to_string(answer.code), std::to_string(sent.code));
    require_same(answer.pongs, sent.pings);
    // A fault may close the socket before a coroutine has had its turn with the last message.
    require(sent.messages.starts_with(answer.messages));
    if (has_handler || sent.has_close_frame) require_same(answer.messages, sent.messages);
  }

 private:
  static constexpr std::string_view client_handshake =
      "GET / HTTP/1.1\r\nHost: h\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
      "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";

  static std::string server_handshake(Peer& peer) {
    const std::string request = peer.take_received();
    std::string_view rest = request;
    const std::string_view key = Message::take_head(rest).value().field("sec-websocket-key").value();
    return fmt::format(
        "HTTP/1.1 101 \r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: {}\r\n\r\n",
        gyre::detail::websocket::accept_value(key));
  }

  Peer accept_client() {
    rig_.context().spawn([this]() -> Future<> {
      co_await echo(co_await gyre::http::connect_websocket(
          rig_.context(), "ws://h/", {.path = listener_.path(), .max_message = max_message}));
    });
    return listener_.accept().value();
  }

  Future<> echo(WebSocket socket) {
    const auto handler = [this, socket](const WebSocketMessage& message) {
      received_ += describe(message.is_text(), message.view());
      socket.send(message);
    };
    if (has_handler_) socket.on_message(handler);
    while (!has_handler_) {
      const auto message = (co_await socket.receive().result()).value_or(std::nullopt);
      if (!message) break;
      handler(*message);
    }
    code_ = (co_await socket.closed()).code;
  }

  bool has_handler_ = false;
  std::string received_;
  int code_ = 0;
  Rig rig_;
  Listener listener_{rig_};
  std::string server_path_ = rig_.path("server");
};

}  // namespace

void try_input(std::string_view input) {
  static Stage stage;
  const bool is_server = take_choice(input, 2) == 0;
  const bool has_handler = take_choice(input, 2) == 0;
  stage.talk(is_server, has_handler, Reading(input, is_server), cut_up(input));
}

}  // namespace fuzz
