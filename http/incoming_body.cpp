#include <http/incoming_body.hpp>

#include <http/message_connection.hpp>

namespace gyre::detail {

void IncomingBody::finish(const Result<>& outcome) noexcept {
  connection_ = nullptr;
  is_complete_ = static_cast<bool>(outcome);
  if (!is_complete_ || !is_handler_busy()) end_input(outcome);
}

void IncomingBody::on_reader_changed() noexcept {
  if (is_complete_ && !is_handler_busy()) return end_input();
  MessageConnection* connection = connection_;
  if (connection == nullptr) return;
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

}  // namespace gyre::detail
