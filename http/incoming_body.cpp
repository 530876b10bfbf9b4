#include <http/incoming_body.hpp>

#include <http/message_connection.hpp>

namespace gyre::detail {

void IncomingBody::finish(const Result<>& outcome) noexcept {
  connection_ = nullptr;
  if (rest_) return deliver_rest_soon();
  is_complete_ = static_cast<bool>(outcome);
  if (!is_complete_ || !is_handler_busy()) end_input(outcome);
}

void IncomingBody::on_reader_changed() noexcept {
  if (is_complete_ && !is_handler_busy()) return end_input();
  MessageConnection* connection = connection_;
  if (connection == nullptr) return deliver_rest_soon();
  if (!is_input_open()) {
    connection_ = nullptr;
    connection->incoming_ = nullptr;
    connection->on_body_given_up();
  } else if (!wants_input()) {
    return;
  }
  connection->note_progress();  // the time that the reader took is not the peer's
  connection->advance_soon();
}

void IncomingBody::deliver_rest_soon() noexcept {
  if (!rest_ || !wants_input() || std::exchange(is_rest_due_, true)) return;
  context().post([this, self = Ref(this)] {
    is_rest_due_ = false;
    if (!wants_input()) return;
    const Result<BodyReader::Progress> piece = rest_();
    if (piece) trailers_ += piece.value().trailers;
    if (piece && !piece.value().data.empty()) deliver({.bytes = piece.value().data});
    if (piece && piece.value().status != BodyReader::Status::complete) return deliver_rest_soon();
    rest_ = {};
    finish(piece ? Result<>() : piece.error());
  });
}

}  // namespace gyre::detail
