#pragma once

// What contexts have for NATS, in order, until the link's thread takes it.
//
// Letters are copied end to end into one buffer, which that thread swaps for its own, so a warm outbox does
// not allocate. The lock is never held during a call of the client. A letter's position is the number of
// bytes that had been added once it was.

#include <gyre/promise.hpp>

#include <condition_variable>
#include <map>
#include <mutex>

namespace gyre::detail::nats {

class Channel;

/// One thing for the link to do. In a letter that was taken, `reply_subject` and `field_value` end in a zero.
struct Letter {
  enum class Kind : std::uint8_t { send, publish, request, reply, failure, subscribe, unsubscribe, confirm };

  [[nodiscard]] bool is_message() const noexcept { return kind < Kind::subscribe; }
  [[nodiscard]] bool is_checked_send() const noexcept { return kind == Kind::send && number != 0; }

  Kind kind;
  Channel* channel;
  std::uint64_t number = 0;             ///< Of the request, the send's check or the registration.
  std::string_view reply_subject = {};  ///< Where a reply or failure goes.
  std::string_view field_value = {};
  std::string_view payload = {};
};

class Outbox {
 public:
  struct Receipt {
    enum class Status : std::uint8_t { below_mark, at_mark, at_limit, closed };
    Status status;
    std::uint64_t position = 0;
  };

  /// The letters that were taken at one time.
  class Batch {
   public:
    /// Its views live until the next `take`.
    std::optional<Letter> next() noexcept;

    /// That of the letter that `next` gave last.
    [[nodiscard]] std::uint64_t position() const noexcept { return start_ + read_; }
    [[nodiscard]] bool is_at_end() const noexcept { return read_ == bytes_.size(); }

   private:
    friend class Outbox;
    std::string bytes_;
    std::size_t read_ = 0;
    std::uint64_t start_ = 0;
  };

  Outbox(std::size_t mark, std::size_t limit) noexcept : mark_(mark), limit_(limit) {}

  // Any thread.

  /// The limit is for messages only.
  Receipt add(const Letter& letter);

  /// Ready once at most the mark's bytes wait up to `position`. Fails if the outbox is abandoned first.
  Future<> wait_for_room(std::uint64_t position, ContextCore& home);

  /// While the connection is down, letters are kept here.
  void set_connected(bool is_connected);
  [[nodiscard]] bool is_connected() const noexcept { return is_connected_.load(std::memory_order_relaxed); }

  /// Ends the waits of the link's thread, for good.
  void stop_waiting();
  [[nodiscard]] bool has_stopped_waiting() const noexcept {
    return has_stopped_.load(std::memory_order_relaxed);
  }

  // For the link's thread.

  /// False if there are no letters.
  bool take(Batch& batch);
  void wait_for_letters();

  /// False if there will be no connection.
  bool wait_for_connection();

  /// The letters up to `position` have left.
  void make_room(std::uint64_t position);

  /// Accepts no more letters.
  void close();

  /// Fails the waits for room, now and later.
  void abandon(const Error& error);

 private:
  template <class F>
  void change_and_wake(F change);

  std::size_t mark_;
  std::size_t limit_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string bytes_;
  std::uint64_t added_ = 0;
  std::uint64_t gone_ = 0;
  std::multimap<std::uint64_t, Promise<>> waiting_for_room_;  ///< By position.
  std::optional<Error> abandoned_;
  bool is_link_asleep_ = false;
  bool is_closed_ = false;
  // These change under the lock, and waits read them under it. Other reads are hints, and relaxed. They are
  // read for each letter, so they keep off the senders' cache lines.
  alignas(cache_line) std::atomic<bool> is_connected_ = false;
  std::atomic<bool> has_stopped_ = false;
};

}  // namespace gyre::detail::nats
