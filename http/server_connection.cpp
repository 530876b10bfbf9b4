#include <http/server_connection.hpp>

#include <http/http_server.hpp>

#include <fmt/format.h>

namespace gyre::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t unread_mark = std::size_t{64} * 1024;

/// A client that pipelines more than this lets the others have a turn.
constexpr int requests_per_advance = 64;

/// Closing a socket with unread input resets it, which can destroy a response that the client has yet to
/// read.
constexpr auto linger_time = 5s;

}  // namespace

ServerConnection::ServerConnection(HttpServer& server, AcceptedSocket socket)
    : Connection(server.context(), std::move(socket.descriptor)),
      server_(server),
      last_progress_(context().now()),
      peer_(socket.peer) {
  set_deadline(next_deadline());
}

void ServerConnection::on_input(std::string_view bytes) noexcept {
  if (bytes.empty()) has_input_ended_ = true;
  advance(bytes);
}

void ServerConnection::on_output_moved() noexcept {
  has_progressed_ = true;
  advance({});
}

/// Does all that can be done with the input so far, and then settles what to wait for.
void ServerConnection::advance(std::string_view fresh) noexcept {
  const bool has_backlog = !unread_.empty();
  if (has_backlog) unread_.append(fresh);
  std::string_view input = has_backlog ? unread_.view() : fresh;

  is_advancing_ = true;
  read_requests(input);
  is_advancing_ = false;

  if (expecting_ >= Expecting::nothing && !input.empty()) {
    must_linger_ = true;
    input = {};
  }
  if (has_backlog) {
    unread_.consume(unread_.size() - input.size());
  } else {
    unread_.append(input);
  }
  const bool was_held_up = output().size() >= output_mark;
  flush();
  if (!is_open()) return;
  if (was_held_up && wants_input()) advance_soon();
  decide_next_step();
}

void ServerConnection::advance_soon() noexcept {
  if (is_advance_queued_ || !is_open()) return;
  is_advance_queued_ = true;
  context().post([this] {
    is_advance_queued_ = false;
    // A request that has reached the kernel is in flight too.
    if (is_open() && server_.is_closing()) receive();
    if (is_open()) advance({});
  });
}

bool ServerConnection::wants_input() noexcept {
  if (expecting_ == Expecting::head) return unanswered_ == nullptr && output().size() < output_mark;
  return expecting_ == Expecting::body && (reading_->collector || unanswered_ == nullptr);
}

void ServerConnection::read_requests(std::string_view& input) {
  for (int requests = 0; is_open() && wants_input();) {
    if (expecting_ == Expecting::body) {
      if (!read_body(input)) return;
    } else if (requests++ == requests_per_advance && !input.empty()) {
      return advance_soon();
    } else if (!read_head(input)) {
      return;
    }
  }
}

/// False if it needs more input.
bool ServerConnection::read_head(std::string_view& input) {
  while (!input.empty() && (input.front() == '\r' || input.front() == '\n')) input.remove_prefix(1);
  if (input.empty()) return false;
  if (!reading_) reading_ = std::make_unique<Reading>();

  const auto [is_complete, refusal] = reading_->read_head(input, server_.options());
  if (refusal != 0) refuse(refusal);
  if (!is_complete) return false;

  const RequestHead& head = reading_->head();
  reading_->head_deadline = TimePoint::max();
  keeps_alive_ = head.keeps_alive;
  is_http_1_0_ = head.is_http_1_0;
  is_head_method_ = head.is_head_method;
  awaits_continue_ = head.expects_continue;
  has_had_request_ = has_progressed_ = true;
  if (head.has_body) {
    expecting_ = Expecting::body;
    reading_->body = head.is_chunked ? BodyReader::of_chunks(server_.options().max_head)
                                     : BodyReader::of_length(head.content_length);
  }
  const std::string_view text = input.substr(0, head.size);
  input.remove_prefix(head.size);
  call_handler(text);
  return true;
}

void ServerConnection::call_handler(std::string_view head_text) noexcept {
  unanswered_ = Exchange::make(*this, reading_->head(), head_text);
  enter(&context());
  try {
    server_.handler()(Access::make<http::Request>(unanswered_));
  } catch (...) {
    if (unanswered_ != nullptr) respond_with_status(500);  // something has kept a handle
    report_current_exception();
  }
}

/// False if it needs more input.
bool ServerConnection::read_body(std::string_view& input) {
  using Status = BodyReader::Status;
  const BodyReader::Progress progress = reading_->body.read(input);
  input.remove_prefix(progress.consumed);
  has_progressed_ = has_progressed_ || progress.consumed > 0;
  int refusal = 0;
  if (progress.status >= Status::malformed) {
    refusal = progress.status == Status::malformed ? 400 : 431;
  } else if (reading_->collector) {
    std::string& body = reading_->collector->body_so_far();
    refusal = server_.reserve_body_bytes(body.size(), progress.data.size());
    if (refusal == 0) body += progress.data;
  }
  if (refusal != 0) {
    refuse(refusal);
  } else if (progress.status == Status::complete) {
    awaits_continue_ = false;
    expecting_ = keeps_alive_ || unanswered_ != nullptr ? Expecting::head : Expecting::nothing;
    stop_collecting({});
  }
  return progress.consumed > 0;
}

