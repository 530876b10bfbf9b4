// The public face of a client, and of what it sends and gets.

#include <gyre/http/client.hpp>

#include <gyre/json.hpp>
#include <http/client/call.hpp>
#include <http/fields.hpp>

#include <fmt/format.h>

namespace gyre::http {
namespace {

using detail::Answer;
using detail::Call;

ClientOptions checked(ClientOptions options) {
  if (options.max_connections == 0) {
    throw Error(Errc::invalid_argument, "a client's max_connections must be above zero");
  }
  detail::check_field("User-Agent", options.user_agent);
  detail::check(options.socket).value();
  detail::check(options.queue).value();
  return options;
}

Future<Answer> start(const std::shared_ptr<detail::ConnectionPool>& pool, ClientRequest&& request,
                     Call::Mode mode) {
  const Duration timeout = request.timeout.value_or(pool->options().timeout);
  Result<detail::PreparedRequest> prepared = detail::PreparedRequest::of(std::move(request));
  if (!prepared) return prepared.error();
  return detail::Futures::launch<Call>(pool, std::move(prepared).value(), mode, timeout);
}

}  // namespace

Client::Client(const Context& context, ClientOptions options)
    : pool_(detail::ConnectionPool::make(context, checked(std::move(options)))) {}

const std::shared_ptr<detail::ConnectionPool>& Client::pool() const {
  if (!pool_) detail::throw_moved_from("Client");
  return pool_;
}

Future<ClientResponse> Client::get(std::string url, Headers headers) const {
  return send({.url = std::move(url), .headers = std::move(headers)});
}

Future<ClientResponse> Client::post(std::string url, RequestBody body, Headers headers) const {
  return send(
      {.method = "POST", .url = std::move(url), .headers = std::move(headers), .body = std::move(body)});
}

Future<ClientResponse> Client::send(ClientRequest request) const {
  return start(pool(), std::move(request), Call::Mode::buffered).then([](Answer&& answer) {
    return std::move(answer.response);
  });
}

Future<StreamedResponse> Client::stream(ClientRequest request) const {
  return start(pool(), std::move(request), Call::Mode::streamed).then([](Answer&& answer) {
    return detail::Access::make<StreamedResponse>(std::move(answer.response), answer.stream->reader());
  });
}

Future<> Client::close() const {
  if (pool()->handle().has_ended()) return {};
  return pool_->handle().spawn([pool = pool_] {
    pool->ensure_open();  // so that no later call opens it
    return pool->close();
  });
}

RequestBody::RequestBody(const Json& json) : bytes_(json.dump()), is_json_(true) {}

RequestBody::RequestBody(net::Reader source)
    : write_([source = std::move(source)](const net::Writer& writer) { return net::pipe(source, writer); }) {}

std::optional<std::string_view> ReceivedHead::header(std::string_view name) const {
  return detail::find_field(field_lines_, name);
}

std::vector<Header> ReceivedHead::headers() const { return detail::split_fields(field_lines_); }

Json ClientResponse::json() const {
  try {
    return Json::parse(body_);
  } catch (const Error& error) {
    throw Error(Errc::malformed, fmt::format("{} answered {} with a body that is not JSON: {}",
                                             url().substr(0, url().find('?')), status(), error.what()));
  }
}

std::vector<Header> ClientResponse::trailers() const { return detail::split_fields(trailer_lines_); }

std::vector<Header> StreamedResponse::trailers() const {
  const auto& body = static_cast<const detail::IncomingBody&>(detail::stream_of(body_));
  if (!body.check_caller("StreamedResponse::trailers()")) return {};
  return detail::split_fields(body.trailers());
}

}  // namespace gyre::http
