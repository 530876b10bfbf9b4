#pragma once

// A lock-free, unbounded queue of tasks from many producers to one consumer.
//
// Records are packed into segments, which are zeroed before use and aligned to their size, so an address
// alone tells how much room is left behind it. `tail_` holds the next free address and two flags.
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
    std::uintptr_t tail = tail_.load(std::memory_order_relaxed);
    if ((tail & flags) == 0 && fits(tail, size) &&
        tail_.compare_exchange_weak(tail, tail + size, std::memory_order_acq_rel, std::memory_order_relaxed))
        [[likely]] {
      // The consumer has the lines ahead, having zeroed them, and the next swap waits for this record's
      // stores.
      prefetch_for_writing(tail + prefetch_distance);
      return {.task = &Task::at(address(tail)), .must_wake = false};
    }
    return reserve_slowly(size);
  }

  // The rest is the consumer's.

  [[nodiscard]] bool has_task() const noexcept {
    return Task::at(head_).step.load(std::memory_order_relaxed) != nullptr;
  }

  /// Runs the oldest record. False if there is none, or its producer is still writing it.
  bool run_one() noexcept {
    Task& task = Task::at(head_);
    const Task::Step step = task.step.load(std::memory_order_acquire);
    if (step == nullptr) return false;
    enter(task.context);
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

  /// Refuses all later producers, and runs the tasks of the earlier ones.
  void close_and_drain() noexcept;

 private:
  static constexpr std::uintptr_t prefetch_distance = 512;
  static constexpr std::uintptr_t sleeping = 1;
  static constexpr std::uintptr_t closed = 2;
  static constexpr std::uintptr_t flags = sleeping | closed;

  static std::byte* address(std::uintptr_t tail) noexcept {
    return reinterpret_cast<std::byte*>(tail & ~flags);
  }

  /// Leaves room for a link.
  [[nodiscard]] bool fits(std::uintptr_t position, std::size_t size) const noexcept {
    return (position & (segment_size_ - 1)) + size + sizeof(Task) <= segment_size_;
  }

  Place reserve_slowly(std::size_t size);
  void follow_link() noexcept;
  [[nodiscard]] std::byte* head_segment() const noexcept;
  std::byte* take_spare() noexcept;
  std::byte* take_segment();
  void recycle(std::byte* segment) noexcept;
  void free_spares() noexcept;
  void free_segment(std::byte* segment) const noexcept;

  alignas(cache_line) Atomic<std::uintptr_t> tail_;
  std::size_t segment_size_;

  // A ring of zeroed segments, which the consumer fills and the producers empty.
  std::vector<Atomic<std::byte*>> spares_;
  Atomic<std::uint64_t> spares_given_ = 0;
  Atomic<std::uint64_t> spares_taken_ = 0;

  alignas(cache_line) std::byte* head_;
};

}  // namespace gyre::detail