void ServerConnection::collect_body() {
  reading_->collector = Ref(unanswered_);
  has_progressed_ = true;
  if (reading_->head().content_length > server_.options().max_body) {
    refuse(413);
  } else if (awaits_continue_) {
    awaits_continue_ = false;
    write("HTTP/1.1 100 Continue\r\n\r\n");
  }
  if (!is_advancing_) advance_soon();
}

void ServerConnection::stop_collecting(const Result<>& outcome) noexcept {
  if (!reading_ || !reading_->collector) return;
  const Ref<Exchange> collector = std::move(reading_->collector);
  server_.release_body_bytes(collector->body_so_far().size());
  collector->finish_body(outcome);
}

void ServerConnection::respond(const ResponseHead& head, std::string_view body) {
  if (unanswered_ != nullptr) std::exchange(unanswered_, nullptr)->detach();
  // A client that waits for a 100 may or may not send its body now, so what follows could not be told apart.
  if (keeps_alive_ && (head.asks_to_close() || awaits_continue_ || server_.is_closing())) {
    keeps_alive_ = false;
    must_linger_ = true;  // the client did not expect this, and its next request may be on the way
  }

  using Persistence = ResponseHead::Persistence;
  const Persistence persistence = is_http_1_0_ ? Persistence::keep_alive : Persistence::implied;
  head.write_to(output(), body.size(), keeps_alive_ ? persistence : Persistence::close);
  if (head.allows_body() && !is_head_method_) write(body);
  is_head_method_ = false;
  has_progressed_ = true;

  if (!keeps_alive_ && (expecting_ != Expecting::body || !reading_->collector)) {
    must_linger_ = must_linger_ || expecting_ == Expecting::body;
    expecting_ = Expecting::nothing;
  }
  if (is_on_worker()) flush_soon();
  if (!is_advancing_) advance_soon();  // never inline: that could call the next handler inside this one
}

void ServerConnection::respond_with_status(int status) {
  ResponseHead head(status);
  head.set_field("Content-Type", "text/plain", false);
  respond(head, reason_phrase(status));
}

/// Gives up on a request that cannot be read to its end.
void ServerConnection::refuse(int status) {
  const bool owes_answer = expecting_ == Expecting::head || unanswered_ != nullptr;
  keeps_alive_ = false;
  must_linger_ = true;
  expecting_ = Expecting::nothing;
  if (owes_answer) respond_with_status(status);
  stop_collecting(
      Error(Errc::closed, fmt::format("the request was refused: {} {}", status, reason_phrase(status))));
}

void ServerConnection::decide_next_step() noexcept {
  const bool is_starved = wants_input() && !is_advance_queued_;
  const bool is_between_requests = expecting_ == Expecting::head && unread_.empty();
  if (is_starved && is_between_requests && (has_input_ended_ || server_.is_closing())) {
    expecting_ = Expecting::nothing;
  } else if (is_starved && has_input_ended_) {
    refuse(400);  // it was cut short
    return advance_soon();
  }
  if (is_between_requests) reading_.reset();

  if (expecting_ >= Expecting::nothing && output().empty()) {
    if (!must_linger_ || has_input_ended_) return close();
    if (std::exchange(expecting_, Expecting::end) != Expecting::end) {
      end_output();
      has_progressed_ = true;
    }
  }
  if (has_progressed_) last_progress_ = context().now();
  has_progressed_ = false;
  set_reading(!has_input_ended_ && (is_starved || unread_.size() < unread_mark));
  set_deadline(next_deadline());
}

TimePoint ServerConnection::next_deadline() noexcept {
  const http::ServerOptions& options = server_.options();
  if (expecting_ == Expecting::end) return after(last_progress_, linger_time);
  if (!output().empty()) return after(last_progress_, options.stall_timeout);
  if (!wants_input()) return TimePoint::max();  // the handler takes as long as it likes
  if (expecting_ == Expecting::body) return after(last_progress_, options.stall_timeout);
  if (unread_.empty() || !reading_) {
    return after(last_progress_, has_had_request_ ? options.idle_timeout : options.head_timeout);
  }
  TimePoint& deadline = reading_->head_deadline;
  if (deadline == TimePoint::max()) deadline = after(context().now(), options.head_timeout);
  return deadline;
}

void ServerConnection::on_deadline() noexcept {
  if (is_advance_queued_) return;  // it was this side that was late, and that task sets the next deadline
  const bool is_in_request =
      expecting_ == Expecting::body || (expecting_ == Expecting::head && !unread_.empty());
  if (!is_in_request || !output().empty()) return close();
  refuse(408);
  advance_soon();
}

void ServerConnection::on_closed() noexcept {
  if (unanswered_ != nullptr) std::exchange(unanswered_, nullptr)->detach();
  if (reading_ && reading_->collector) {
    stop_collecting(Error(Errc::closed, "the connection closed before the request's body had come"));
  }
  server_.forget(*this);
}

}  // namespace gyre::detail
