#pragma once

// The senders' side of a consumer: it counts messages in, and makes senders wait for room.
//
// The messages themselves travel as tasks of the consumer's context. A sender first takes a number here, with
// a swap that also checks the closed flag and the limit, and must then post exactly one task. Closing fixes
// the total, and the receiver keeps the context from ending until that many have arrived. So a message that
// was accepted is always accounted for, and a sender that has a number may use the receiver and its context.
//
// `accepted_` and `taken_` carry no data, which goes by the queue. They are in separate cache lines, and
// senders look at `taken_` only when their last sight of it would put them at the mark. `taken_` only
// grows, so a stale sight of it, or a cached one, makes the mailbox seem fuller and never emptier.

#include <gyre/detail/dispatch.hpp>
#include <gyre/promise.hpp>

#include <list>
#include <map>
#include <mutex>

namespace gyre::detail {

class Receiver;
class Route;

class Mailbox {
 public:
  struct Ticket {
    enum class Status : std::uint8_t { below_mark, at_mark, at_limit, closed };
    Status status;
    std::uint64_t number = 0;  ///< From 1.
  };

  /// Where it stands among the routes. Guarded by their lock.
  struct Listing {
    Route* route = nullptr;
    std::size_t index = 0;
  };

  Mailbox(ContextCore& context, Receiver& receiver, std::string_view name, std::size_t mark,
          std::size_t limit);

  // For senders, on any thread.

  /// With `ignores_limit`, it fails only if the mailbox is closed.
  Ticket accept(bool ignores_limit = false) noexcept {
    std::uint64_t accepted = accepted_.load(std::memory_order_relaxed);
    while ((accepted & closed_flag) == 0) {
      // Either count may be the newer one, so their difference is never taken.
      std::uint64_t taken = last_seen_taken_.load(std::memory_order_relaxed);
      if (accepted >= taken + mark_ && is_time_to_look(accepted, taken)) [[unlikely]] {
        taken = look_at_taken();
        if (accepted >= taken + mark_)
          next_look_.store(accepted + sends_between_looks, std::memory_order_relaxed);
        if (accepted >= taken + limit_ && !ignores_limit) return {.status = Ticket::Status::at_limit};
      }
      if (accepted_.compare_exchange_weak(accepted, accepted + 1, std::memory_order_relaxed)) {
        return {.status = accepted < taken + mark_ ? Ticket::Status::below_mark : Ticket::Status::at_mark,
                .number = accepted + 1};
      }
    }
    return {.status = Ticket::Status::closed};
  }

  /// Only with a ticket whose task has not run.
  [[nodiscard]] ContextCore& context() const noexcept { return context_; }
  [[nodiscard]] Receiver& receiver() const noexcept { return receiver_; }
  [[nodiscard]] const Ref<AddressName>& name_for_requests() const noexcept { return name_; }
  [[nodiscard]] std::size_t limit() const noexcept { return limit_; }

  /// Counts a published message that found no room. True if that begins a gap, for which it has taken a
  /// number.
  [[nodiscard]] bool count_missed();

  /// Whether message `number` is among the first `mark` that wait, or has been taken.
  [[nodiscard]] bool has_room_for(std::uint64_t number) noexcept { return look_at_taken() + mark_ >= number; }

  /// Ready once it has, and a little to spare. On the context of the future.
  Future<> wait_for_room(std::uint64_t number);

  /// Accepts no more. True if this call did so.
  bool close() noexcept {
    return (accepted_.fetch_or(closed_flag, std::memory_order_relaxed) & closed_flag) == 0;
  }
  [[nodiscard]] bool is_closed() const noexcept {
    return (accepted_.load(std::memory_order_relaxed) & closed_flag) != 0;
  }

  [[nodiscard]] Listing& listing() noexcept { return listing_; }

  void retain() noexcept { owners_.add(); }
  void release() noexcept {
    if (owners_.drop()) delete this;
  }

  // For the receiver.

  [[nodiscard]] std::uint64_t accepted() const noexcept {
    return accepted_.load(std::memory_order_relaxed) & ~closed_flag;
  }

  /// The size of the oldest gap.
  [[nodiscard]] std::size_t take_missed() noexcept;

  /// A message has left the mailbox. This store and load, and their mirror in `wait_for_room`, are
  /// sequentially consistent, so one side sees the other.
  void count_taken() noexcept {
    const std::uint64_t taken = taken_.load(std::memory_order_relaxed) + 1;
    taken_.store(taken);
    if (taken >= next_wake_.load()) [[unlikely]]
      wake_senders();
  }

  /// What waits will not be delivered, so the senders that wait for room fail, now and later.
  void turn_senders_away() noexcept;

 private:
  /// Published messages that were missed with none accepted between them.
  struct Gap {
    std::uint64_t number;
    std::size_t missed;
  };

  static constexpr std::uint64_t closed_flag = std::uint64_t{1} << 63U;

  /// Each look takes the line from the consumer, just when that is behind. So after a look that found it at
  /// the mark, tickets say so for a while without looking. Their futures look for themselves, if anybody asks
  /// them.
  static constexpr std::uint64_t sends_between_looks = 128;

  [[nodiscard]] bool is_time_to_look(std::uint64_t accepted, std::uint64_t taken) const noexcept {
    return accepted >= next_look_.load(std::memory_order_relaxed) || accepted >= taken + limit_;
  }

  std::uint64_t look_at_taken() noexcept {
    const std::uint64_t taken = taken_.load(std::memory_order_relaxed);
    last_seen_taken_.store(taken, std::memory_order_relaxed);
    return taken;
  }

  void wake_senders() noexcept;
  [[nodiscard]] Error gone_error() const;

  alignas(cache_line / 2) Atomic<std::uint64_t> accepted_ = 0;
  Atomic<std::uint64_t> last_seen_taken_ = 0;
  Atomic<std::uint64_t> next_look_ = 0;
  std::uint64_t mark_;
  std::uint64_t limit_;
  ContextCore& context_;
  Ref<AddressName> name_;
  OwnerCount owners_;

  // Seldom used, and so what keeps the two busy lines apart.
  std::mutex mutex_;
  std::multimap<std::uint64_t, Promise<>, std::less<>,
                CachedAllocator<std::pair<const std::uint64_t, Promise<>>>>
      waiting_senders_;  ///< By the value of `taken_` that they wait for.
  bool turns_senders_away_ = false;
  Listing listing_;
  std::list<Gap> gaps_;
  Receiver& receiver_;

  alignas(cache_line / 2) Atomic<std::uint64_t> taken_ = 0;
  Atomic<std::uint64_t> next_wake_ = UINT64_MAX;
};

}  // namespace gyre::detail
