// The public face of a request.

#include <http/decoding.hpp>
#include <http/failure.hpp>
#include <http/fields.hpp>
#include <http/server_connection.hpp>

#include <fmt/format.h>

namespace gyre::http {
namespace {

using detail::BodyType;
using detail::Exchange;
using detail::exchange_of;

/// Bad input is noted with the request, since a chain of callbacks that fails on it only drops the request.
template <class T>
Result<T> noted(Exchange& exchange, Result<T> decoded) {
  if (!decoded) exchange.notes().set_refusal(decoded.error());
  return decoded;
}

Result<> check_body(const Request& request, const char* call, BodyType expected) {
  Exchange& exchange = exchange_of(request);
  if (!exchange.check_caller(call)) return detail::closed_error();
  return noted(exchange, detail::check_body_type(exchange.field_lines(), expected));
}

/// Gives `decode(exchange, bytes)` of the whole body.
template <class T, class F>
Future<T> read_body_as(const Request& request, F decode) {
  Future<std::string_view> body = exchange_of(request).buffered_body();
  // The request is kept, or one whose handler only waits for this would count as dropped.
  if (!body.is_ready())
    return body.then(
        [request, decode](std::string_view bytes) { return decode(exchange_of(request), bytes); });
  const Result<std::string_view> bytes = detail::Futures::take(body);
  if (!bytes) return bytes.error();
  return decode(exchange_of(request), bytes.value());
}

}  // namespace

std::string_view Request::method() const { return exchange_of(*this).method(); }

std::string_view Request::target() const { return exchange_of(*this).target(); }

std::string_view Request::path() const {
  Exchange& exchange = exchange_of(*this);
  if (const std::string_view plain = detail::plain_path(exchange.target()); !plain.empty()) return plain;
  return exchange.notes().path([&] {
    return noted(exchange, detail::decode_path(detail::split_target(exchange.target()).path)).value();
  });
}

std::string_view Request::param(std::string_view name) const {
  const std::string_view whole = path();
  if (const std::optional<std::string_view> part = exchange_of(*this).patterns().find(name, whole))
    return *part;
  if (name == "*") return whole.substr(1);
  throw Error(Errc::invalid_argument, fmt::format("the request's route has no parameter {:?}", name));
}

const Parameters& Request::query() const {
  Exchange& exchange = exchange_of(*this);
  return exchange.notes().query([&] {
    const std::string_view text = detail::split_target(exchange.target()).query;
    return noted(exchange, detail::decode_parameters(text, exchange.max_parameters(), "the query")).value();
  });
}

void Request::refuse_integer(std::string_view name, std::int64_t min, std::uint64_t max) const {
  const Error error = detail::bad_input(fmt::format("{:?} must be an integer from {} to {}", name, min, max));
  exchange_of(*this).notes().set_refusal(error);
  error.raise();
}

const Parameters& Request::cookies() const {
  Exchange& exchange = exchange_of(*this);
  return exchange.notes().cookies([&] { return detail::decode_cookies(exchange.field_lines()); });
}

void Request::put_erased(std::string_view key, std::shared_ptr<const void> value,
                         const std::type_info& type) const {
  exchange_of(*this).notes().put(key, std::move(value), type);
}

std::shared_ptr<const void> Request::get_erased(std::string_view key, const std::type_info& type) const {
  return exchange_of(*this).notes().get(key, type);
}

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
  if (!exchange_of(*this).check_caller("Request::body()")) return detail::closed_error();
  return read_body_as<std::string>(
      *this, [](Exchange& /*exchange*/, std::string_view bytes) { return std::string(bytes); });
}

Future<Json> Request::json() const {
  if (const Result<> ready = check_body(*this, "Request::json()", BodyType::json); !ready)
    return ready.error();
  return read_body_as<Json>(*this, [](Exchange& exchange, std::string_view bytes) {
    exchange.notes().note_json_given();
    return noted(exchange, detail::decode_json(bytes));
  });
}

Future<Parameters> Request::form() const {
  if (const Result<> ready = check_body(*this, "Request::form()", BodyType::form); !ready)
    return ready.error();
  return read_body_as<Parameters>(*this, [](Exchange& exchange, std::string_view bytes) {
    return noted(exchange, detail::decode_parameters(bytes, exchange.max_parameters(), "the form"));
  });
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
