#include <http/client/client_connection.hpp>

#include <http/fields.hpp>
#include <http/outgoing_body.hpp>
#include <runtime/text.hpp>

#include <fmt/format.h>

namespace gyre::detail {
namespace {

using namespace std::chrono_literals;
using Recipient = Call::Recipient;
using Status = BodyReader::Status;

/// A body that inflates to more than this lets the others have a turn.
constexpr std::size_t bytes_per_advance = 256UZ * 1024;

/// Whether gzip is the only coding.
bool is_gzip(std::string_view field_lines) noexcept {
  std::size_t codings = 0;
  bool names_gzip = false;
  for (const http::Header& field : split_fields(field_lines)) {
    if (!equals_ignoring_case(field.name, "content-encoding")) continue;
    ++codings;
    names_gzip = equals_ignoring_case(field.value, "gzip") || equals_ignoring_case(field.value, "x-gzip");
  }
  return codings == 1 && names_gzip;
}

/// It ends a little before the server's, so that no request is on its way when that closes.
std::chrono::nanoseconds idle_time(Duration own, std::optional<std::uint32_t> servers_seconds) noexcept {
  if (!servers_seconds) return own;
  const std::chrono::nanoseconds servers = std::chrono::seconds(*servers_seconds);
  return std::min<std::chrono::nanoseconds>(own, std::max(servers - 1s, servers / 2));
}

}  // namespace

// The request.

void ClientConnection::start(Call& call) noexcept {
  call_ = Ref(&call);
  expecting_ = Expecting::head;
  recipient_ = Recipient::call;
  has_heard_ = false;
  keeps_alive_ = !call.request().asks_to_close();
  call.request().write_head(output(), pool().options());
  if (call.request().is_streamed()) return start_upload();
  set_deadline(call.due());
  const Ref<Call> held = call_;  // it has the body, and sending may end it
  send(held->request().body());
  flush_soon();
}

void ClientConnection::start_upload() {
  const auto body = Ref<OutgoingBody>::adopt(
      new OutgoingBody(context(), "the request's body", pool().options().queue, nullptr));
  auto add_trailers = [body, trailers = call_->request().take_trailers()] {
    for (const auto& [name, value] : trailers ? trailers() : http::Headers()) {
      check_field(name, value);
      body->add_trailer(name, value);
    }
  };
  const auto finish = [body](const Result<>& written) {
    if (written) {
      body->end();
    } else if (!body->refuses_writes()) {
      body->abort(written.error());
    } else if (!body->has_failed_with(written.error())) {
      report(&body->context(), written.error());
    }
  };
  upload_ =
      pool()
          .handle()
          .spawn([write = call_->request().take_stream(), writer = body->writer()] { return write(writer); })
          .then(std::move(add_trailers))
          .on_complete(finish);
  upload_began_ = context().now();
  attach(*body, call_->request().framing());
}

void ClientConnection::on_body_written(std::uint64_t /*size*/) noexcept {
  upload_ = {};
  if (recipient_ == Recipient::call) call_->postpone(context().now() - upload_began_);
  note_progress();
  advance_soon();
}

/// A server may refuse a body by answering and closing, and the answer says more than the failure.
void ClientConnection::on_send_failed() noexcept {
  if (!std::exchange(has_send_failed_, true) && expecting_ != Expecting::nothing && input() == nullptr)
    receive();
}

// The response.

bool ClientConnection::wants_input() const noexcept {
  // A failed send may be inside a user's `write`, so the reader gets the rest later.
  return is_open() && expecting_ != Expecting::nothing &&
         (incoming() == nullptr || (incoming()->wants_input() && !has_send_failed_));
}

void ClientConnection::read_messages(std::string_view& input) {
  has_heard_ = has_heard_ || !input.empty();
  while (is_open() && expecting_ == Expecting::head && !input.empty() && read_head(input)) {
  }
  if (expecting_ == Expecting::body) read_body(input);
}

/// False if it needs more input.
bool ClientConnection::read_head(std::string_view& input) {
  const Result<bool> is_complete = parser_.read_head(input, pool().options().max_head);
  if (!is_complete) fail_with(is_complete.error());
  if (!is_complete || !is_complete.value()) return false;

  const ResponseParser::Head& head = parser_.head();
  const std::string_view field_lines = head.field_lines(input);
  input.remove_prefix(head.size);
  if (head.status == 101) {
    fail_with({Errc::malformed, "the server switches protocols, which this client cannot follow"});
  } else if (head.status == 408 && may_retry()) {
    has_heard_ = false;  // it may have been sent before the request came, as the server's way of closing
    cut_off();
  } else if (head.status >= 200) {
    begin_body(head, field_lines);
  }
  return true;
}

void ClientConnection::begin_body(const ResponseParser::Head& head, std::string_view field_lines) {
  const http::ClientOptions& options = pool().options();
  const bool has_body = head.framing.kind != Framing::Kind::none && !call_->request().is_head();
  // A range of gzip is not gzip.
  const bool inflates = head.has_content_encoding && has_body && options.decompress && head.status != 206 &&
                        is_gzip(field_lines);
  const Result<Recipient> recipient = call_->take_head(head, field_lines, inflates);
  if (!recipient) return fail_with(recipient.error());

  expecting_ = Expecting::body;
  recipient_ = recipient.value();
  keeps_alive_ = keeps_alive_ && head.keeps_alive;
  note_progress();
  if (has_body)
    body_ = BodyDecoder(head.framing, options.max_head, inflates && recipient_ != Recipient::nobody);
  if (recipient_ == Recipient::stream) {
    attach(call_->stream());
    // A caller that goes on at once can take the body from where it was received, with no copy. With no body,
    // it had better find this connection free. And a failed send may be inside a user's `write`.
    call_->answer(has_body && !has_send_failed_ ? Call::Resume::now : Call::Resume::in_task);
  }
  if (!has_body) pass_on({.status = Status::complete});
}

void ClientConnection::read_body(std::string_view& input) {
  for (std::size_t passed_on = 0; wants_input();) {
    if (recipient_ == Recipient::nobody) body_.stop_inflating();
    if (input.empty() && !body_.has_more()) {
      if (!has_input_ended() || !body_.ends_with_connection()) return;
      if (tls() != nullptr && tls()->was_cut_short()) {
        return fail_with({Errc::truncated,
                          "the response may have been cut short: it has no length, and TLS ended with no "
                          "close_notify"});
      }
      body_.end_input();
    }
    if (passed_on >= bytes_per_advance) return queue_advance();
    const Result<BodyReader::Progress> piece = body_.read(input);
    if (!piece) return fail_with(piece.error());
    input.remove_prefix(piece.value().consumed);
    passed_on += piece.value().data.size();
    pass_on(piece.value());
  }
}

void ClientConnection::pass_on(const BodyReader::Progress& piece) {
  if (recipient_ == Recipient::call) {
    if (const Result<> taken = call_->take_piece(piece); !taken) return fail_with(taken.error());
  }
  deliver(piece);
  if (piece.status != Status::complete || !is_open()) return;
  expecting_ = Expecting::nothing;
  has_had_response_ = true;
  body_ = {};
  if (std::exchange(recipient_, Recipient::nobody) == Recipient::call) call_->answer();
}

// What to wait for.

void ClientConnection::decide_next_step(bool /*was_held_up*/) noexcept {
  if (expecting_ == Expecting::nothing) {
    if (has_input_ended() || !unread().empty()) return close_quietly();
    if (!call_) return;
    if (!is_sending()) return end_exchange();
    // A server that has accepted a request may still be reading its body.
    if (parser_.head().status >= 300) return close_quietly();
  }
  const bool is_starved = wants_input() && !is_advance_queued();
  // Of a body that nobody wants, only what has come already is skipped. The rest may never come.
  if (is_starved && recipient_ == Recipient::nobody) return close_quietly();
  if (is_starved && has_input_ended()) return disconnect();
  set_reading(!has_input_ended() && (is_starved || unread().size() < unread_mark));
  set_deadline(std::min(call_deadline(), stall_deadline()));
}

void ClientConnection::end_exchange() noexcept {
  if (!keeps_alive_ || has_send_failed_) return close_quietly();
  call_ = {};
  set_reading(true);
  set_deadline(after(context().now(), idle_time(pool().options().idle_timeout, parser_.head().idle_seconds)));
  pool().take_back(*this);
}

TimePoint ClientConnection::call_deadline() const noexcept {
  return recipient_ == Recipient::call && outgoing() == nullptr ? call_->due() : TimePoint::max();
}

TimePoint ClientConnection::stall_deadline() noexcept {
  // While its reader is paused, a server that echoes cannot read either.
  const bool is_up_to_server =
      recipient_ == Recipient::stream ? wants_input() : has_unsent() && call_deadline() == TimePoint::max();
  return is_up_to_server ? after(last_progress(), pool().options().stall_timeout) : TimePoint::max();
}

void ClientConnection::on_deadline() noexcept {
  if (!call_) return close_quietly();
  const TimePoint now = context().now();
  if (call_deadline() <= now) {
    const char* reading = expecting_ == Expecting::head ? "waiting for the response" : "reading the response";
    return give_up(call_->timeout_while(has_unsent() ? "sending the request" : reading));
  }
  if (stall_deadline() > now || is_advance_queued()) return queue_advance();  // which sets the next deadline
  fail_with(
      {Errc::timeout, fmt::format("timed out: the server has not {} a byte for {}",
                                  has_unsent() ? "taken" : "sent", to_text(pool().options().stall_timeout))});
}

// Closing.

void ClientConnection::drain() noexcept { call_ ? fail_with(client_closed_error()) : close_quietly(); }

void ClientConnection::give_up(const Error& error) noexcept {
  failure_ = error;
  cut_off();
}

/// Nobody waits for more from it.
void ClientConnection::close_quietly() noexcept {
  if (call_ && is_sending())  // with no call, what is unsent is TLS's own
    return fail_with({Errc::closed, "the server has answered, and takes no more of the body"});
  std::ignore = finish_output();
  disconnect();
}

Error ClientConnection::explain_closing(const Error& cause) noexcept {
  if (const Error* own = outgoing() != nullptr ? outgoing()->take_failure() : nullptr) {
    failure_ = *own;
    if (recipient_ == Recipient::nobody) report(&context(), *own);
  }
  if (failure_ || !call_) return failure_.value_or(cause);
  Error truncated = call_->request().named(
      {Errc::truncated,
       fmt::format("{}: {}", has_heard_ ? "the response was cut short" : "no response came", cause.what())});
  if (incoming() != nullptr) leave_rest_to_reader(truncated);
  return truncated;
}

/// What has come and has not been read may be all the rest.
void ClientConnection::leave_rest_to_reader(const Error& if_short) {
  ByteQueue input = take_unread();
  if (input.empty() && !body_.has_more()) return;
  // A piece may lie in the input, so that is passed over and not consumed.
  incoming()->go_on_with([input = std::move(input), used = 0UZ, body = std::exchange(body_, {}), call = call_,
                          if_short]() mutable -> Result<BodyReader::Progress> {
    if (used == input.size() && !body.has_more()) return if_short;
    Result<BodyReader::Progress> piece = body.read(input.view().substr(used));
    if (!piece) return call->request().named(piece.error());
    used += piece.value().consumed;
    return piece;
  });
}

void ClientConnection::on_gone(const Error& cause) noexcept {
  std::exchange(upload_, {}).cancel();
  pool().forget_if_idle(*this);
  const bool is_awaited = std::exchange(recipient_, Recipient::nobody) == Recipient::call;
  // The server closed a kept connection just as it was used again. A new one is not retried, so this is once.
  const bool is_retried = is_awaited && !has_heard_ && !failure_ && may_retry();
  const Ref<Call> call = std::move(call_);
  if (is_retried) return call->connect(origin_);
  pool().free_place(origin_);
  if (is_awaited) call->end_with(cause);
}

}  // namespace gyre::detail
