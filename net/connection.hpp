#pragma once

#include <gyre/detail/alarm.hpp>
#include <gyre/detail/piece.hpp>
#include <net/transport.hpp>
#include <runtime/context/watcher.hpp>

namespace gyre::detail {

class ConnectionGroup;

/// A connected socket on the data path, plain or TLS, as the base of a protocol. While it is idle it holds no
/// buffer: input is read into a block that the thread lends, and output is gathered and leaves in one call.
///
/// Only its context touches it. It can close inside any call that sends or receives, so its subclass frees it
/// in a later task.
class Connection : public Watcher, public Listed<Connection> {
 public:
  /// Any thread.
  [[nodiscard]] const net::SocketAddress& peer() const noexcept { return peer_; }

  /// Null for a plain socket, and once it has closed.
  [[nodiscard]] const TlsSession* tls() const noexcept { return tls_.get(); }

  /// Its group is closing: it finishes its work in flight, if any, and closes.
  virtual void drain() noexcept = 0;

  /// Closes now. If that cuts its output short, the peer gets a reset, which it cannot take for a proper end.
  void cut_off() noexcept;

 protected:
  /// Above this much unsent output, a protocol stops producing more.
  static constexpr std::size_t output_mark = 64UZ * 1024;

  /// From this size on, a system call costs less than a copy.
  static constexpr std::size_t large_piece = 16UZ * 1024;

  /// It starts to read, and is in `group` until it closes.
  Connection(ConnectionGroup& group, Transport transport);
  virtual ~Connection() = default;

  // What a protocol is told.

  /// Called while reading is on. It gives what `receive` does, or false if it leaves the input alone.
  virtual bool on_readable() noexcept { return receive(); }

  /// With no bytes at the end of the input.
  virtual void on_input(const Piece& piece) noexcept = 0;

  /// Output that the kernel had no room for has moved on, perhaps only in part.
  virtual void on_output_moved() noexcept = 0;

  virtual void on_deadline() noexcept = 0;

  /// It is about to close. What the peer sent before can still be received.
  virtual void on_send_failed() noexcept {}

  /// Called once. `outcome` fails with `Errc::closed` and the cause after a reset or a failed write.
  virtual void on_closed(const Result<>& outcome) noexcept = 0;

  /// Whether more output is to come, of which only the end of the connection would mark the end.
  [[nodiscard]] virtual bool is_output_unfinished() const noexcept { return false; }

  // What it does.

  /// Only while it is open.
  [[nodiscard]] ConnectionGroup& group() const noexcept { return *group_; }

  void set_reading(bool is_reading) {
    if (is_reading != interest().read) change_reading(is_reading);
  }

  /// Reads once, if reading is on. True if that filled the block, so that more may be waiting.
  bool receive() noexcept;

  /// What is appended leaves with the next flush.
  [[nodiscard]] ByteQueue& output() noexcept { return output_; }
  [[nodiscard]] bool has_unsent() const noexcept { return !output_.empty() || (tls_ && tls_->has_unsent()); }

  /// Appends `bytes`. A large piece is offered to the kernel first, to save copying it.
  [[gnu::always_inline]] void send(std::string_view bytes) {
    if (bytes.size() < large_piece) return output_.append(bytes);
    send_with(bytes);
  }

  /// What the kernel does not take leaves when it has room.
  void flush() noexcept override {
    if (has_unsent()) send_with({});
  }

  /// Has `on_output_moved` called when the kernel has room, for one who writes to the descriptor itself.
  void await_room() { set_interest({.read = interest().read, .write = true}); }

  /// Flushes, with TLS's own ending. True once all is with the kernel; until then, call it again when the
  /// output has moved.
  [[nodiscard]] bool finish_output() noexcept;

  /// Moving it later costs nothing: the alarm is left as it is, and set again when it rings.
  void set_deadline(TimePoint deadline) {
    if (deadline_ && deadline_->rings_by(deadline)) [[likely]] {
      deadline_->time = deadline;
    } else {
      arm(deadline);
    }
  }

  /// Closes the descriptor, and drops what is unsent.
  void disconnect(const Result<>& outcome = {}) noexcept;

  /// As `disconnect`, but the peer gets a reset.
  void reset(const Result<>& outcome = {}) noexcept;

  /// Closes, but keeps the socket for another protocol, which must take its place in the group at once.
  Result<Transport> hand_over();

 private:
  /// Only a connection that has had a deadline has one.
  class Deadline final : public Alarm, public Cached {
   public:
    explicit Deadline(Connection& owner) noexcept : owner_(owner) {}
    ~Deadline() override { disarm(); }
    [[nodiscard]] bool rings_by(TimePoint moment) const noexcept {
      return is_armed() && deadline() <= moment;
    }

    TimePoint time = TimePoint::max();

   private:
    void on_due() noexcept override { owner_.on_due(); }
    Connection& owner_;
  };

  void on_ready(Readiness readiness) noexcept final;
  void on_due() noexcept;
  void arm(TimePoint deadline);
  bool read_once() noexcept;
  void keep_reading() noexcept;
  void change_reading(bool is_reading);
  void attend_to_tls() noexcept;
  void send_with(std::string_view more) noexcept;
  bool send_now(std::string_view& more) noexcept;
  void break_off(int error) noexcept;
  void leave() noexcept;

  ConnectionGroup* group_;
  ByteQueue output_;
  std::unique_ptr<TlsSession> tls_;
  std::unique_ptr<Deadline> deadline_;
  net::SocketAddress peer_;
};

}  // namespace gyre::detail
