#include <gyre/detail/local_queue.hpp>

namespace gyre::detail {

LocalQueue::LocalQueue(std::size_t segment_size)
    : segment_size_(segment_size),
      head_segment_(static_cast<std::byte*>(allocate_block(segment_size))),
      head_(head_segment_),
      tail_(head_),
      limit_(tail_ + segment_size - sizeof(Task)) {}

LocalQueue::~LocalQueue() { deallocate_block(head_segment_, segment_size_); }

void LocalQueue::grow() {
  auto* segment = static_cast<std::byte*>(allocate_block(segment_size_));
  Task& link = Task::at(tail_);
  link.next_segment = segment;
  link.step.store(&Task::link_step, std::memory_order_relaxed);
  tail_ = segment;
  limit_ = segment + segment_size_ - sizeof(Task);
}

void LocalQueue::follow_link() noexcept {
  enter(nullptr);
  head_ = Task::at(head_).next_segment;
  deallocate_block(std::exchange(head_segment_, head_), segment_size_);
}

}  // namespace gyre::detail
