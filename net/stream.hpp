#pragma once

#include <gyre/net/stream.hpp>
#include <net/check_caller.hpp>

namespace gyre::detail {

/// What is behind a `Reader` and a `Writer`: who reads, who waits, and the one rule of back-pressure.
/// A subclass moves the bytes.
///
/// It has an input and an output, and each is open until it has ended or failed. Only its context touches it,
/// but for the members that say otherwise. The last owner does not free it, but carries its share to the
/// context in a task. So the count is never zero while it lives, and it outlives any handler that it is in.
class Stream : public Cached {
 public:
  /// What can be waited for.
  enum class Event : std::uint8_t { piece, input_end, room, output_end, both_ends, shutdown };

  /// Who set the data handler.
  enum class Consumer : bool { user, pipe };

  /// A wait that is in the stream's list.
  class Wait : public Listed<Wait> {
   public:
    [[nodiscard]] Event event() const noexcept { return event_; }

    /// For a wait for a piece, success is the end of the input.
    virtual void settle(const Result<>& outcome) noexcept = 0;
    virtual void take(const Piece& /*piece*/) noexcept {}

   protected:
    explicit Wait(Event event) noexcept : event_(event) {}
    ~Wait() = default;

   private:
    Event event_;
  };

  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  // Any thread.

  void retain() noexcept { owners_.fetch_add(1, std::memory_order_relaxed); }
  void release() noexcept;
  [[nodiscard]] ContextCore& context() const noexcept { return *context_.get(); }

  /// Names it in errors.
  [[nodiscard]] virtual std::string describe() const = 0;

  Future<> write(std::string_view bytes, Content content = Content::binary);
  [[nodiscard]] bool refuses_writes() const noexcept {
    return refuses_writes_.load(std::memory_order_relaxed);
  }
  Future<> end();
  void flush_now();

  /// Refuses the rest of the input, and ends the output.
  Future<> close();

  void abort(const Error& cause);

  /// Whether a pipe has written a part of its source to it, and has more to come.
  void set_mid_pipe(bool is_mid_pipe);

  /// Its input is to be the body of a message. False if it has been one before.
  [[nodiscard]] bool claim_as_body() noexcept {
    return !is_claimed_.exchange(true, std::memory_order_relaxed);
  }

  /// Costs nothing more if the future is only dropped.
  Future<> wait_for(Event event);

  /// Throws on the wrong thread, with the name of the `call`. False if the context has ended.
  [[nodiscard]] bool check_caller(const char* call) const {
    return detail::check_caller(context(), call, [this] { return describe(); });
  }

  // On the context.

  /// See `net/stream_read.hpp`. If its event has happened, `wait` is settled at once.
  void enlist(Wait& wait) noexcept;
  void withdraw(Wait& wait) noexcept;

  /// Null for none. Throws while a read waits, or while a pipe has the stream.
  void set_handler(Ref<DataHandler> handler, Consumer consumer = Consumer::user);
  void set_paused(bool is_paused) noexcept;

  /// A user's handler for it has failed. Unless that came of its own closing, it is aborted, and the failure
  /// goes to those who wait for the end of the input, or else is reported.
  void on_handler_failed(const Error& error) noexcept;

  /// Whether `error` is what the stream failed with.
  [[nodiscard]] bool has_failed_with(const Error& error) const noexcept {
    return failure_ && failure_->what() == error.what();
  }

  /// What it has failed with, if anything. The caller sees that someone hears of it.
  [[nodiscard]] const Error* take_failure() noexcept {
    owes_report_ = false;
    return failure_.get();
  }

 protected:
  enum class Sides : std::uint8_t { input, output, both };

  /// With one owner. Any thread.
  Stream(ContextCore& context, Sides sides, net::QueueLimits limits = {}) noexcept;
  virtual ~Stream();

  // What a subclass is told. No call delivers a piece before it returns: that takes a task or an event.

  /// `wants_input`, `is_input_open` or `is_handler_busy` may have changed.
  virtual void on_reader_changed() noexcept {}

  /// Queues bytes, and calls `set_queued`.
  virtual void put(std::string_view /*bytes*/, Content /*content*/) {}
  virtual void send_queued() noexcept {}

  /// No more will be put. Once all is out, it calls `end_output`.
  virtual void on_last_write() noexcept { end_output(); }

  /// Both sides have failed by `abort`. It frees what it holds.
  virtual void on_abort() noexcept = 0;

  virtual void on_data_handler_failed(const Error& error) noexcept { on_handler_failed(error); }

