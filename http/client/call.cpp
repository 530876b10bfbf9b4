#include <http/client/call.hpp>

#include <http/buffered_body.hpp>
#include <http/client/client_connection.hpp>
#include <http/fields.hpp>

#include <fmt/format.h>

namespace gyre::detail {
namespace {

bool is_redirect(int status) noexcept {
  return (status >= 301 && status <= 303) || status == 307 || status == 308;
}

/// What is still true of a body once it has been inflated.
std::string without_coding_and_length(std::string_view lines) {
  std::string kept;
  while (!lines.empty()) {
    const std::string_view line = take_line(lines);
    if (!is_field(line, "content-encoding") && !is_field(line, "content-length")) kept += line;
  }
  return kept;
}

}  // namespace

Call::Call(std::shared_ptr<ConnectionPool> pool, std::unique_ptr<PreparedRequest> request, Mode mode,
           Duration timeout) noexcept
    : OperationOf(&pool->context()),
      pool_(std::move(pool)),
      request_(std::move(request)),
      timeout_(timeout),
      mode_(mode) {}

// Getting a connection.

void Call::begin(Start /*start*/) noexcept {
  due_ = after(home()->now(), timeout_);
  pool_->admit(*this);
}

void Call::wait(ConnectionPool::Origin& origin) noexcept {
  stage_ = Stage::waiting;
  origin_ = &origin;
  arm(*home(), due_);
}

void Call::connect(ConnectionPool::Origin& origin) noexcept {
  stage_ = Stage::connecting;
  origin_ = &origin;
  arm(*home(), due_);
  // Even a failure that is ready takes a task, or a queue of waiters would fail in one deep recursion.
  if (!await(Futures::operation(transport_.emplace(pool_->connect(*this))))) wake();
}

void Call::resume() noexcept {
  if (stage_ == Stage::redirected) return stopped_with_ ? end_with(*stopped_with_) : pool_->admit(*this);

  Listed<Call>::unlist();
  Result<Transport> transport = Futures::take(*transport_);
  if (transport && !stopped_with_) {
    return send_on(ClientConnection::make(*pool_, *origin_, std::move(transport).value()));
  }
  pool_->free_place(*origin_);
  end_with(stopped_with_ ? *stopped_with_ : request_->named(transport.error()));
}

void Call::send_on(ClientConnection& connection) noexcept {
  disarm();
  stage_ = Stage::exchanging;
  connection_ = &connection;
  connection.start(*this);
}

// The response.

Result<Call::Recipient> Call::take_head(const ResponseParser::Head& head, std::string_view field_lines,
                                        bool is_gzip) {
  if (is_redirect(head.status)) [[unlikely]] {
    const Result<bool> is_followed = follow_redirect(head.status, field_lines);
    if (!is_followed) return is_followed.error();
    if (is_followed.value()) return Recipient::nobody;
  }
  response_.status_ = head.status;
  response_.field_lines_ = is_gzip ? without_coding_and_length(field_lines) : std::string(field_lines);
  response_.url_ = request_->take_url_text();
  if (mode_ == Mode::streamed) {
    stream_ = Ref<IncomingBody>::adopt(new IncomingBody(*home(), "the response's body"));
    return Recipient::stream;
  }
  if (request_->is_head()) return Recipient::call;
  if (head.framing.length > pool_->options().max_body && !is_gzip) return body_too_large();
  if (!is_gzip) claimed_length_ = head.framing.length;
  return Recipient::call;
}

/// False if the redirect is the answer.
Result<bool> Call::follow_redirect(int status, std::string_view field_lines) {
  const http::ClientOptions& options = pool_->options();
  const std::optional<std::string_view> location = find_field(field_lines, "location");
  if (!location || options.max_redirects == 0) return false;
  Result<Url> next = request_->url().resolve(*location);
  if (!next) return Error(Errc::malformed, fmt::format("it redirects to a {}", next.error().what()));
  const bool leaves_tls = request_->url().is_secure && !next.value().is_secure;
  const bool is_for_one_origin =
      !options.path.empty() || !options.tls.certificate.empty() || !options.tls.server_name.empty();
  if (leaves_tls || (is_for_one_origin && !next.value().has_origin_of(request_->url()))) return false;
  if (redirects_++ == options.max_redirects) {
    return Error(Errc::limit_exceeded,
                 fmt::format("there are more than {} redirects", options.max_redirects));
  }
  if (!request_->redirect(status, std::move(next).value())) return false;
  stage_ = Stage::redirected;
  wake();  // by then, the connection is free to be used again
  return true;
}

Result<> Call::take_piece(const BodyReader::Progress& piece) {
  if (piece.data.size() > pool_->options().max_body - response_.body_.size()) return body_too_large();
  append_to_body(response_.body_, piece.data, claimed_length_);
  if (!piece.trailers.empty()) response_.trailer_lines_ += piece.trailers;
  return {};
}

Error Call::body_too_large() const {
  return {Errc::limit_exceeded,
          fmt::format("the response's body has more than {} bytes: stream it, or raise max_body",
                      pool_->options().max_body)};
}

// Ending.

void Call::answer(Resume when) noexcept {
  store(std::move(response_));
  finish(when);
}

void Call::end_with(const Error& error) noexcept {
  disarm();
  fail(error);
}

void Call::stop(const Error& error) noexcept {
  if (stage_ == Stage::exchanging) return connection_->give_up(error);
  if (stage_ == Stage::waiting) {
    ConnectionPool::stop_waiting(*this, *origin_);
    return end_with(error);
  }
  if (!stopped_with_) stopped_with_ = error;
  if (stage_ == Stage::connecting) transport_->cancel();
}

Operation* Call::on_cancel() noexcept {
  stop(request_->named(cancelled_error()));
  return nullptr;
}

void Call::on_due() noexcept {
  stop(timeout_while(stage_ == Stage::waiting ? "waiting for a free connection" : "connecting"));
}

Error Call::timeout_while(std::string_view activity) const {
  return request_->named(
      {Errc::timeout, fmt::format("{} while {}", timeout_error(timeout_).what(), activity)});
}

}  // namespace gyre::detail
