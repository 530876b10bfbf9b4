// The public face of a client, and of what it sends and gets.

#include <gyre/http/client.hpp>

#include <gyre/json.hpp>
#include <http/client/call.hpp>
#include <http/fields.hpp>

#include <fmt/format.h>

namespace gyre::http {
namespace {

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

Future<ClientResponse> start(const std::shared_ptr<detail::ConnectionPool>& pool, ClientRequest&& request,
                             Call::Mode mode) {
  const Duration timeout = request.timeout.value_or(pool->options().timeout);
  auto prepared = detail::PreparedRequest::of(std::move(request));
  if (!prepared) return prepared.error();
  return detail::Futures::launch<Call>(pool, std::move(prepared).value(), mode, timeout);
}

/// Gives a call's answer as a stream. Unlike `then`, it puts no task between the call and its caller.
class StreamedCall final : public detail::OperationOf<StreamedResponse> {
 public:
  explicit StreamedCall(Future<ClientResponse>&& call) noexcept
      : OperationOf(detail::Futures::context_after(call)), call_(std::move(call)) {}

 private:
  void begin(Start /*start*/) noexcept override {
    if (!await(detail::Futures::operation(call_))) wake();
  }

  /// The answer must still be taken, or its stream would hold the connection.
  void refuse() noexcept override {
    leave_home();
    begin(Start::in_call);
  }

  void resume() noexcept override {
    store(take_answer());
    finish(Resume::now);
  }

  Result<StreamedResponse> take_answer() {
    auto* call = static_cast<Call*>(detail::Futures::operation(call_));  // null if the request was not valid
    const detail::Ref<detail::IncomingBody> body =
        call != nullptr ? call->take_stream() : detail::Ref<detail::IncomingBody>();
    Result<ClientResponse> head = detail::Futures::take(call_);
    if (!head) return head.error();
    return detail::Access::make<StreamedResponse>(std::move(head).value(), body->reader());
  }

  Future<ClientResponse> call_;
};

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
  return start(pool(), std::move(request), Call::Mode::buffered);
}

Future<StreamedResponse> Client::stream(ClientRequest request) const {
  return detail::Futures::launch<StreamedCall>(start(pool(), std::move(request), Call::Mode::streamed));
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
    : write_([source = std::move(source)](const net::Writer& writer) -> Future<> {
        // A second try would send what is left of the source, if anything, for the whole.
        if (!detail::stream_of(source).claim_as_body()) {
          return Error(Errc::invalid_argument, "the request's body is a stream that has been sent already");
        }
        return net::pipe(source, writer, {.end = false});  // trailers may follow
      }) {}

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
