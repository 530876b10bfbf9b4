#pragma once

#include <http/body_reader.hpp>
#include <net/connection.hpp>

namespace gyre::detail {

class IncomingBody;
class OutgoingBody;

/// What both sides of an HTTP/1 connection share: input that waits for its turn, and the bodies that are
/// under way. It frees itself in a task after it has closed.
///
/// All work happens in `advance`, which reads what can be read, flushes, and settles what to wait for. A call
/// from a user only changes state and asks for that, so no handler ever runs inside another.
class MessageConnection : public Connection, public Cached {
 protected:
  /// Input that cannot be handled yet is kept up to this, and then left with the kernel.
  static constexpr std::size_t unread_mark = 64UZ * 1024;

  using Connection::Connection;

  // What a side is told.

  /// Removes what it can deal with from the front of `input`.
  virtual void read_messages(std::string_view& input) = 0;

  /// Sets reading and the deadline, or closes. `was_held_up` if output was above its mark before the flush.
  virtual void decide_next_step(bool was_held_up) noexcept = 0;

  /// The outgoing body has been queued to its end.
  virtual void on_body_written(std::uint64_t size) noexcept = 0;

  /// The incoming body's reader has given up the rest.
  virtual void on_body_given_up() noexcept {}

  /// What its bodies are to fail with, now that it has closed for `cause`.
  virtual Error explain_closing(const Error& cause) noexcept { return cause; }

  /// Its bodies have been failed with `cause`.
  virtual void on_gone(const Error& cause) noexcept = 0;

  // What it does.

  void advance(std::string_view fresh) noexcept;

  /// As `advance`, but behind the reads of the other sockets that are ready, and its output leaves with
  /// theirs. A system call leaves the processor's caches cold, so like work goes faster in a row.
  void advance_in_batch(std::string_view fresh) noexcept;

  void on_input(const Piece& piece) noexcept override;

  /// Whether the kernel has had no room for its output.
  [[nodiscard]] bool is_output_blocked() const noexcept { return interest().write && has_unsent(); }

  /// Unless an advance is under way or queued. On a worker context, output leaves now.
  void advance_soon() noexcept {
    if (is_on_worker()) flush_soon();
    if (input_ == nullptr) queue_advance();
  }
  void queue_advance() noexcept;

  /// As `advance_soon`, but also behind what the running handler has yet to queue.
  void advance_behind_next_tasks() noexcept;

  /// What `read_messages` has yet to remove. Null outside it.
  [[nodiscard]] std::string_view* input() const noexcept { return input_; }
  [[nodiscard]] const ByteQueue& unread() const noexcept { return unread_; }

  /// Takes the input that follows the message that was read last.
  ByteQueue take_unread();

  [[nodiscard]] bool has_input_ended() const noexcept { return has_input_ended_; }
  [[nodiscard]] bool is_advance_queued() const noexcept { return is_advance_queued_; }

  /// When a byte last moved, or the wait for one began.
  void note_progress() noexcept { has_progressed_ = true; }
  [[nodiscard]] TimePoint last_progress() noexcept {
    if (has_progressed_) last_progress_ = context().now();
    has_progressed_ = false;
    return last_progress_;
  }

  // Bodies. It has no share in either: one that is dropped says so first.

  void attach(IncomingBody& body) noexcept;
  [[nodiscard]] IncomingBody* incoming() const noexcept { return incoming_; }

  /// Gives the next piece of `input` to the incoming body, which wants it, or with none skips it. At the end
  /// of the body, that is finished.
  void deliver(const BodyReader::Progress& progress) noexcept;
  void finish_incoming(const Result<>& outcome) noexcept;

  /// Its head is in the output already.
  void attach(OutgoingBody& body, Framing framing) noexcept;
  [[nodiscard]] OutgoingBody* outgoing() const noexcept { return outgoing_; }

 private:
  friend class IncomingBody;
  friend class OutgoingBody;

  void flush() noexcept final;
  void send_output() noexcept;
  void on_output_moved() noexcept final;
  void on_closed(const Result<>& outcome) noexcept final;
  [[nodiscard]] bool is_output_unfinished() const noexcept final;

  ByteQueue unread_;
  std::string_view* input_ = nullptr;
  IncomingBody* incoming_ = nullptr;
  OutgoingBody* outgoing_ = nullptr;
  TimePoint last_progress_;
  bool has_input_ended_ = false;
  bool has_progressed_ = true;
  bool is_advance_queued_ = false;
  bool is_in_batch_ = false;
};

}  // namespace gyre::detail
