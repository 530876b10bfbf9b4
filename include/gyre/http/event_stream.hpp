#pragma once

#include <gyre/net/stream.hpp>

#include <memory>
#include <optional>
#include <string_view>

namespace gyre::http {

/// A server-sent event.
struct Event {
  /// Any text. The client gets each of its line ends as LF.
  std::string_view data = {};
  /// What a page listens for. Without one it is `message`.
  std::string_view name = {};
  /// A client that reconnects sends the last one as `Last-Event-ID`.
  std::optional<std::string_view> id = std::nullopt;
  /// How long a client waits before it reconnects.
  std::optional<std::chrono::milliseconds> retry = std::nullopt;
};

/// The settings of `Response::events`.
struct EventStreamOptions {
  /// How often a comment is sent, which keeps proxies from closing the stream and finds a client that has
  /// gone.
  Duration keep_alive = std::chrono::seconds(15);
};

/// A handle to a response that is a stream of server-sent events. Any thread may call any member.
/// The stream ends when its server begins to close, or its last handle is dropped.
class EventStream {
 public:
  /// Queues an event, as `net::Writer::write` does. Once the stream has ended it fails with `Errc::closed`.
  /// Throws if the name or id holds a line end or NUL, or `retry` is negative.
  Future<> send(const Event& event) const;

  /// Short for `send({.data = data})`.
  Future<> send(std::string_view data) const { return send(Event{.data = data}); }

  /// Ends it behind the events so far. A browser then reconnects.
  void end() const;

  /// Ready once it has ended for any reason, such as that the client has gone.
  [[nodiscard]] Future<> ended() const;

 private:
  friend class Response;
  class Owner;

  explicit EventStream(net::Writer body);
  [[nodiscard]] const net::Writer& body() const;

  std::shared_ptr<const Owner> owner_;
};

}  // namespace gyre::http