  /// A write has been refused, since the queue is past its limit. Any thread.
  virtual void on_overflow(const Error& error) { abort(error); }

  /// No handle, wait or handler is left. `close` follows.
  virtual void on_dropped() noexcept {}

  /// Asked when no handle, wait or handler is left, and `close` has been called. If so, it lives until
  /// `end_remaining_work`.
  [[nodiscard]] virtual bool has_remaining_work() const noexcept { return false; }

  // What it says.

  /// Only while `wants_input`.
  void deliver(const Piece& piece) noexcept;

  /// All has been delivered, or with a failure no more can be. The output goes on.
  void end_input(const Result<>& outcome = {}) noexcept;
  void set_queued(std::size_t size) noexcept;
  void end_output() noexcept;

  /// Fails the sides that are still open. If nobody ever sees a `cause` that `must_be_seen`, it is reported.
  void fail(const Error& cause, bool must_be_seen = false) noexcept;

  /// Ends the waits for `event`, and says whether there were any.
  bool wake(Event event, const Result<>& outcome = {}) noexcept;

  /// Ends the waits for `Event::shutdown`, now and later, and says whether there were any.
  bool announce_shutdown() noexcept {
    is_shutting_down_ = true;
    return wake(Event::shutdown);
  }

  void end_remaining_work() noexcept {
    if (is_abandoned_) release();
  }

  /// `end`, from the context and without the future.
  void stop_writes() noexcept;

  // What it asks.

  [[nodiscard]] bool wants_input() const noexcept {
    return (has_reader_ || handler_) && !is_paused_ && !is_handler_busy_;
  }
  [[nodiscard]] bool is_input_open() const noexcept { return input_ == State::open; }
  [[nodiscard]] bool is_output_open() const noexcept { return output_ == State::open; }
  [[nodiscard]] bool is_output_ending() const noexcept { return output_ == State::ending; }
  [[nodiscard]] bool has_reader() const noexcept { return has_reader_; }
  [[nodiscard]] bool is_handler_busy() const noexcept { return is_handler_busy_; }
  [[nodiscard]] bool has_users_handler() const noexcept { return handler_ && !is_piped_; }
  [[nodiscard]] bool is_mid_pipe() const noexcept { return is_mid_pipe_ && !refuses_writes(); }
  [[nodiscard]] std::size_t mark() const noexcept { return limits_.mark; }

 private:
  enum class State : std::uint8_t { open, ending, ended, failed };
  class EventWait;

  template <class F>
  void behind_writes(F step) noexcept;
  Future<> write_from_elsewhere(std::string_view bytes, Content content);
  Future<> overflow();
  Error refusal();
  [[nodiscard]] bool has_failed_for(Event event) const noexcept;
  std::optional<Result<>> outcome_of(Event event) noexcept;
  void note_failure(const Error& cause) noexcept;
  void on_side_ended() noexcept;
  void drop_handler() noexcept;
  void let_go() noexcept;

  ContextPin context_;
  Ref<DataHandler> handler_;  ///< While there is one, the stream has a share in itself.
  List<Wait> waits_;          ///< A wait for a piece comes first.
  std::unique_ptr<Error> failure_;

  // What other threads see of the output. Relaxed order is enough: the bytes themselves travel in tasks.
  Atomic<std::size_t> in_transit_ = 0;
  Atomic<std::uint32_t> queued_ = 0;
  net::QueueLimits limits_;
  Atomic<std::uint32_t> owners_ = 1;  ///< Ordered as an `OwnerCount` is.
  Atomic<bool> refuses_writes_;       ///< Relaxed: a write that misses it is checked again on the context.

  Atomic<bool> is_claimed_ = false;  ///< Relaxed: it only picks a winner.

  State input_ : 2;
  State output_ : 2;
  bool has_reader_ : 1 = false;
  bool is_paused_ : 1 = false;
  bool is_piped_ : 1 = false;
  bool is_mid_pipe_ : 1 = false;
  bool is_handler_busy_ : 1 = false;
  bool is_shutting_down_ : 1 = false;
  bool owes_report_ : 1 = false;
  bool is_abandoned_ : 1 = false;  ///< Its remaining work has the last share.
};

/// The stream behind a handle. Any thread.
inline Stream& stream_of(const net::Reader& reader) { return *Access::state(reader); }
inline Stream& stream_of(const net::Writer& writer) { return *Access::state(writer); }

/// Fails unless the mark is above zero and within the limit.
Result<> check(const net::QueueLimits& limits);

}  // namespace gyre::detail
