#pragma once

#include <gyre/detail/alarm.hpp>
#include <net/byte_queue.hpp>
#include <runtime/context/watcher.hpp>

namespace gyre::detail {

/// A connected socket on the data path, as the base of a protocol. While it is idle it holds no buffer: input
/// is read into a block that the thread lends, and output is gathered and leaves in one call.
///
/// Only its context touches it. It frees itself in a task after `close`, so it stays valid for the rest of
/// the handler, and for tasks that were posted while it was open.
class Connection : public Watcher, private Alarm, public Cached {
 public:
  /// Drops what has not been sent.
  void close() noexcept;

 protected:
  /// Above this much unsent output, the protocol stops producing more.
  static constexpr std::size_t output_mark = std::size_t{64} * 1024;

  Connection(ContextCore& context, Descriptor socket) : Watcher(context, std::move(socket), {.read = true}) {}
  ~Connection() override = default;

  /// Empty at the end of the input. The view lives until this returns.
  virtual void on_input(std::string_view bytes) noexcept = 0;

  /// Output that the kernel had no room for has moved on, perhaps only in part.
  virtual void on_output_moved() noexcept = 0;

  virtual void on_deadline() noexcept = 0;

  /// Called once, by `close` or after a reset or a failed write.
  virtual void on_closed() noexcept = 0;

  void set_reading(bool is_reading) { set_interest({.read = is_reading, .write = interest().write}); }

  /// Reads once, if reading is on.
  void receive() noexcept;

  /// What is appended leaves with the next flush.
  [[nodiscard]] ByteQueue& output() noexcept { return output_; }

  /// Appends `bytes`. A large piece is offered to the kernel first, to save copying it.
  void write(std::string_view bytes) {
    if (bytes.size() < large_piece) return output_.append(bytes);
    send(bytes);
  }

  void flush() noexcept final {
    if (!output_.empty()) send({});
  }

  void end_output() noexcept;

  /// Moving it later costs nothing: the alarm is left as it is, and set again when it rings.
  void set_deadline(TimePoint deadline) {
    deadline_ = deadline;
    if (deadline < (is_armed() ? Alarm::deadline() : TimePoint::max()) && is_open()) arm(context(), deadline);
  }

 private:
  static constexpr std::size_t large_piece = std::size_t{16} * 1024;

  void on_ready(Readiness readiness) noexcept final;
  void on_due() noexcept final;
  void send(std::string_view more) noexcept;
  bool send_now(std::string_view& more) noexcept;

  ByteQueue output_;
  TimePoint deadline_ = TimePoint::max();
};

}  // namespace gyre::detail
