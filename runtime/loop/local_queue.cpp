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

std::byte* LocalQueue::follow(const Task& link) noexcept {
  enter(nullptr);
  deallocate_block(std::exchange(head_segment_, link.next_segment), segment_size_);
  return head_segment_;
}

}  // namespace gyre::detail
