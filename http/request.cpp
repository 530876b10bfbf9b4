// The public face of a request.

#include <http/fields.hpp>
#include <http/server_connection.hpp>

namespace gyre::http {

using detail::Exchange;
using detail::exchange_of;

std::string_view Request::method() const { return exchange_of(*this).method(); }

std::string_view Request::target() const { return exchange_of(*this).target(); }

std::string_view Request::version() const { return exchange_of(*this).version(); }

const net::SocketAddress& Request::remote_address() const { return exchange_of(*this).peer(); }

std::optional<std::string_view> Request::header(std::string_view name) const {
  return detail::find_field(exchange_of(*this).field_lines(), name);
}

std::vector<Header> Request::headers() const {
  return detail::split_fields(exchange_of(*this).field_lines());
}

std::optional<net::TlsInfo> Request::tls() const {
  const Exchange& exchange = exchange_of(*this);
  if (!exchange.check_caller("Request::tls()") || exchange.connection() == nullptr) return std::nullopt;
  const detail::TlsSession* session = exchange.connection()->tls();
  return session != nullptr ? std::optional(session->info()) : std::nullopt;
}

Future<std::string> Request::body() const {
  Exchange& exchange = exchange_of(*this);
  if (!exchange.check_caller("Request::body()")) return detail::closed_error();
  Future<std::string_view> body = exchange.buffered_body();
  // The request is kept, or one whose handler only waits for this would count as dropped.
  if (!body.is_ready())
    return body.then([kept = *this](std::string_view bytes) { return std::string(bytes); });
  const Result<std::string_view> bytes = detail::Futures::take(body);
  if (!bytes) return bytes.error();
  return std::string(bytes.value());
}

net::Reader Request::body_stream() const {
  Exchange& exchange = exchange_of(*this);
  if (exchange.check_caller("Request::body_stream()")) return exchange.body_stream().reader();
  // The context has ended, and so any stream of it is inert.
  return detail::Ref<detail::IncomingBody>::adopt(
             new detail::IncomingBody(exchange.context(), "the request's body"))
      ->reader();
}

std::vector<Header> Request::trailers() const {
  const Exchange& exchange = exchange_of(*this);
  if (!exchange.check_caller("Request::trailers()")) return {};
  return detail::split_fields(exchange.trailer_lines());
}

Future<> Request::client_finished() const {
  Exchange& exchange = exchange_of(*this);
  if (!exchange.check_caller("Request::client_finished()")) return detail::closed_error();
  if (exchange.connection() != nullptr) return exchange.connection()->client_finished();
  return exchange.done().on_complete([](const Result<Sent>& sent) {
    return sent ? Error(Errc::closed, "the response has ended") : Result<>();
  });
}

}  // namespace gyre::http
