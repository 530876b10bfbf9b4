#include <http/server_connection.hpp>

#include <http/fields.hpp>
#include <runtime/metrics/counters.hpp>

#include <fmt/format.h>

namespace gyre::detail {
namespace {

using namespace std::chrono_literals;

/// A client that pipelines more than this lets the others have a turn.
constexpr int requests_per_advance = 64;

/// Closing a socket with unread input resets it, which can destroy a response that the client has yet to
/// read.
constexpr auto linger_time = 5s;

}  // namespace

void ServerConnection::start(HttpServer& server, Transport transport) {
  auto* connection = new ServerConnection(server, std::move(transport));
  connection->set_deadline(connection->next_deadline());
}

// Requests.

void ServerConnection::on_input(const Piece& piece) noexcept {
  const bool is_small = !piece.bytes.empty() && piece.bytes.size() < large_piece;
  if (is_small && !is_advance_queued() && !was_overdue_ && are_others_ready())
    return advance_in_batch(piece.bytes);
  MessageConnection::on_input(piece);
}

[[gnu::always_inline]] inline bool ServerConnection::wants_input() noexcept {
  if (expecting_ == Expecting::head) return !is_answering_ && output().size() < output_mark;
  return expecting_ == Expecting::body &&
         (incoming() != nullptr ? incoming()->wants_input() : !is_answering_);
}

void ServerConnection::read_messages(std::string_view& input) {
  for (int requests = 0; is_open() && wants_input();) {
    if (expecting_ == Expecting::body) {
      if (!read_body(input)) break;
    } else if (requests++ == requests_per_advance && !input.empty()) {
      return queue_advance();
    } else if (!read_head(input)) {
      break;
    }
  }
  if (expecting_ >= Expecting::nothing && !input.empty()) {
    must_linger_ = true;
    input = {};
  }
}

/// False if it needs more input.
[[gnu::always_inline]] inline bool ServerConnection::read_head(std::string_view& input) {
  while (!input.empty() && (input.front() == '\r' || input.front() == '\n')) input.remove_prefix(1);
  if (input.empty()) return false;
  if (!reading_) reading_ = std::make_unique<Reading>();

  const auto [is_complete, refusal] = reading_->read_head(input, server().options());
  if (refusal != 0) refuse(refusal);
  if (!is_complete) return false;

  const RequestHead& head = reading_->head();
  reading_->head_deadline = TimePoint::max();
  keeps_alive_ = head.keeps_alive;
  is_http_1_0_ = head.is_http_1_0;
  is_head_method_ = head.is_head_method;
  awaits_continue_ = head.expects_continue;
  has_had_request_ = true;
  if (head.has_body) {
    expecting_ = Expecting::body;
    reading_->skipped = 0;
    reading_->body = head.is_chunked ? BodyReader::of_chunks(server().options().max_head)
                                     : BodyReader::of_length(head.content_length);
  }
  const std::string_view text = input.substr(0, head.size);
  input.remove_prefix(head.size);
  call_handler(text);
  return true;
}

[[gnu::always_inline]] inline void ServerConnection::call_handler(std::string_view head_text) noexcept {
  Counters(context()).http_request();
  is_answering_ = true;
  exchange_ = Exchange::make(*this, reading_->head(), head_text);
  enter(&context());
  const auto request = Access::make<http::Request>(exchange_);  // so that unwinding does not answer first
  try {
    server().handler()(request);
  } catch (...) {
    request.fail(Error::from_exception());
  }
}

/// False if it needs more input.
bool ServerConnection::read_body(std::string_view& input) {
  using Status = BodyReader::Status;
  const BodyReader::Progress progress = reading_->body.read(input);
  input.remove_prefix(progress.consumed);
  int refusal = 0;
  if (progress.status >= Status::malformed) {
    refusal = progress.status == Status::malformed ? 400 : 431;
  } else if (reading_->buffer) {
    refusal = server().refusal_to_buffer(reading_->buffer->bytes().size(), progress.data.size());
  } else if (incoming() == nullptr) {
    reading_->skipped += progress.data.size();
    // It has been answered, so this only ends the connection.
    if (reading_->skipped > server().options().max_body) refusal = 413;
  }
  if (refusal != 0) {
    refuse(refusal);
    return false;
  }
  if (progress.status == Status::complete) {
    awaits_continue_ = false;
    expecting_ = keeps_alive_ || is_answering_ ? Expecting::head : Expecting::nothing;
    reading_->buffer = {};
  }
  deliver(progress);
  return progress.consumed > 0;
}

void ServerConnection::stream_body_to(IncomingBody& body) {
  attach(body);
  note_progress();
}

void ServerConnection::buffer_body_in(BufferedBody& buffer) {
  if (incoming() == nullptr) return;
  reading_->buffer = Ref(&buffer);
  if (reading_->head().content_length > server().options().max_body) return refuse(413);
  buffer.expect(reading_->head().content_length);
  // No code of the user's runs for these pieces, so the handler can have a small body without waiting.
  while (input() != nullptr && reading_->buffer && read_body(*input())) {
  }
}

void ServerConnection::invite_body() {
  if (std::exchange(awaits_continue_, false)) send("HTTP/1.1 100 Continue\r\n\r\n");
}

/// Gives up on a request that cannot be read to its end.
void ServerConnection::refuse(int status) {
  const bool is_answered = expecting_ == Expecting::body && !is_answering_;
  const Error cause(Errc::closed,
                    fmt::format("the request was refused: {} {}", status, reason_phrase(status)));
  end_unexpectedly();
  expecting_ = Expecting::nothing;
  if (reading_ && reading_->buffer) std::exchange(reading_->buffer, {})->clear();
  if (outgoing() != nullptr) {
    outgoing()->abort(cause);
  } else if (!is_answered) {
    respond_with_status(status);
  }
  finish_incoming(cause);
}

// Responses.

/// This response is the last, though the client may be sending more.
void ServerConnection::end_unexpectedly() noexcept {
  keeps_alive_ = false;
  must_linger_ = true;
}

[[gnu::always_inline]] inline void ServerConnection::write_head(const ResponseHead& head, Framing framing) {
  // A client that waits for a 100 may or may not send its body now, so what follows could not be told apart.
  if (keeps_alive_ && (head.asks_to_close() || awaits_continue_ || server().is_closing() ||
                       framing.kind == Framing::Kind::until_close)) [[unlikely]]
    end_unexpectedly();
  awaits_continue_ = false;
  using Persistence = ResponseHead::Persistence;
  const Persistence persistence = is_http_1_0_ ? Persistence::keep_alive : Persistence::implied;
  head.write_to(output(), framing, keeps_alive_ ? persistence : Persistence::close);
  status_ = head.status();
  Counters(context()).http_response(status_);
}

[[gnu::always_inline]] inline void ServerConnection::end_response(std::uint64_t body_size) noexcept {
  const http::Sent sent{.status = status_, .body_size = body_size};
  if (exchange_ != nullptr) std::exchange(exchange_, nullptr)->detach(sent);
  if (waiters_) [[unlikely]]
    tell_waiters(sent);
  is_answering_ = is_head_method_ = false;
  note_progress();
  if (!keeps_alive_ && (expecting_ != Expecting::body || incoming() == nullptr)) [[unlikely]]
    stop_reading();
  advance_soon();
}

void ServerConnection::on_body_written(std::uint64_t size) noexcept { end_response(size); }

void ServerConnection::stop_reading() noexcept {
  must_linger_ = must_linger_ || expecting_ == Expecting::body;
  expecting_ = Expecting::nothing;
}

void ServerConnection::respond(const ResponseHead& head, std::string_view body) {
  if (expecting_ == Expecting::body) [[unlikely]] {
    if (incoming() != nullptr) {
      invite_body();
    } else if (reading_->head().content_length > server().options().max_body) {
      end_unexpectedly();  // a new connection costs less than skipping it
    }
  }
  std::uint64_t length = body.size();
  if (is_head_method_ || !head.allows_body()) [[unlikely]] {
    if (body.empty()) length = head.promised_length().value_or(0);
    body = {};
  }
  write_head(head, {.kind = Framing::Kind::length, .length = length});
  send(body);
  if (is_open()) end_response(body.size());
}

void ServerConnection::respond_with_status(int status) {
  ResponseHead head = exchange_ != nullptr ? exchange_->head_for_failure(status) : ResponseHead(status);
  respond_with_failure(head, reason_phrase(status));
}

void ServerConnection::respond_with_failure(ResponseHead& head, std::string_view message) {
  if (std::exchange(awaits_continue_, false)) end_unexpectedly();
  if (!find_field(head.field_lines(), "content-type")) head.set_field("Content-Type", "text/plain", false);
  respond(head, message);
}

void ServerConnection::respond_with_stream(const ResponseHead& head, OutgoingBody& body) {
  // No 100 can follow this head, and a success may yet want the body.
  if (head.status() < 300 || incoming() != nullptr) invite_body();
  Framing framing{.kind = is_http_1_0_ ? Framing::Kind::until_close : Framing::Kind::chunks};
  if (const auto length = head.promised_length())
    framing = {.kind = Framing::Kind::length, .length = *length};
  if (!head.allows_body()) framing = {.kind = Framing::Kind::length};
  write_head(head, framing);
  if (server().is_closing()) body.announce_shutdown();
  attach(body, is_head_method_ || !head.allows_body() ? Framing() : framing);
}

Result<Upgrade> ServerConnection::switch_protocols(const ResponseHead& head) {
  if (expecting_ != Expecting::head)
    return Error(Errc::invalid_argument, "upgrade: the request has a body to read");
  head.write_to(output(), {}, ResponseHead::Persistence::upgrade);
  status_ = head.status();
  Counters(context()).http_response(status_);
  ByteQueue early = take_unread();
  end_response(0);
  Result<Transport> transport = hand_over();
  if (!transport) return transport.error();
  return Upgrade{.group = &group(), .transport = std::move(transport).value(), .unread = std::move(early)};
}

// News for the handler.

ServerConnection::Waiters& ServerConnection::waiters() {
  if (!waiters_) waiters_ = std::make_unique<Waiters>();
  return *waiters_;
}

Future<> ServerConnection::client_finished() {
  if (has_input_ended()) return {};
  return waiters().for_client.emplace_back(server().handle()).future();
}

Future<http::Sent> ServerConnection::response_done() {
  return waiters().for_response.emplace_back(server().handle()).future();
}

void ServerConnection::tell_waiters(const Result<http::Sent>& response) noexcept {
  const std::unique_ptr<Waiters> told = std::move(waiters_);
  for (const Promise<>& waiter : told->for_client) {
    waiter.complete(response ? Error(Errc::closed, "the response has ended") : Result<>());
  }
  for (const Promise<http::Sent>& waiter : told->for_response) waiter.complete(response);
}

void ServerConnection::on_gone(const Error& cause) noexcept {
  if (reading_ && reading_->buffer) std::exchange(reading_->buffer, {})->clear();
  if (exchange_ != nullptr) std::exchange(exchange_, nullptr)->detach({});
  if (waiters_) tell_waiters(cause);
}

// What to wait for.

void ServerConnection::drain() noexcept {
  if (outgoing() != nullptr) outgoing()->announce_shutdown();
  context().post([this] {
    receive();  // a request that has reached the kernel is in flight too
    if (is_open()) advance({});
  });
}

void ServerConnection::decide_next_step(bool was_held_up) noexcept {
  if (was_held_up && wants_input()) queue_advance();
  const bool is_starved = wants_input() && !is_advance_queued();
  const bool is_between_requests = expecting_ == Expecting::head && unread().empty();
  if (is_starved && is_between_requests && (has_input_ended() || server().is_closing())) {
    expecting_ = Expecting::nothing;
  } else if (is_starved && has_input_ended()) {
    refuse(400);  // it was cut short
    return queue_advance();
  }
  if (is_between_requests) reading_.reset();
  if (waiters_ && has_input_ended()) {
    for (const Promise<>& waiter : std::exchange(waiters_->for_client, {})) waiter.complete();
  }
  if (awaits_continue_ && is_starved && incoming() != nullptr) {
    invite_body();
    queue_advance();
  }
  if (expecting_ >= Expecting::nothing && !is_answering_) close_after_last_response();
  if (!is_open()) return;
  set_reading(!has_input_ended() && (is_starved || unread().size() < unread_mark));
  set_deadline(next_deadline());
}

void ServerConnection::close_after_last_response() noexcept {
  if (!finish_output()) return;
  if (!must_linger_ || has_input_ended()) return disconnect();
  if (std::exchange(expecting_, Expecting::end) == Expecting::end) return;
  shut_down_output(descriptor());
  note_progress();
}

TimePoint ServerConnection::next_deadline() noexcept {
  const http::ServerOptions& options = server().options();
  const TimePoint since = last_progress();
  if (expecting_ == Expecting::end) return after(since, linger_time);
  if (is_output_blocked()) return after(since, options.stall_timeout);
  if (is_answering_ && !wants_input()) return TimePoint::max();  // the handler takes as long as it likes
  if (expecting_ == Expecting::body) return after(since, options.stall_timeout);
  if (unread().empty() || !reading_) {
    return after(since, has_had_request_ ? options.idle_timeout : options.head_timeout);
  }
  TimePoint& deadline = reading_->head_deadline;
  if (deadline == TimePoint::max()) deadline = after(context().now(), options.head_timeout);
  return deadline;
}

void ServerConnection::on_deadline() noexcept {
  if (is_advance_queued()) {
    was_overdue_ = true;
    return;  // it was this side that was late, and that task sets the next deadline
  }
  if (has_unsent()) return cut_off();
  if (expecting_ == Expecting::end) return disconnect();
  if (expecting_ == Expecting::head && unread().empty()) {
    expecting_ = Expecting::nothing;
  } else {
    refuse(408);
  }
  queue_advance();
}

}  // namespace gyre::detail
