#include <http/exchange.hpp>

#include <http/fields.hpp>
#include <http/server_connection.hpp>

#include <fmt/format.h>

#include <cstring>

namespace gyre {
namespace detail {

Exchange* Exchange::make(ServerConnection& connection, const RequestHead& head, std::string_view text) {
  auto* block = static_cast<char*>(allocate_block(sizeof(Exchange) + head.size));
  std::memcpy(block + sizeof(Exchange), text.data(), head.size);
  return ::new (block) Exchange(connection, head);
}

inline Exchange::Exchange(ServerConnection& connection, const RequestHead& head) noexcept
    : context_(&connection.context()),
      connection_(&connection),
      peer_(connection.peer()),
      size_(head.size),
      method_size_(head.method_size),
      line_size_(head.line_size),
      has_body_(head.has_body) {}

void Exchange::on_last_handle_dropped() noexcept {
  if (context().is_current()) [[likely]]
    return destroy();
  destroy_on_context();
}

[[gnu::noinline]] void Exchange::destroy_on_context() noexcept {
  // If the post fails, the context has ended, and has closed the connection.
  if (!context().post([this] { destroy(); })) destroy();
}

void Exchange::destroy() noexcept {
  end_with_server_error();
  const std::size_t size = sizeof(Exchange) + size_;
  this->~Exchange();
  deallocate_block(this, size);
}

std::string_view Exchange::target() const noexcept {
  const std::size_t start = method_size_ + 1;
  return text().substr(start, line_size_ - start - std::string_view(" HTTP/1.1\r\n").size());
}

std::string_view Exchange::field_lines() const noexcept {
  return text().substr(line_size_, size_ - line_size_ - crlf.size());
}

void Exchange::end(std::string_view body) {
  if (connection_ != nullptr) connection_->respond(response_head_, body);
}

void Exchange::end_with_server_error() noexcept {
  if (connection_ != nullptr) connection_->respond_with_status(500);
}

Future<std::string> Exchange::take_body() {
  if (!has_body_) return std::string();
  const auto asked_twice = [] {
    return Error(Errc::invalid_argument, "the request's body has been asked for already");
  };
  if (!body_) {
    if (connection_ == nullptr)
      return Error(Errc::closed, "the request was answered or closed before its body was read");
    body_ = std::make_unique<Body>();
    connection_->collect_body();
  }
  auto take = [self = Ref(this), asked_twice]() -> Result<std::string> {
    if (!*self->body_->outcome) return self->body_->outcome->error();
    if (std::exchange(self->body_->is_taken, true)) return asked_twice();
    return std::move(self->body_->bytes);
  };
  if (body_->outcome) return take();
  if (body_->waiter) body_->waiter->fail(asked_twice());  // no effect if that wait was cancelled
  return body_->waiter.emplace(Access::make<Promise<>>(&context(), Callback<void()>()))
      .future()
      .then(std::move(take));
}

void Exchange::finish_body(const Result<>& outcome) noexcept {
  body_->outcome = outcome;
  if (!outcome) std::string().swap(body_->bytes);  // assigning would keep the memory
  if (body_->waiter) std::exchange(body_->waiter, std::nullopt)->complete();
}

void fail_request(const http::Request& request, const Error& error) noexcept {
  Exchange& exchange = *Access::state(request.response());
  exchange.end_with_server_error();
  report(&exchange.context(), error);
}

}  // namespace detail

namespace http {
namespace {

using detail::Exchange;

/// Apart from `on_context`, so that the usual case there needs no stack frame.
template <class F, class... Texts>
[[gnu::noinline]] void carry_over(Exchange& exchange, F change, Texts... texts) {
  exchange.context().submit(
      [held = detail::Ref(&exchange), change, ... copies = std::string(texts)] { change(*held, copies...); });
}

/// Calls `change(exchange, texts...)` on the exchange's context: now, or in a task that has copies of the
/// texts.
template <class F, class... Texts>
void on_context(Exchange& exchange, F change, Texts... texts) {
  if (exchange.context().is_current()) [[likely]]
    return change(exchange, texts...);
  carry_over(exchange, change, texts...);
}

template <bool Replaces>
void set_field(Exchange& exchange, std::string_view name, std::string_view value) {
  detail::check_field(name, value);
  const auto change = [](Exchange& target, std::string_view field_name, std::string_view field_value) {
    target.response_head().set_field(field_name, field_value, Replaces);
  };
  on_context(exchange, change, name, value);
}

}  // namespace

Response::Response(const Response& other) noexcept : state_(other.state_) {
  if (state_ != nullptr) state_->retain();
}

void Response::release() noexcept { state_->release(); }

Exchange& Response::exchange() const {
  if (state_ == nullptr) [[unlikely]]
    detail::throw_moved_from("Request or Response");
  return *state_;
}

const Response& Response::status(int code) const {
  if (code < 200 || code > 599) {
    throw Error(Errc::invalid_argument,
                fmt::format("a response's status must be from 200 to 599, not {}", code));
  }
  on_context(exchange(), [code](Exchange& target) { target.response_head().set_status(code); });
  return *this;
}

const Response& Response::header(std::string_view name, std::string_view value) const {
  set_field<true>(exchange(), name, value);
  return *this;
}

const Response& Response::add_header(std::string_view name, std::string_view value) const {
  set_field<false>(exchange(), name, value);
  return *this;
}

void Response::end(std::string_view body) const {
  on_context(exchange(), [](Exchange& target, std::string_view bytes) { target.end(bytes); }, body);
}

std::string_view Request::method() const { return response_.exchange().method(); }

std::string_view Request::target() const { return response_.exchange().target(); }

const net::SocketAddress& Request::remote_address() const { return response_.exchange().peer(); }

std::optional<std::string_view> Request::header(std::string_view name) const {
  for (std::string_view lines = response_.exchange().field_lines(); !lines.empty();) {
    const std::string_view line = detail::take_line(lines);
    if (detail::is_field(line, name)) return detail::split_field(line).value;
  }
  return std::nullopt;
}

std::vector<Header> Request::headers() const {
  std::vector<Header> headers;
  for (std::string_view lines = response_.exchange().field_lines(); !lines.empty();) {
    headers.push_back(detail::split_field(detail::take_line(lines)));
  }
  return headers;
}

Future<std::string> Request::body() const {
  Exchange& exchange = response_.exchange();
  if (exchange.context().phase() == detail::Phase::ended) return detail::closed_error();
  if (!exchange.context().is_current()) {
    throw Error(Errc::wrong_thread, "Request::body() must be called on the server's context");
  }
  return exchange.take_body();
}

}  // namespace http
}  // namespace gyre
