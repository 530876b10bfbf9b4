// The public face of a WebSocket.

#include <http/websocket/connection.hpp>
#include <net/stream_read.hpp>
#include <runtime/text.hpp>

#include <fmt/format.h>

namespace gyre::http {

using detail::Content;
using detail::Ref;
using detail::websocket::connection_of;
using detail::websocket::FrameConnection;
Future<std::optional<WebSocketMessage>> WebSocket::receive() const {
  return detail::StreamRead<WebSocketMessage, detail::keep_message>::start(connection_of(*this), "receive()");
}

Future<> WebSocket::send_text(std::string_view text) const {
  FrameConnection& connection = connection_of(*this);
  if (detail::is_utf8(text)) [[likely]]
    return connection.write(text, Content::text);
  const Error error(Errc::invalid_argument,
                    fmt::format("send_text to {}: the text is not UTF-8", connection.describe()));
  return detail::failed_future<void>(connection.context(), error);
}

Future<> WebSocket::send(const WebSocketMessage& message) const {
  return connection_of(*this).write(message.view(), message.is_text() ? Content::text : Content::binary);
}

Future<> WebSocket::ping() const {
  FrameConnection& connection = connection_of(*this);
  if (connection.context().is_current()) return connection.ping();
  return context().spawn([held = Ref(&connection)] { return held->ping(); });
}

Future<> WebSocket::close(int code, std::string_view reason) const {
  if (!detail::websocket::is_sendable(code)) {
    throw Error(Errc::invalid_argument, fmt::format("a WebSocket cannot be closed with the code {}", code));
  }
  if (reason.size() > detail::websocket::longest_close_reason || !detail::is_utf8(reason)) {
    throw Error(Errc::invalid_argument,
                "the reason for closing a WebSocket must be UTF-8 of at most 123 bytes");
  }
  FrameConnection& connection = connection_of(*this);
  CloseStatus status{.code = code, .reason = std::string(reason)};
  if (connection.context().is_current()) {
    connection.prepare_to_close(std::move(status));
  } else {
    connection.context().submit([held = Ref(&connection), status] { held->prepare_to_close(status); });
  }
  connection.stop_writes();
  return connection.wait_for(detail::Stream::Event::both_ends);
}

Future<CloseStatus> WebSocket::closed() const {
  FrameConnection& connection = connection_of(*this);
  return connection.wait_for(detail::Stream::Event::both_ends)
      .on_complete([held = Ref(&connection)](const Result<>& outcome) -> Result<CloseStatus> {
        if (!outcome && outcome.error().code() == Errc::cancelled) return outcome.error();
        if (held->status()) return *held->status();
        return CloseStatus{.code = CloseStatus::abnormal,
                           .reason = outcome ? "no close frame came from the peer" : outcome.error().what()};
      });
}

Future<> WebSocket::shutdown_requested() const {
  return connection_of(*this).wait_for(detail::Stream::Event::shutdown);
}

std::string_view WebSocket::protocol() const { return connection_of(*this).protocol(); }

const net::SocketAddress& WebSocket::remote_address() const { return connection_of(*this).peer(); }

}  // namespace gyre::http
