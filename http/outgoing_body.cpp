#include <http/outgoing_body.hpp>

#include <http/fields.hpp>
#include <http/message_connection.hpp>

#include <fmt/format.h>

#include <charconv>

namespace gyre::detail {

using Kind = Framing::Kind;

void OutgoingBody::begin(MessageConnection& connection, Framing framing) noexcept {
  starter_ = nullptr;
  connection_ = &connection;
  framing_ = framing;
  // Its writes are refused from now on, or a stream without end would go on for nobody.
  if (framing.kind == Kind::none) return finish();
  connection.note_progress();
  connection.advance_soon();
}

void OutgoingBody::add_trailer(std::string_view name, std::string_view value) {
  fmt::format_to(std::back_inserter(trailers_), "{}: {}\r\n", name, value);
}

void OutgoingBody::put(std::string_view bytes, Content /*content*/) {
  start();
  MessageConnection* connection = connection_;
  if (connection == nullptr || bytes.empty()) return;  // an empty chunk would be the last
  if (framing_.kind == Kind::length && bytes.size() > framing_.length - written_) {
    return break_promised_length(written_ + bytes.size());
  }
  written_ += bytes.size();
  if (!connection->has_unsent()) connection->note_progress();

  ByteQueue& output = connection->output();
  if (framing_.kind == Kind::chunks) {
    constexpr std::size_t most_digits = 16;
    char* out = output.reserve(most_digits + crlf.size());
    output.commit(copy_bytes(std::to_chars(out, out + most_digits, bytes.size(), 16).ptr, crlf));
  }
  connection->send(bytes);
  if (framing_.kind == Kind::chunks) output.append(crlf);
  if (output.size() >= mark()) connection->flush();
  set_queued(output.size());
  connection->advance_soon();
}

void OutgoingBody::send_queued() noexcept {
  start();
  if (connection_ != nullptr) connection_->flush();
}

void OutgoingBody::on_last_write() noexcept {
  start();
  if (connection_ == nullptr) return;
  if (framing_.kind == Kind::length && written_ < framing_.length) return break_promised_length(written_);
  if (framing_.kind == Kind::chunks) {
    for (const std::string_view part : {std::string_view("0\r\n"), std::string_view(trailers_), crlf}) {
      connection_->output().append(part);
    }
  }
  finish();
}

void OutgoingBody::finish() noexcept {
  MessageConnection* connection = std::exchange(connection_, nullptr);
  connection->outgoing_ = nullptr;
  set_queued(0);
  end_output();
  connection->on_body_written(written_);
}

void OutgoingBody::break_promised_length(std::uint64_t size) noexcept {
  fail(Error(Errc::invalid_argument,
             fmt::format("{} has {} bytes, but its Content-Length is {}", name_, size, framing_.length)),
       true);
  on_abort();
}

void OutgoingBody::cut_short(const Error& cause) noexcept {
  starter_ = nullptr;
  connection_ = nullptr;
  fail(cause);
}

void OutgoingBody::on_abort() noexcept {
  start();
  MessageConnection* connection = connection_;
  if (connection == nullptr) return;
  connection->flush();  // it may hold earlier messages, which are whole
  framing_.kind == Kind::until_close ? connection->reset() : connection->cut_off();
}

void OutgoingBody::on_dropped() noexcept {
  if (!refuses_writes()) abort(Error(Errc::closed, describe() + " was dropped before its end"));
}

}  // namespace gyre::detail
