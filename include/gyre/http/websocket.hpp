#pragma once

// WebSocket (RFC 6455): one socket type, and the ways in which a server and a client get one.

#include <gyre/http/client_request.hpp>
#include <gyre/http/request.hpp>
#include <gyre/net/socket_options.hpp>

#include <string>
#include <vector>

namespace gyre {
namespace http {

/// One whole message. A plain value, for any thread.
class WebSocketMessage {
 public:
  WebSocketMessage(const WebSocketMessage& other)
      : WebSocketMessage(net::Bytes(other.view_), other.content_) {}
  WebSocketMessage(WebSocketMessage&& other) noexcept
      : owned_(std::move(other.owned_)), view_(std::exchange(other.view_, {})), content_(other.content_) {}
  WebSocketMessage& operator=(WebSocketMessage other) noexcept {
    owned_ = std::move(other.owned_);
    view_ = other.view_;
    content_ = other.content_;
    return *this;
  }
  ~WebSocketMessage() = default;

  /// Whether it is text, which is valid UTF-8, rather than binary.
  [[nodiscard]] bool is_text() const noexcept { return content_ == detail::Content::text; }

  /// The content, for as long as this object has it.
  [[nodiscard]] std::string_view view() const noexcept { return view_; }

  /// A copy of the content.
  [[nodiscard]] std::string to_string() const { return std::string(view_); }

 private:
  friend struct detail::Access;

  WebSocketMessage(net::Bytes bytes, detail::Content content) noexcept
      : owned_(std::move(bytes)), view_(owned_), content_(content) {}

  /// Borrows the piece. Users see such a message only as const, so they can copy it but not move it.
  explicit WebSocketMessage(const detail::Piece& piece) noexcept
      : view_(piece.bytes), content_(piece.content) {}

  net::Bytes owned_;
  std::string_view view_;
  detail::Content content_;
};

/// Why a WebSocket closed. The codes from 4000 to 4999 are for applications.
struct CloseStatus {
  static constexpr int normal = 1000;
  static constexpr int going_away = 1001;
  static constexpr int protocol_error = 1002;
  static constexpr int unsupported_data = 1003;
  static constexpr int no_code = 1005;   ///< The peer gave none. It cannot be sent.
  static constexpr int abnormal = 1006;  ///< There was no close handshake. It cannot be sent.
  static constexpr int invalid_text = 1007;
  static constexpr int policy_violation = 1008;
  static constexpr int too_large = 1009;
  static constexpr int internal_error = 1011;
  static constexpr int try_again_later = 1013;

  int code = normal;
  std::string reason = {};
};

}  // namespace http

namespace detail {

inline http::WebSocketMessage keep_message(const Piece& piece) {
  return Access::make<http::WebSocketMessage>(piece.keep(), piece.content);
}

template <class F>
class MessageHandlerOf final : public DataHandler {
 public:
  explicit MessageHandlerOf(F&& function) : function_(std::move(function)) {}

  Future<> call(const Piece& piece) noexcept override {
    if constexpr (ReturnsFuture<F, const http::WebSocketMessage&>) {
      return call_to_end(Ref(this), keep_message(piece));
    } else {
      const auto lent = Access::make<http::WebSocketMessage>(piece);
      const auto call_it = [&] { call_and_raise([&] { return function_(lent); }); };
      return call_for_future<void>(call_it);
    }
  }

 private:
  static Future<> call_to_end(Ref<MessageHandlerOf> self, http::WebSocketMessage message) {
    co_await self->function_(std::as_const(message));
  }

  F function_;
};

}  // namespace detail

namespace http {

/// A handle to a WebSocket, a server's or a client's.
///
/// It is a stream whose pieces are whole messages, so `pause`, `resume` and `pipe` work on it, and `write`
/// sends a binary message. `end` begins the close handshake but, unlike `close`, still delivers what the peer
/// had sent. Dropping the last handle closes it, after its messages, unless it has a handler.
class WebSocket : public net::Reader, public net::Writer {
 public:
  /// The next message, or none once it has closed in good order. It fails if the connection broke, or if the
  /// peer closed it with a code other than `normal`, `going_away` or `no_code`. One call may wait at a time.
  /// Cancelling it consumes nothing. On its context.
  [[nodiscard]] Future<std::optional<WebSocketMessage>> receive() const;

  /// As `on_data`, but calls `handler(message)`. If the handler fails, the peer gets `internal_error`. On its
  /// context.
  template <class F>
  void on_message(F handler) const {
    static_assert(std::is_invocable_v<F&, const WebSocketMessage&>,
                  "the handler takes a const gyre::http::WebSocketMessage&");
    set_handler(detail::Ref<detail::DataHandler>::adopt(new detail::MessageHandlerOf<F>(std::move(handler))));
  }

  /// Each queues one message, by the rules of `write`. Text that is not UTF-8 fails with
  /// `Errc::invalid_argument`, and nothing is sent. Any thread.
  Future<> send_text(std::string_view text) const;
  Future<> send_binary(std::string_view bytes) const { return write(bytes); }
  Future<> send(const WebSocketMessage& message) const;

  /// Pings the peer, and is ready when it has answered. The answer waits behind any message that has yet to
  /// be read. Any thread.
  Future<> ping() const;

