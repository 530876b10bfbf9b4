#pragma once

// A lock-free, unbounded queue of tasks from many producers to one consumer.
//
// Records are packed into segments, which are zeroed before use and aligned to their size, so an address
// alone tells how much room is left behind it. `tail_` holds the next free address, two flags, and the low
// bits of the number of places taken, so that counting them costs a producer no second atomic step.
//
// - A producer takes its place with one compare-and-swap on `tail_`, fills it, and stores the record's step
//   with release order. The consumer loads steps with acquire order, and does not look at `tail_` while it
//   has work. Places are consumed in the order taken, so the queue is FIFO across all producers.
// - A producer follows no pointer before its swap has succeeded, and an equal `tail_` is always the same
//   free place, so segments can be reused with no risk of ABA.
// - The consumer says that it sleeps by swapping the flag into a `tail_` that equals its own position. The
//   next producer's swap takes the flag out and obliges it to wake the consumer. Both sides change one word,
//   so no wake-up can be lost, and no fence is needed.
// - Every change of `tail_` is an acquire-release swap. That hands the zeroing of a segment to each producer
//   that writes into it, and all that a producer did before its swap to each later one.
// - A producer that is refused has read the closed flag with acquire order. So it sees all that the consumer
//   did before closing, and may clean up in its place.

#include <gyre/detail/tally.hpp>
#include <gyre/detail/task.hpp>

#include <vector>

namespace gyre::detail {

class TaskQueue {
 public:
  /// A place that its producer must complete, even if only to be skipped.
  struct Place {
    Task* task;      ///< Null if the queue is closed.
    bool must_wake;  ///< The consumer sleeps, and this producer is the one to wake it.
  };

  /// `segment_size` is a power of two. Up to `spares` used segments are kept.
  TaskQueue(std::size_t segment_size, std::size_t spares);
  TaskQueue(const TaskQueue&) = delete;
  TaskQueue& operator=(const TaskQueue&) = delete;
  ~TaskQueue();

  /// Any thread.
  Place reserve(std::size_t size) {
    std::uint64_t tail = tail_.load(std::memory_order_relaxed);
    if ((tail & (flags | count_is_full)) == 0 && fits(tail, size) &&
        tail_.compare_exchange_weak(tail, tail + size + one_place, std::memory_order_acq_rel,
                                    std::memory_order_relaxed)) [[likely]] {
      // The consumer has the lines ahead, having zeroed them, and the next swap waits for this record's
      // stores.
      prefetch_for_writing(reinterpret_cast<std::uintptr_t>(address(tail)) + prefetch_distance);
      return {.task = &Task::at(address(tail)), .must_wake = false};
    }
    return reserve_slowly(size);
  }

  /// Any thread. While producers are at work, it may for a moment be up to 128 short for each.
  [[nodiscard]] std::int64_t places_taken() const noexcept {
    // Acquire order keeps `tail_` from being older, and so from counting the same places again.
    const std::int64_t earlier = earlier_places_.load(std::memory_order_acquire);
    return earlier + places_in(tail_.load(std::memory_order_relaxed));
  }

  /// Any thread.
  [[nodiscard]] std::int64_t tasks_started() const noexcept { return tasks_started_.get(); }

  // The rest is the consumer's.

  /// Only a hint, which may be late: `run_one` acquires the record, and `begin_sleep` decides about sleep.
  [[nodiscard]] bool has_task() const noexcept {
    return Task::at(head_).step.load(std::memory_order_relaxed) != nullptr;
  }

  /// Runs the oldest record. False if there is none, or its producer is still writing it.
  bool run_one() noexcept {
    Task& task = Task::at(head_);
    const Task::Step step = task.step.load(std::memory_order_acquire);
    if (step == nullptr) return false;
    enter(task.context);
    tasks_started_.add(step != &Task::link_step ? 1 : 0);
    const std::size_t size = step(task);
    head_ += size;
    if (size == 0) [[unlikely]]
      follow_link();
    return true;
  }

  /// Asks the next producer for a wake-up. False if a place has been taken that has not been run.
  [[nodiscard]] bool begin_sleep() noexcept;

  /// Withdraws that request. True if a producer has taken it up already.
  [[nodiscard]] bool end_sleep() noexcept;

  /// Makes all the spare segments that it may keep.
  void fill_spares();

  /// Refuses all later producers, and runs the tasks of the earlier ones.
  void close_and_drain() noexcept;

 private:
  static constexpr std::uintptr_t prefetch_distance = 512;
  static constexpr std::uint64_t sleeping = 1;
  static constexpr std::uint64_t closed = 2;
  static constexpr std::uint64_t flags = sleeping | closed;

  // The count has the byte above a 48-bit address. The top byte is left alone, since Arm keeps tags there.
  static constexpr std::uint64_t one_place = std::uint64_t{1} << 48U;
  static constexpr std::uint64_t count_is_full = 128 * one_place;
  static constexpr std::uint64_t count_bits = 255 * one_place;

  static std::byte* address(std::uint64_t tail) noexcept {
    return reinterpret_cast<std::byte*>(static_cast<std::uintptr_t>(tail & ~(flags | count_bits)));
  }

  static std::int64_t places_in(std::uint64_t tail) noexcept {
    return static_cast<std::int64_t>((tail & count_bits) / one_place);
  }

  /// Leaves room for a link.
  [[nodiscard]] bool fits(std::uint64_t position, std::size_t size) const noexcept {
    return (position & (segment_size_ - 1)) + size + sizeof(Task) <= segment_size_;
  }

  Place reserve_slowly(std::size_t size);
  void follow_link() noexcept;
  [[nodiscard]] std::byte* head_segment() const noexcept;
  std::byte* take_spare() noexcept;
  std::byte* take_segment();
  [[nodiscard]] std::byte* new_segment() const;
  [[nodiscard]] bool has_room_for_spare() const noexcept;
  void recycle(std::byte* segment) noexcept;
  void free_spares() noexcept;
  void free_segment(std::byte* segment) const noexcept;

  alignas(cache_line) Atomic<std::uint64_t> tail_;
  Atomic<std::int64_t> earlier_places_ = 0;  ///< Those that have been taken out of the count in `tail_`.
  std::size_t segment_size_;

  // A ring of zeroed segments, which the consumer fills and the producers empty.
  std::vector<Atomic<std::byte*>> spares_;
  Atomic<std::uint64_t> spares_given_ = 0;
  Atomic<std::uint64_t> spares_taken_ = 0;

  alignas(cache_line) std::byte* head_;
  Tally tasks_started_;
};

}  // namespace gyre::detail
