#include <http/exchange.hpp>

#include <http/fields.hpp>
#include <http/server_connection.hpp>

#include <fmt/format.h>

#include <cstring>

namespace gyre::detail {
namespace {

constexpr std::size_t version_size = std::string_view("HTTP/1.1").size();

Error answered_error() { return {Errc::closed, "the request has been answered, or its client has gone"}; }

}  // namespace

Exchange* Exchange::make(ServerConnection& connection, const RequestHead& head, std::string_view text) {
  auto* block = static_cast<char*>(allocate_block(sizeof(Exchange) + head.size));
  std::memcpy(block + sizeof(Exchange), text.data(), head.size);
  return ::new (block) Exchange(connection, head);
}

inline Exchange::Exchange(ServerConnection& connection, const RequestHead& head) noexcept
    : context_(&connection.context()),
      connection_(&connection),
      peer_(connection.peer()),
      queue_(connection.server().options().queue),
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
  if (OutgoingBody* body = streamed_response()) [[unlikely]] {
    let_go_of_response(*body);
  } else if (connection_ != nullptr) [[unlikely]] {
    fail();
  }
  const std::size_t size = sizeof(Exchange) + size_;
  this->~Exchange();
  deallocate_block(this, size);
}

/// The stream's own handles may still finish it.
void Exchange::let_go_of_response(OutgoingBody& body) noexcept {
  if (context().is_current()) body.start();
  if (connection_ != nullptr) connection_->forget_exchange();
  body.release();
}

bool Exchange::check_caller(const char* call) const {
  if (context().phase() == Phase::ended) return false;
  if (context().is_current()) return true;
  throw Error(Errc::wrong_thread, fmt::format("{} must be called on the server's context", call));
}

std::string_view Exchange::target() const noexcept {
  const std::size_t start = method_size_ + 1;
  return text().substr(start, line_size_ - start - 1 - version_size - crlf.size());
}

std::string_view Exchange::version() const noexcept {
  return text().substr(line_size_ - crlf.size() - version_size, version_size);
}

std::string_view Exchange::field_lines() const noexcept {
  return text().substr(line_size_, size_ - line_size_ - crlf.size());
}

// The response.

void Exchange::end(std::string_view body) {
  if (OutgoingBody* stream = streamed_response()) [[unlikely]] {
    stream->writer().end(body);
  } else if (connection_ != nullptr) {
    connection_->respond(response_head_, body);
  }
}

void Exchange::fail() noexcept {
  if (OutgoingBody* stream = streamed_response()) {
    if (!stream->refuses_writes()) stream->abort(Error(Errc::closed, "the request's handler has failed"));
  } else if (connection_ != nullptr) {
    connection_->respond_with_status(500);
  }
}

OutgoingBody& Exchange::response_stream() {
  OutgoingBody* existing = streamed_response();
  if (existing != nullptr) return *existing;
  auto* made = new OutgoingBody(context(), "the response's body", queue_, *this);
  // Release order publishes the new stream, and acquire order reads one that another thread has made.
  if (!outgoing_.compare_exchange_strong(existing, made, std::memory_order_acq_rel,
                                         std::memory_order_acquire)) {
    made->discard();
    return *existing;
  }
  on_context(*this, [made](Exchange& /*held*/) { made->start(); });
  return *made;
}

void Exchange::start_body() noexcept {
  OutgoingBody& body = *streamed_response();
  if (connection_ == nullptr) return body.cut_short(answered_error());
  connection_->respond_with_stream(response_head_, body);
}

Result<Upgrade> Exchange::switch_protocols() {
  if (connection_ == nullptr || streamed_response() != nullptr) return answered_error();
  ResponseHead head = std::exchange(response_head_, ResponseHead());
  head.set_status(101);
  return connection_->switch_protocols(head);
}

Future<http::Sent> Exchange::done() {
  if (connection_ != nullptr) return connection_->response_done();
  if (sent_.status == 0) return Error(Errc::closed, "the client has gone");
  return sent_;
}

// The request's body.

IncomingBody& Exchange::body_stream() {
  if (incoming_) return *incoming_;
  incoming_ = Ref<IncomingBody>::adopt(new IncomingBody(context(), "the request's body"));
  if (!has_body_) {
    incoming_->finish({});
  } else if (connection_ == nullptr) {
    incoming_->finish(Error(Errc::closed, "the request was answered or closed before its body was read"));
  } else {
    connection_->stream_body_to(*incoming_);
  }
  return *incoming_;
}

Future<std::string_view> Exchange::buffered_body() {
  if (!has_body_) return std::string_view();
  if (!buffer_ && incoming_) return Error(Errc::invalid_argument, "the request's body is being streamed");
  IncomingBody& stream = body_stream();
  if (!buffer_ && connection_ != nullptr) {
    buffer_ = Ref<BufferedBody>::adopt(new BufferedBody(connection_->server().budget()));
    stream.set_handler(Ref<DataHandler>(buffer_.get()), Stream::Consumer::pipe);
    connection_->buffer_body_in(*buffer_);
  }
  Future<> ended = stream.wait_for(Stream::Event::input_end);
  if (!ended.is_ready()) return ended.then([buffer = buffer_] { return buffer->bytes(); });
  if (const Result<> outcome = Futures::take(ended); !outcome) return outcome.error();
  return buffer_->bytes();
}

std::string_view Exchange::trailer_lines() const noexcept {
  return incoming_ ? incoming_->trailers() : std::string_view();
}

void fail_request(const http::Request& request, const Error& error) noexcept {
  Exchange& exchange = exchange_of(request);
  exchange.fail();
  report(&exchange.context(), error);
}

}  // namespace gyre::detail
