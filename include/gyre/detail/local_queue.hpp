#pragma once

#include <gyre/detail/task.hpp>

namespace gyre::detail {

/// The tasks that an executor posts to itself: the records of `TaskQueue`, without its synchronisation.
class LocalQueue {
 public:
  explicit LocalQueue(std::size_t segment_size);
  LocalQueue(const LocalQueue&) = delete;
  LocalQueue& operator=(const LocalQueue&) = delete;
  ~LocalQueue();

  /// The place for the next record, which the caller fills at once.
  Task& reserve(std::size_t size) {
    if (static_cast<std::size_t>(limit_ - tail_) < size) [[unlikely]]
      grow();
    return Task::at(std::exchange(tail_, tail_ + size));
  }

  [[nodiscard]] bool empty() const noexcept { return head_ == tail_; }

  /// Runs the oldest record. False if there is none.
  bool run_one() noexcept {
    if (empty()) return false;
    Task& task = Task::at(head_);
    enter(task.context);
    const std::size_t size = task.step.load(std::memory_order_relaxed)(task);
    head_ += size;
    if (size == 0) [[unlikely]]
      follow_link();
    return true;
  }

 private:
  void grow();
  void follow_link() noexcept;

  std::size_t segment_size_;
  std::byte* head_segment_;
  std::byte* head_;
  std::byte* tail_;
  std::byte* limit_;  ///< Leaves room for a link.
};

}  // namespace gyre::detail
