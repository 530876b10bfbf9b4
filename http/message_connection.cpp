#include <http/message_connection.hpp>

#include <http/incoming_body.hpp>
#include <http/outgoing_body.hpp>

#include <fmt/format.h>

namespace gyre::detail {

void MessageConnection::on_input(const Piece& piece) noexcept {
  if (piece.bytes.empty()) has_input_ended_ = true;
  advance(piece.bytes);
}

void MessageConnection::on_output_moved() noexcept {
  note_progress();
  if (outgoing_ != nullptr && !has_unsent()) outgoing_->awaits_socket_ = false;
  advance({});
}

void MessageConnection::advance(std::string_view fresh) noexcept {
  const bool has_backlog = !unread_.empty();
  if (has_backlog) unread_.append(fresh);
  std::string_view input = has_backlog ? unread_.view() : fresh;

  input_ = &input;
  read_messages(input);
  input_ = nullptr;

  if (has_backlog) {
    unread_.consume(unread_.size() - input.size());
  } else {
    unread_.append(input);
  }
  const bool was_held_up = output().size() >= output_mark;
  const bool is_batched = std::exchange(is_in_batch_, false) && output().size() < large_piece;
  is_batched ? flush_soon() : send_output();
  if (is_open()) decide_next_step(was_held_up);
}

void MessageConnection::advance_in_batch(std::string_view fresh) noexcept {
  unread_.append(fresh);
  is_in_batch_ = true;
  queue_advance();
}

void MessageConnection::queue_advance() noexcept {
  if (is_advance_queued_ || !is_open()) return;
  is_advance_queued_ = true;
  context().post([this] {
    is_advance_queued_ = false;
    if (is_open()) advance({});
  });
}

void MessageConnection::advance_behind_next_tasks() noexcept {
  if (is_on_worker() || input_ != nullptr || !is_open()) return advance_soon();
  context().post([this] { queue_advance(); });
}

void MessageConnection::flush() noexcept {
  const bool was_blocked = is_output_blocked();
  send_output();
  if (!was_blocked && is_output_blocked()) queue_advance();  // which sets the deadline
}

void MessageConnection::send_output() noexcept {
  Connection::flush();
  if (outgoing_ != nullptr) outgoing_->update_queued();
}

ByteQueue MessageConnection::take_unread() {
  if (input_ == nullptr) return std::move(unread_);
  ByteQueue rest;
  rest.append(std::exchange(*input_, {}));
  return rest;
}

void MessageConnection::attach(IncomingBody& body) noexcept {
  incoming_ = &body;
  body.connection_ = this;
}

void MessageConnection::deliver(const BodyReader::Progress& progress) noexcept {
  if (progress.consumed > 0) note_progress();
  if (incoming_ == nullptr) return;
  incoming_->trailers_ += progress.trailers;
  if (!progress.data.empty()) incoming_->deliver({.bytes = progress.data});
  if (progress.status == BodyReader::Status::complete) finish_incoming({});
}

void MessageConnection::finish_incoming(const Result<>& outcome) noexcept {
  if (incoming_ != nullptr) std::exchange(incoming_, nullptr)->finish(outcome);
}

void MessageConnection::attach(OutgoingBody& body, Framing framing) noexcept {
  outgoing_ = &body;
  body.begin(*this, framing);
}

bool MessageConnection::is_output_unfinished() const noexcept {
  return outgoing_ != nullptr && outgoing_->framing_.kind == Framing::Kind::until_close;
}

void MessageConnection::on_closed(const Result<>& outcome) noexcept {
  context().post([this] { delete this; });
  const auto closed = [this] {
    return Error(Errc::closed, fmt::format("the connection to {} has closed", peer().to_string()));
  };
  const Error cause = explain_closing(outcome ? closed() : outcome.error());
  finish_incoming(cause);
  if (outgoing_ != nullptr) std::exchange(outgoing_, nullptr)->cut_short(cause);
  on_gone(cause);
}

}  // namespace gyre::detail
