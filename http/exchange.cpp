#include <http/exchange.hpp>

#include <gyre/log.hpp>
#include <http/decoding.hpp>
#include <http/failure.hpp>
#include <http/fields.hpp>
#include <http/gzip.hpp>
#include <http/server_connection.hpp>
#include <runtime/context/report.hpp>

#include <fmt/format.h>

#include <array>
#include <cstring>

namespace gyre::detail {
namespace {

Error answered_error() { return {Errc::closed, "the request has been answered, or its client has gone"}; }

/// Whether a header says something of the body that it was set for.
bool describes_body(std::string_view name) noexcept {
  constexpr std::array names{"cache-control",
                             "content-disposition",
                             "content-encoding",
                             "content-language",
                             "content-location",
                             "content-type",
                             "etag",
                             "expires",
                             "last-modified"};
  return std::ranges::any_of(names, [name](const char* each) { return equals_ignoring_case(name, each); });
}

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
      max_parameters_(connection.server().options().max_parameters),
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

[[gnu::always_inline]] inline void Exchange::destroy() noexcept {
  if (OutgoingBody* body = streamed_response()) [[unlikely]] {
    let_go_of_response(*body);
  } else if (connection_ != nullptr) [[unlikely]] {
    answer_dropped();
  }
  const std::size_t size = sizeof(Exchange) + size_;
  this->~Exchange();
  deallocate_block(this, size);
}

[[gnu::noinline]] void Exchange::answer_dropped() noexcept {
  const std::optional<Error> refusal = notes_if_any() != nullptr ? notes().refusal() : std::nullopt;
  if (refusal) return fail(*refusal);
  log::warn("{} gets a 500: the request was dropped with no response", describe());
  connection_->respond_with_status(500);
}

/// The stream's own handles may still finish it.
void Exchange::let_go_of_response(OutgoingBody& body) noexcept {
  if (context().is_current()) body.start();
  if (connection_ != nullptr) connection_->forget_exchange();
  body.release();
}

bool Exchange::check_caller(const char* call) const {
  return detail::check_caller(context(), call, [] { return "the server"; });
}

std::string_view Exchange::version() const noexcept {
  return text().substr(line_size_ - crlf.size() - version_size, version_size);
}

std::string_view Exchange::field_lines() const noexcept {
  return text().substr(line_size_, size_ - line_size_ - crlf.size());
}

/// Without the query and an absolute target's authority, which may hold secrets.
std::string Exchange::describe() const { return fmt::format("{} {}", method(), split_target(target()).path); }

void Exchange::report(const Error& error) const noexcept { detail::report(&context(), error, describe()); }

RequestNotes& Exchange::notes() {
  RequestNotes* existing = notes_if_any();
  if (existing != nullptr) return *existing;
  auto made = std::make_unique<RequestNotes>();
  // Release order publishes the new notes, and acquire order reads those that another thread has made.
  const bool is_first = notes_.compare_exchange_strong(existing, made.get(), std::memory_order_acq_rel,
                                                       std::memory_order_acquire);
  return is_first ? *made.release() : *existing;
}

// The response.

void Exchange::end(std::string_view body) {
  if (OutgoingBody* stream = streamed_response()) [[unlikely]] {
    stream->writer().end(body);
  } else if (connection_ != nullptr) {
    if (connection_->server().options().gzip.enabled) [[unlikely]]
      return end_with_gzip(body);
    connection_->respond(response_head_, body);
  }
}

[[gnu::noinline]] void Exchange::end_with_gzip(std::string_view body) {
  const http::GzipOptions& options = connection_->server().options().gzip;
  const bool has_size_only = body.empty() && method() == "HEAD";
  const std::uint64_t size = has_size_only ? response_head_.promised_length().value_or(0) : body.size();
  if (!negotiate_gzip(response_head_, field_lines(), size, options)) {
    connection_->respond(response_head_, body);
  } else if (has_size_only || size > GzipEncoder::slice) {
    response_head_.remove_field("Content-Length");
    response_stream().writer().end(body);
  } else {
    mark_gzipped(response_head_);
    connection_->respond(response_head_, GzipEncoder::encode(body, options.level));
  }
}

void Exchange::fail(const Error& error) noexcept {
  if (OutgoingBody* stream = streamed_response()) {
    if (!stream->refuses_writes()) stream->abort(Error(Errc::closed, "the request's handler has failed"));
  } else if (connection_ != nullptr) {
    ResponseHead head = head_for_failure(http::status_of(error), is_answer(error));
    if (is_answer(error)) {
      // The message may quote the client.
      head.set_field("Content-Type", "text/plain; charset=utf-8", true);
      head.set_field("X-Content-Type-Options", "nosniff", true);
    }
    connection_->respond_with_failure(head, http::message_of(error));
  }
}

ResponseHead Exchange::head_for_failure(int status, bool is_meant) const {
  const RequestNotes* notes = notes_if_any();
  const std::string_view lasting = notes != nullptr ? notes->lasting_fields.view() : std::string_view();
  ResponseHead head(status);
  for (const auto& [name, value] : split_fields(is_meant ? response_head_.field_lines() : lasting)) {
    if (!describes_body(name)) head.set_field(name, value, false);
  }
  if (is_meant && response_head_.asks_to_close()) head.set_field("Connection", "close", false);
  return head;
}

OutgoingBody& Exchange::response_stream() {
  OutgoingBody* existing = streamed_response();
  if (existing != nullptr) return *existing;
  auto* made = new OutgoingBody(context(), "the response's body", queue_, this);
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
  const http::GzipOptions& gzip = connection_->server().options().gzip;
  if (gzip.enabled && negotiate_gzip(response_head_, field_lines(), response_head_.promised_length(), gzip)) {
    body.compress(gzip.level, response_head_.promised_length());
    mark_gzipped(response_head_);
  }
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
    const HttpServer& server = connection_->server();
    buffer_ = Ref<BufferedBody>::adopt(new BufferedBody(server.new_share(), server.new_credit()));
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

}  // namespace gyre::detail