  /// Sends what is queued and then the code and reason, and gives up the rest of the input. Ready when the
  /// peer has answered, or has had its time. Throws if the code cannot be sent, or if the reason is not UTF-8
  /// of at most 123 bytes. Any thread.
  Future<> close(int code = CloseStatus::normal, std::string_view reason = {}) const;

  /// Ready once it has closed, in whatever way: with the peer's code and reason, with the code for a rule
  /// that the peer broke, or else with `abnormal` and the cause. Any thread.
  [[nodiscard]] Future<CloseStatus> closed() const;

  /// Ready when its server begins to close, or for a client's socket its context. A socket for which this is
  /// awaited is then left as it is, for the runtime's grace. Any other closes with `going_away`. Any thread.
  [[nodiscard]] Future<> shutdown_requested() const;

  /// The subprotocol that the handshake settled; empty if none. Any thread.
  [[nodiscard]] std::string_view protocol() const;

  /// The peer's address. Any thread.
  [[nodiscard]] const net::SocketAddress& remote_address() const;

 private:
  friend struct detail::Access;
  explicit WebSocket(detail::Stream& stream) noexcept : Reader(stream), Writer(stream) {}
};

/// The settings of the WebSockets that a server accepts.
struct WebSocketOptions {
  /// The subprotocols that it speaks, the best first. A client that offers none of them gets none.
  std::vector<std::string> protocols = {};
  /// The origins whose pages may connect besides the server's own, such as `https://example.com`, or `*` for
  /// all (403). A client that is not a browser names no origin, and is let in.
  std::vector<std::string> origins = {};

  /// The bytes of a message that it receives (1009).
  std::size_t max_message = 16UZ * 1024 * 1024;
  /// How often it pings. A peer that shows no sign of life for two whole intervals fails with
  /// `Errc::timeout`. With none, it does neither.
  std::optional<Duration> ping_interval = std::chrono::seconds(20);
  /// How long a peer that has been sent everything may take to finish the close handshake.
  Duration close_timeout = std::chrono::seconds(5);
  net::QueueLimits queue = {};
};

/// Answers `request` with the WebSocket handshake and any headers that have been set, and gives a socket that
/// belongs to the server's context. A request that is no valid handshake, or comes from a page that may not
/// connect, gets a 4xx, and this fails with `Errc::closed` and the cause. Any thread.
[[nodiscard]] Future<WebSocket> accept_websocket(const Request& request,
                                                 const WebSocketOptions& options = {});

}  // namespace http

namespace detail {

/// An HTTP handler that accepts WebSockets.
class WebSocketEndpoint {
 public:
  using Handler = Callback<Future<>(const http::WebSocket&, const http::Request&)>;

  WebSocketEndpoint(Handler handler, http::WebSocketOptions options);
  void operator()(const http::Request& request) const;

 private:
  Handler handler_;
  http::WebSocketOptions options_;
};

}  // namespace detail

namespace http {

/// A handler for a server or a route, which accepts each request as `accept_websocket` does and then calls
/// `handler(socket)` or `handler(socket, request)`. That may be a coroutine. If it fails, the peer gets
/// `internal_error`, and the failure goes to the context's exception handler unless it was the socket's own.
/// Throws if the options cannot work. Any thread.
template <class F>
[[nodiscard]] detail::WebSocketEndpoint websocket(F handler, WebSocketOptions options = {}) {
  auto call = [handler = std::move(handler)](const WebSocket& socket,
                                             [[maybe_unused]] const Request& request) mutable -> Future<> {
    if constexpr (std::is_invocable_v<F&, const WebSocket&>) {
      return detail::call_for_future<detail::ValueOf<F, const WebSocket&>>(handler, socket);
    } else {
      static_assert(std::is_invocable_v<F&, const WebSocket&, const Request&>,
                    "the handler takes a gyre::http::WebSocket, and may take a gyre::http::Request after it");
      using Value = detail::ValueOf<F, const WebSocket&, const Request&>;
      return detail::call_for_future<Value>(handler, socket, request);
    }
  };
  return {std::move(call), std::move(options)};
}

/// The settings of a WebSocket to a server.
struct WebSocketClientOptions {
  /// The subprotocols that it offers, the best first. The server may pick none.
  std::vector<std::string> protocols = {};
  /// More for the handshake's request, such as `Authorization` or `Origin`.
  Headers headers = {};
  /// The path of a Unix socket to connect to. The URL's host is then only a name.
  std::string path = {};
  /// For wss.
  net::ClientTls tls = {};
  net::SocketOptions socket = {};
  /// The limit for resolving, connecting and both handshakes together.
  Duration timeout = std::chrono::seconds(30);

  /// As in `WebSocketOptions`.
  std::size_t max_message = 16UZ * 1024 * 1024;
  std::optional<Duration> ping_interval = std::chrono::seconds(20);
  Duration close_timeout = std::chrono::seconds(5);
  net::QueueLimits queue = {};
};

/// Connects to a `ws://` or `wss://` URL, and gives a socket that belongs to `context`. A failure names the
/// URL. An answer other than 101, a redirect too, is `Errc::refused` with the status as the error's `reason`.
/// Any thread.
[[nodiscard]] Future<WebSocket> connect_websocket(const Context& context, std::string url,
                                                  WebSocketClientOptions options = {});

}  // namespace http
}  // namespace gyre
