#include <http/websocket/connection.hpp>

#include <http/fields.hpp>
#include <runtime/text.hpp>

#include <fmt/format.h>

namespace gyre::detail::websocket {
namespace {

using namespace std::chrono_literals;
using http::CloseStatus;

bool is_orderly(int code) noexcept {
  return code == CloseStatus::normal || code == CloseStatus::going_away || code == CloseStatus::no_code;
}

}  // namespace

void check_options(const Settings& settings, const std::vector<std::string>& protocols) {
  check(settings.queue).value();
  if (settings.close_timeout.count() <= 0 ||
      (settings.ping_interval && settings.ping_interval->count() <= 0)) {
    throw Error(Errc::invalid_argument, "a WebSocket's ping_interval and close_timeout must be above zero");
  }
  for (const std::string& name : protocols) {
    if (is_token(name)) continue;
    throw Error(Errc::invalid_argument, fmt::format("{:?} cannot be the name of a subprotocol", name));
  }
}

http::WebSocket FrameConnection::make(Upgrade upgrade, Role role, const Settings& settings,
                                      std::string protocol, BufferShare share) {
  const auto made = Ref<FrameConnection>::adopt(
      new FrameConnection(std::move(upgrade), role, settings, std::move(protocol), std::move(share)));
  if (made->is_held_) made->queue_advance();
  // In a task, so that its handler can wait for `shutdown_requested` first.
  if (made->group().is_closing()) made->context().post([made] { made->drain(); });
  return Access::make<http::WebSocket>(static_cast<Stream&>(*made));
}

FrameConnection::FrameConnection(Upgrade upgrade, Role role, const Settings& settings, std::string protocol,
                                 BufferShare share)
    : SocketStream(*upgrade.group, std::move(upgrade.transport), settings.queue),
      decoder_(role, settings.max_message),
      share_(std::move(share)),
      unread_(std::move(upgrade.unread)),
      protocol_(std::move(protocol)),
      ping_interval_(settings.ping_interval.value_or(0s)),
      close_timeout_(settings.close_timeout),
      role_(role),
      is_held_(!unread_.empty()) {
  if (settings.ping_interval) set_deadline(after(context().now(), ping_interval_));
}

std::string FrameConnection::describe() const { return "the WebSocket to " + peer().to_string(); }

// Input. Reading is turned off only when more comes while the input is held, so a coroutine that is between
// two messages costs no system call.

bool FrameConnection::on_readable() noexcept {
  if (!is_held_) return receive();
  set_reading(false);
  return false;
}

void FrameConnection::on_reader_changed() noexcept {
  if (is_held_ && (wants_input() || discards_messages())) queue_advance();
}

void FrameConnection::queue_advance() noexcept {
  if (std::exchange(is_advance_queued_, true)) return;
  context().post([self = Ref(this)] {
    self->is_advance_queued_ = false;
    if (self->is_held_ && self->is_open()) self->advance({});
  });
}

void FrameConnection::on_input(const Piece& piece) noexcept {
  if (!piece.bytes.empty()) {
    if (!is_closing_) has_sign_of_life_ = true;
    advance(piece.bytes);
    return flush_answers();
  }
  has_peer_ended_ = true;
  set_reading(false);
  if (is_decoding_) {
    stop_decoding();
    fail(Error(Errc::closed, describe() + " ended without a close frame"));
    send_close(std::nullopt);
  }
  close_what_has_ended();
}

void FrameConnection::advance(std::string_view fresh) noexcept {
  using Kind = FrameDecoder::Step::Kind;
  ByteQueue backlog = std::move(unread_);  // a handler may close the connection while it looks at these bytes
  if (!backlog.empty()) backlog.append(fresh);
  const std::string_view bytes = backlog.empty() ? fresh : backlog.view();
  std::span input(const_cast<char*>(bytes.data()), bytes.size());  // either block is this connection's own

  is_held_ = false;
  while (is_decoding_ && !input.empty()) {
    FrameDecoder::Step step = decoder_.next(input, wants_input() || discards_messages());
    if (step.kind == Kind::complete) {
      handle(step);
    } else if (step.kind == Kind::violation) {
      on_violation({.code = step.close_code, .reason = std::string(step.bytes)});
    } else {
      is_held_ = step.kind == Kind::unwanted;
      if (backlog.empty()) backlog.append({input.data(), input.size()});
      backlog.consume(backlog.size() - input.size());
      unread_ = std::move(backlog);
      break;
    }
  }
  if (!share_.resize(decoder_.gathered())) [[unlikely]]
    on_violation({.code = CloseStatus::try_again_later, .reason = "the server has no room for this message"});
  if (!is_held_ && !has_peer_ended_) set_reading(true);
}

inline void FrameConnection::handle(FrameDecoder::Step& step) noexcept {
  if (step.opcode == Opcode::close) return on_close_frame(close_status(step.bytes));
  if (step.opcode == Opcode::pong) return on_pong(step.bytes);
  if (step.opcode == Opcode::ping) {
    owed_pong_.emplace(step.bytes);
    return send_owed_frames();
  }
  if (discards_messages()) return;
  has_sign_of_life_ = true;
  deliver({.bytes = step.bytes,
           .buffer = step.block.room().empty() ? nullptr : &step.block,
           .content = step.opcode == Opcode::text ? Content::text : Content::binary});
}

/// It answers the pings before its own too.
void FrameConnection::on_pong(std::string_view payload) noexcept {
  const std::optional<std::uint64_t> number = parse_length(payload);
  if (!number || *number > latest_ping_) return;  // nobody asked for it
  while (!waiting_for_pong_.empty() && waiting_for_pong_.begin()->first <= *number) {
    waiting_for_pong_.extract(waiting_for_pong_.begin()).mapped().complete();
  }
}

void FrameConnection::on_close_frame(CloseStatus status) noexcept {
  stop_decoding();
  const bool is_answer = own_status_ && own_status_->code == status.code;
  if (!own_status_) own_status_ = CloseStatus{.code = status.code};
  if (is_input_open()) {
    Result<> outcome;
    if (!is_answer && !is_orderly(status.code)) {
      outcome =
          Error(Errc::closed, fmt::format("{} was closed by its peer with the code {} and the reason {:?}",
                                          describe(), status.code, status.reason));
    }
    status_ = std::move(status);
    end_input(outcome);
  }
  // Behind the reader of the last message, so that it can still answer that.
  context().post([self = Ref(this)] { self->stop_writes(); });
  close_what_has_ended();
}

void FrameConnection::on_violation(CloseStatus status) noexcept {
  stop_decoding();
  if (is_input_open()) status_ = status;
  fail(Error(Errc::closed,
             fmt::format("{} was closed with the code {}: {}", describe(), status.code, status.reason)));
  send_close(std::move(status));
}

/// Whatever else comes is discarded.
void FrameConnection::stop_decoding() noexcept {
  is_decoding_ = is_held_ = false;
  unread_.clear();
  decoder_.clear();
  share_.clear();
  if (!has_peer_ended_) set_reading(true);
  for (const auto& [number, answered] : std::exchange(waiting_for_pong_, {})) {
    answered.fail(Error(Errc::closed, describe() + " closed before its ping was answered"));
  }
}

// Output.

void FrameConnection::put(std::string_view bytes, Content content) {
  const Opcode opcode = content == Content::text ? Opcode::text : Opcode::binary;
  if (role_ == Role::server && bytes.size() >= large_piece) {
    write_header(output(), opcode, bytes.size());
    send(bytes);
  } else {
    write_frame(output(), opcode, bytes, role_);
  }
  note_output();
}

Future<> FrameConnection::ping() {
  if (!is_decoding_ || is_closing_)
    return Error(Errc::closed, fmt::format("ping {}: it has closed", describe()));
  const std::uint64_t number = ++latest_ping_;
  const Promise<> answered(group().handle(),
                           [self = Ref(this), number] { self->waiting_for_pong_.erase(number); });
  waiting_for_pong_.emplace(number, answered);
  owes_ping_ = true;
  send_owed_frames();
  return answered.future();
}

/// What is left owing is sent when the output has moved.
void FrameConnection::send_owed_frames() noexcept {
  if (is_closing_ || (!owed_pong_ && !owes_ping_)) return;
  if (output().size() >= output_mark) flush();
  if (!is_open() || output().size() >= output_mark) return;
  if (owed_pong_) write_frame(output(), Opcode::pong, *std::exchange(owed_pong_, std::nullopt), role_);
  if (std::exchange(owes_ping_, false)) {
    write_frame(output(), Opcode::ping, fmt::format_int(latest_ping_).c_str(), role_);
  }
  note_output();
}

void FrameConnection::on_output_moved() noexcept {
  has_sign_of_life_ = true;
  set_queued(output().size());
  send_owed_frames();
  close_what_has_ended();
}

// Closing.

void FrameConnection::prepare_to_close(CloseStatus status) noexcept {
  if (!own_status_) own_status_ = std::move(status);
  is_discarding_ = true;
  on_reader_changed();
}

void FrameConnection::drain() noexcept {
  if (announce_shutdown()) return;
  prepare_to_close({.code = CloseStatus::going_away});
  stop_writes();
}

void FrameConnection::on_last_write() noexcept {
  if (!is_open()) return;
  if (!own_status_)
    own_status_ = CloseStatus{.code = group().is_closing() ? CloseStatus::going_away : CloseStatus::normal};
  send_close(own_status_);
}

void FrameConnection::on_abort() noexcept {
  stop_decoding();
  // A close frame says that this is no proper end, but not from behind a long queue, or behind another.
  if (output().size() >= output_mark || is_closing_) return reset();
  send_close(CloseStatus{.code = CloseStatus::internal_error});
}

/// With no status, the output ends without a close frame.
void FrameConnection::send_close(const std::optional<CloseStatus>& status) noexcept {
  if (is_open() && !std::exchange(is_closing_, true)) {
    if (status) write_frame(output(), Opcode::close, close_payload(*status), role_);
    has_sign_of_life_ = false;
    stalled_for_ = {};
    set_deadline(after(context().now(), close_timeout_));
  }
  close_what_has_ended();
}

void FrameConnection::close_what_has_ended() noexcept {
  if (!is_closing_ || !is_open()) return;
  flush();
  if (!is_open() || has_unsent()) return;
  end_output();
  if (is_decoding_ || !finish_output()) return;
  if (has_peer_ended_) return disconnect();
  // The server goes first, so that it is not the client whose port stays taken (RFC 6455, section 7.1.1).
  if (role_ == Role::server && !std::exchange(has_shut_down_, true)) shut_down_output(descriptor());
}

void FrameConnection::on_closed(const Result<>& outcome) noexcept {
  stop_decoding();
  SocketStream::on_closed(outcome);
}

// Deadlines. They come at a fixed rate, so a message costs no look at the clock. Pinging even a peer that has
// just been heard tells it that this side lives, however far behind with its reading.

void FrameConnection::on_deadline() noexcept {
  const std::chrono::nanoseconds period = is_closing_ ? close_timeout_ : ping_interval_;
  if (has_peer_moved()) {
    stalled_for_ = {};
  } else {
    stalled_for_ += period;
    const bool is_undelivered = has_unsent() || unacknowledged_ > 0;
    const bool has_time_left =
        is_closing_ ? is_undelivered && stalled_for_ < closing_stall_limit : stalled_for_ == period;
    if (!has_time_left) return give_up();
  }
  set_deadline(after(context().now(), period));
  owes_ping_ = true;
  send_owed_frames();
}

bool FrameConnection::has_peer_moved() noexcept {
  const std::uint32_t left = unacknowledged();
  const bool has_taken_more = left < std::exchange(unacknowledged_, left);
  const bool may_be_unheard = is_held_ && !has_unsent();  // its answer would wait behind the held input
  return std::exchange(has_sign_of_life_, false) || has_taken_more || may_be_unheard;
}

void FrameConnection::give_up() noexcept {
  const bool drops_output = has_unsent();
  const char* what = is_closing_ ? "did not finish closing within" : "showed no sign of life for";
  fail(Error(Errc::timeout, fmt::format("{} {} {}", describe(), what, to_text(stalled_for_))), drops_output);
  drops_output ? reset() : disconnect();
}

}  // namespace gyre::detail::websocket
