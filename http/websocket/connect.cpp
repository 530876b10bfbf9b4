// The client's side of the opening handshake (RFC 6455, section 4.1).

#include <http/response_head.hpp>
#include <http/response_parser.hpp>
#include <http/url.hpp>
#include <http/websocket/connection.hpp>
#include <http/websocket/handshake.hpp>
#include <net/connector.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gyre {
namespace detail::websocket {
namespace {

using Options = http::WebSocketClientOptions;

constexpr std::size_t max_head = 64UZ * 1024;

bool is_the_handshakes(std::string_view name) noexcept {
  using Names = std::initializer_list<std::string_view>;
  return std::ranges::any_of(Names{"Connection", "Upgrade", "Content-Length", "Transfer-Encoding", key_field,
                                   version_field, protocol_field, extensions_field},
                             [name](std::string_view own) { return equals_ignoring_case(name, own); });
}

/// Throws if a header cannot be sent.
std::string request_for(const Url& url, std::string_view key, const Options& options) {
  std::string lines;
  for (const auto& [name, value] : options.headers) {
    check_field(name, value);
    if (is_the_handshakes(name)) {
      throw Error(Errc::invalid_argument, fmt::format("the header {} is for the handshake to set", name));
    }
    lines += fmt::format("{}: {}\r\n", name, value);
  }
  if (!find_field(lines, "Host")) lines.insert(0, fmt::format("Host: {}\r\n", url.authority));
  if (!options.protocols.empty())
    lines += fmt::format("{}: {}\r\n", protocol_field, fmt::join(options.protocols, ", "));
  return fmt::format(
      "GET {} HTTP/1.1\r\n{}Upgrade: websocket\r\nConnection: Upgrade\r\n{}: {}\r\n{}: {}\r\n\r\n",
      url.target, lines, key_field, key, version_field, version);
}

/// A connection that has sent its request, and waits for the answer. It frees itself in a task after it has
/// closed or has become a WebSocket.
class Opening final : public Connection, public Cached {
 public:
  /// Cancelling closes the connection.
  static Future<http::WebSocket> start(ConnectionGroup& group, Transport transport, std::string accept,
                                       const Options& options) {
    return (new Opening(group, std::move(transport), std::move(accept), options))->opened_.future();
  }

 private:
  Opening(ConnectionGroup& group, Transport transport, std::string accept, const Options& options)
      : Connection(group, std::move(transport)),
        opened_(group.handle(),
                [self = self_] {
                  if (*self != nullptr) (*self)->disconnect();
                }),
        accept_(std::move(accept)),
        offered_(options.protocols),
        settings_(Settings::of(options)) {}

  void on_input(const Piece& piece) noexcept override {
    if (piece.bytes.empty())
      return disconnect(Error(Errc::truncated, "the connection ended before the answer did"));
    received_.append(piece.bytes);
    while (!received_.empty()) {
      const Result<bool> is_complete = parser_.read_head(received_.view(), max_head);
      if (!is_complete) return disconnect(is_complete.error());
      if (!is_complete.value()) return;
      const ResponseParser::Head& head = parser_.head();
      if (head.status == 101 || head.status >= 200) return on_answer(head);
      received_.consume(head.size);
    }
  }

  void on_answer(const ResponseParser::Head& head) noexcept {
    if (head.status != 101) {
      const std::string status = fmt::format("{} {}", head.status, reason_phrase(head.status));
      return disconnect(
          Error(Errc::refused, fmt::format("the server answered {}", trim(status)), head.status));
    }
    const std::string_view lines = head.field_lines(received_.view());
    std::string protocol = joined_field(lines, protocol_field);
    if (const char* fault = fault_in(lines, protocol)) return disconnect(Error(Errc::malformed, fault));

    received_.consume(head.size);
    Result<Transport> transport = hand_over();
    if (!transport) return;
    Upgrade upgrade{
        .group = &group(), .transport = std::move(transport).value(), .unread = std::move(received_)};
    opened_.complete(FrameConnection::make(std::move(upgrade), Role::client, settings_, std::move(protocol)));
  }

  /// Null if there is none.
  [[nodiscard]] const char* fault_in(std::string_view lines, const std::string& protocol) const {
    if (!upgrades_to_websocket(lines)) return "the server did not switch to WebSocket";
    if (joined_field(lines, accept_field) != accept_) return "the server's Sec-WebSocket-Accept is wrong";
    if (!joined_field(lines, extensions_field).empty())
      return "the server chose an extension that was not offered";
    if (protocol.empty() || std::ranges::contains(offered_, protocol)) return nullptr;
    return "the server chose a subprotocol that was not offered";
  }

  void on_closed(const Result<>& outcome) noexcept override {
    *self_ = nullptr;
    if (!outcome) opened_.fail(outcome.error());
    context().post([this] { delete this; });
  }

  void drain() noexcept override { disconnect(closed_error()); }
  void on_output_moved() noexcept override {}
  void on_deadline() noexcept override {}

  std::shared_ptr<Opening*> self_ = std::make_shared<Opening*>(this);  ///< Null once it has closed.
  Promise<http::WebSocket> opened_;
  std::string accept_;
  std::vector<std::string> offered_;
  Settings settings_;
  ResponseParser parser_;
  ByteQueue received_;
};

Future<http::WebSocket> open(Context context, const Url& url, const Options& options) {
  check_options(Settings::of(options), options.protocols);
  const std::string key = random_key();
  const std::string request = request_for(url, key, options);
  std::string accept = accept_value(key);
  net::ConnectOptions target{.port = url.port,
                             .host = url.host,
                             .path = options.path,
                             .tls = url.is_secure ? std::optional(options.tls) : std::nullopt,
                             .socket = options.socket,
                             .timeout = std::chrono::nanoseconds::max()};
  Transport transport = co_await open_transport(context, std::move(target));
  transport.unsent.append(request);
  ConnectionGroup* group = ConnectionGroup::for_one(context);
  if (group == nullptr) co_return closed_error();
  co_return co_await Opening::start(*group, std::move(transport), std::move(accept), options);
}

Future<http::WebSocket> connect(Context context, std::string url_text, Options options) {
  const Result<Url> url = Url::parse(url_text, Url::Family::websocket);
  if (!url) co_return url.error();
  Result<http::WebSocket> opened =
      co_await open(context, url.value(), options).timeout(options.timeout).result();
  if (opened) co_return std::move(opened);
  const Error& cause = opened.error();
  co_return Error(cause.code(), fmt::format("open {}: {}", url.value().without_query(), cause.what()),
                  cause.reason());
}

}  // namespace
}  // namespace detail::websocket

Future<http::WebSocket> http::connect_websocket(const Context& context, std::string url,
                                                WebSocketClientOptions options) {
  return context.spawn([context, url = std::move(url), options = std::move(options)]() mutable {
    return detail::websocket::connect(context, std::move(url), std::move(options));
  });
}

}  // namespace gyre
