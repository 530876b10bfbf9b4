#include <http/outgoing_body.hpp>

#include <http/fields.hpp>
#include <http/gzip.hpp>
#include <http/message_connection.hpp>
#include <runtime/context/context_state.hpp>

#include <fcntl.h>
#include <fmt/format.h>

#include <charconv>

namespace gyre::detail {

using Kind = Framing::Kind;

struct OutgoingBody::Compression {
  Compression(int level, std::optional<std::uint64_t> promised) : encoder(level), length(promised) {}

  GzipEncoder encoder;
  std::optional<std::uint64_t> length;
  std::uint64_t taken = 0;
  bool is_step_due = false;
};

OutgoingBody::OutgoingBody(ContextCore& context, const char* name, net::QueueLimits limits,
                           Starter* starter) noexcept
    : Stream(context, Sides::output, limits), starter_(starter), name_(name) {}

OutgoingBody::~OutgoingBody() = default;

void OutgoingBody::begin(MessageConnection& connection, Framing framing) noexcept {
  starter_ = nullptr;
  connection_ = &connection;
  framing_ = framing;
  // Its writes are refused from now on, or a stream without end would go on for nobody.
  if (framing.kind == Kind::none) return finish();
  connection.note_progress();
  connection.advance_behind_next_tasks();  // a pipe's first piece then leaves with the head
}

void OutgoingBody::add_trailer(std::string_view name, std::string_view value) {
  fmt::format_to(std::back_inserter(trailers_), "{}: {}\r\n", name, value);
}

void OutgoingBody::put(std::string_view bytes, Content /*content*/) {
  start();
  if (connection_ == nullptr || bytes.empty()) return;
  if (is_socket_lent_) [[unlikely]]
    return abort(Error(Errc::invalid_argument, describe() + " is a file, and cannot be written to"));
  compression_ ? put_compressed(bytes) : frame(bytes);
}

void OutgoingBody::frame(std::string_view bytes) {
  MessageConnection* connection = connection_;
  if (bytes.empty()) return update_queued();  // an empty chunk would be the last
  if (framing_.kind == Kind::length && bytes.size() > framing_.length - written_) {
    return break_promised_length(written_ + bytes.size(), framing_.length);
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
  update_queued();
  connection->advance_soon();
}

void OutgoingBody::update_queued() noexcept {
  if (connection_ == nullptr) return;
  const std::size_t size =
      connection_->output().size() + (compression_ ? compression_->encoder.waiting() : 0);
  set_queued(awaits_socket_ ? std::max(size, mark()) : size);
}

void OutgoingBody::send_queued() noexcept {
  start();
  if (compression_) compress_some();
  if (connection_ != nullptr) connection_->flush();
}

void OutgoingBody::on_last_write() noexcept {
  start();
  if (connection_ == nullptr) return;
  if (!compression_) return frame_end();
  const std::optional<std::uint64_t> length = compression_->length;
  if (length && compression_->taken < *length) return break_promised_length(compression_->taken, *length);
  compress_some();
}

void OutgoingBody::frame_end() noexcept {
  if (framing_.kind == Kind::length && written_ < framing_.length) {
    return break_promised_length(written_, framing_.length);
  }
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
  compression_.reset();
  set_queued(0);
  end_output();
  connection->on_body_written(written_);
}

void OutgoingBody::break_promised_length(std::uint64_t size, std::uint64_t length) noexcept {
  fail(Error(Errc::invalid_argument,
             fmt::format("{} has {} bytes, but its Content-Length is {}", name_, size, length)),
       true);
  on_abort();
}

void OutgoingBody::cut_short(const Error& cause) noexcept {
  starter_ = nullptr;
  connection_ = nullptr;
  compression_.reset();
  fail(cause);
}

void OutgoingBody::on_abort() noexcept {
  start();
  MessageConnection* connection = connection_;
  if (connection == nullptr) return;
  connection->flush();  // it may hold earlier messages, which are whole
  connection->cut_off();
}

void OutgoingBody::on_dropped() noexcept {
  if (!refuses_writes()) abort(Error(Errc::closed, describe() + " was dropped before its end"));
}

// Compression.

void OutgoingBody::compress(int level, std::optional<std::uint64_t> length) {
  compression_ = std::make_unique<Compression>(level, length);
}

void OutgoingBody::put_compressed(std::string_view bytes) {
  compression_->taken += bytes.size();
  const std::optional<std::uint64_t> length = compression_->length;
  if (length && compression_->taken > *length) return break_promised_length(compression_->taken, *length);
  compression_->encoder.add(bytes);
  // A worker's handler may be about to block. On a loop, a turn's writes are gathered first.
  if (connection_->is_on_worker()) return compress_some();
  update_queued();
  compress_next_turn();
}

/// One slice on a loop, and all on a worker.
void OutgoingBody::compress_some() noexcept {
  do {
    frame(compression_->encoder.step(is_output_ending()));
    if (connection_ == nullptr) return;
  } while (compression_->encoder.waiting() > 0 && connection_->is_on_worker());
  if (compression_->encoder.waiting() > 0) return compress_next_turn();
  if (is_output_ending()) frame_end();
}

/// A task that posts itself could run many times in one turn, but a timer cannot. It also keeps a body alive
/// that has been ended and dropped.
void OutgoingBody::compress_next_turn() {
  if (std::exchange(compression_->is_step_due, true)) return;
  ContextState::of(context()).handle().set_timer(std::chrono::seconds(0), [self = Ref(this)] {
    if (!self->compression_) return;
    self->compression_->is_step_due = false;
    self->compress_some();
  });
}

// Lending the socket.

Descriptor OutgoingBody::lend_socket() noexcept {
  if (connection_ == nullptr || connection_->tls() != nullptr || framing_.kind != Kind::length) return {};
  // The connection may close its own meanwhile, and that number be used again.
  Descriptor socket(::fcntl(connection_->descriptor(), F_DUPFD_CLOEXEC, 0));
  is_socket_lent_ = static_cast<bool>(socket);
  return socket;
}

Future<> OutgoingBody::flushed() {
  send_queued();
  return connection_ != nullptr && connection_->has_unsent() ? socket_has_room() : Future<>();
}

Future<> OutgoingBody::socket_has_room() {
  awaits_socket_ = true;
  if (connection_ != nullptr) connection_->await_room();
  update_queued();
  return wait_for(Event::room);
}

}  // namespace gyre::detail
