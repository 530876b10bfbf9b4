// The server's side of the opening handshake (RFC 6455, section 4.2).

#include <http/origin.hpp>
#include <http/server_connection.hpp>
#include <http/websocket/connection.hpp>
#include <http/websocket/handshake.hpp>
#include <runtime/context/context_state.hpp>

#include <fmt/format.h>

namespace gyre {
namespace detail::websocket {
namespace {

void check_server_options(const http::WebSocketOptions& options) {
  check_options(Settings::of(options), options.protocols);
  for (const std::string& origin : options.origins) {
    if (origin == "*" || Origin::parse(origin)) continue;
    throw Error(Errc::invalid_argument,
                fmt::format("{:?} is neither * nor an origin, such as https://example.com", origin));
  }
}

bool may_connect(const Exchange& exchange, const std::vector<std::string>& allowed) {
  const std::string_view lines = exchange.field_lines();
  if (!find_field(lines, "Origin")) return true;
  const std::string named = joined_field(lines, "Origin");
  const std::optional<Origin> page = Origin::parse(named);
  const std::string_view host = find_field(lines, "Host").value_or("");
  // A plain server may stand behind a proxy that ends TLS, so its own pages can have either scheme.
  const bool is_plain = !came_over_tls(exchange);
  if (page == Origin("https", host) || (is_plain && page == Origin("http", host))) return true;
  return std::ranges::any_of(allowed, [&](std::string_view other) {
    return other == "*" || (page && page == Origin::parse(other));
  });
}

struct Refusal {
  int status;
  std::string_view why;
};

std::optional<Refusal> refusal_of(const Exchange& exchange, const http::WebSocketOptions& options) {
  const std::string_view lines = exchange.field_lines();
  if (!upgrades_to_websocket(lines)) return Refusal{426, "this resource is a WebSocket"};
  if (exchange.method() != "GET") return Refusal{405, "a WebSocket handshake is a GET"};
  if (exchange.version() != "HTTP/1.1") return Refusal{400, "a WebSocket handshake needs HTTP/1.1"};
  if (exchange.has_body()) return Refusal{400, "a WebSocket handshake has no body"};
  if (joined_field(lines, version_field) != version) return Refusal{426, "Sec-WebSocket-Version must be 13"};
  if (!is_key(joined_field(lines, key_field))) {
    return Refusal{400, "Sec-WebSocket-Key must be 16 bytes in base64"};
  }
  if (!may_connect(exchange, options.origins)) return Refusal{403, "a page from this origin may not connect"};
  return std::nullopt;
}

Error refuse(Exchange& exchange, const Refusal& refusal) {
  ResponseHead& head = exchange.response_head();
  head.set_status(refusal.status);
  head.set_field("Content-Type", "text/plain", true);
  if (refusal.status == 405) head.set_field("Allow", "GET", true);
  if (refusal.status == 426) {
    head.set_field("Upgrade", "websocket", true);
    head.set_field("Connection", "Upgrade", false);
    head.set_field(version_field, version, true);
  }
  exchange.end(refusal.why);
  return {Errc::closed, fmt::format("the WebSocket from {} was refused with {}: {}",
                                    exchange.peer().to_string(), refusal.status, refusal.why)};
}

/// Empty if there is none. Unlike most tokens, these differ by case.
std::string choose_protocol(std::string_view lines, const std::vector<std::string>& spoken) {
  const std::string offered = joined_field(lines, protocol_field);
  for (const std::string& name : spoken) {
    for (std::string_view rest = offered; !rest.empty();) {
      if (trim(take_until(rest, ',')) == name) return name;
    }
  }
  return {};
}

/// On the exchange's context, with options that have been checked.
Result<http::WebSocket> accept(Exchange& exchange, const http::WebSocketOptions& options) {
  if (exchange.connection() == nullptr || exchange.streamed_response() != nullptr) {
    return Error(Errc::closed, "accept a WebSocket: the request has been answered, or its client has gone");
  }
  if (const std::optional<Refusal> refusal = refusal_of(exchange, options)) return refuse(exchange, *refusal);

  std::string protocol = choose_protocol(exchange.field_lines(), options.protocols);
  ResponseHead& head = exchange.response_head();
  head.set_field("Upgrade", "websocket", true);
  head.set_field(accept_field, accept_value(joined_field(exchange.field_lines(), key_field)), true);
  if (!protocol.empty()) head.set_field(protocol_field, protocol, true);
  BufferShare share = exchange.connection()->server().new_share();
  Result<Upgrade> upgrade = exchange.switch_protocols();
  if (!upgrade) return upgrade.error();
  return FrameConnection::make(std::move(upgrade).value(), Role::server, Settings::of(options),
                               std::move(protocol), std::move(share));
}

Future<> serve(WebSocketEndpoint::Handler handler, http::WebSocket socket, http::Request request) {
  const Result<> served = co_await handler(socket, request).result();
  if (!served) connection_of(socket).on_handler_failed(served.error());
}

}  // namespace
}  // namespace detail::websocket

detail::WebSocketEndpoint::WebSocketEndpoint(Handler handler, http::WebSocketOptions options)
    : handler_(std::move(handler)), options_(std::move(options)) {
  websocket::check_server_options(options_);
}

void detail::WebSocketEndpoint::operator()(const http::Request& request) const {
  Exchange& exchange = exchange_of(request);
  if (!exchange.check_caller("a handler made by websocket()")) return;
  Result<http::WebSocket> socket = websocket::accept(exchange, options_);
  if (socket) websocket::serve(handler_, std::move(socket).value(), request);
}

Future<http::WebSocket> http::accept_websocket(const Request& request, const WebSocketOptions& options) {
  auto accept = [request, options] {
    detail::websocket::check_server_options(options);
    return detail::websocket::accept(detail::exchange_of(request), options);
  };
  detail::ContextCore& context = detail::exchange_of(request).context();
  if (context.is_current()) return detail::call_for_future<WebSocket>(accept);
  return detail::ContextState::of(context).handle().spawn(std::move(accept));
}

}  // namespace gyre
