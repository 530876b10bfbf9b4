#pragma once

#include <gyre/detail/tally.hpp>
#include <gyre/detail/task.hpp>

namespace gyre::detail {

/// The tasks that an executor posts to itself: the records of `TaskQueue`, without its synchronisation.
class LocalQueue {
 public:
  explicit LocalQueue(std::size_t segment_size);
  LocalQueue(const LocalQueue&) = delete;
  LocalQueue& operator=(const LocalQueue&) = delete;
  ~LocalQueue();

  [[nodiscard]] bool has_room(std::size_t size) const noexcept {
    return static_cast<std::size_t>(limit_ - tail_) >= size;
  }

  /// Makes room for a record of any size.
  void grow();

  /// The place for the next record, for which there is room. The caller fills it at once.
  Task& reserve(std::size_t size) noexcept {
    Task& task = Task::at(std::exchange(tail_, tail_ + size));
    places_taken_.add();  // last, or the tail would be read twice
    return task;
  }

  [[nodiscard]] bool empty() const noexcept { return head_ == tail_; }

  // Any thread.
  [[nodiscard]] std::int64_t places_taken() const noexcept { return places_taken_.get(); }
  [[nodiscard]] std::int64_t tasks_started() const noexcept { return tasks_started_.get(); }

  /// Runs records for as long as it lives. It has the head to itself meanwhile, so that can stay in a
  /// register.
  class Reader {
   public:
    explicit Reader(LocalQueue& queue) noexcept : queue_(queue), head_(queue.head_) {}
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;
    ~Reader() { queue_.head_ = head_; }

    /// Runs the oldest record. False if there is none.
    bool run_one() noexcept {
      if (head_ == queue_.tail_) return false;
      Task& task = Task::at(head_);
      enter(task.context);
      const Task::Step step = task.step.load(std::memory_order_relaxed);
      if (step != &Task::link_step) [[likely]]
        queue_.tasks_started_.add();
      const std::size_t size = step(task);
      head_ += size;
      if (size == 0) [[unlikely]]
        head_ = queue_.follow(task);
      return true;
    }

   private:
    LocalQueue& queue_;
    std::byte* head_;
  };

 private:
  std::byte* follow(const Task& link) noexcept;

  std::size_t segment_size_;
  std::byte* head_segment_;
  std::byte* head_;
  std::byte* tail_;
  std::byte* limit_;  ///< Leaves room for a link.
  Tally places_taken_;
  Tally tasks_started_;
};

}  // namespace gyre::detail
