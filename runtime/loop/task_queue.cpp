#include <gyre/detail/task_queue.hpp>

#include <cstring>
#include <thread>

namespace gyre::detail {

TaskQueue::TaskQueue(std::size_t segment_size, std::size_t spares)
    : segment_size_(segment_size), spares_(spares) {
  head_ = take_segment();
  tail_.store(reinterpret_cast<std::uintptr_t>(head_), std::memory_order_relaxed);
}

TaskQueue::~TaskQueue() {
  free_segment(head_segment());
  free_spares();
}

TaskQueue::Place TaskQueue::reserve_slowly(std::size_t size) {
  std::byte* fresh = nullptr;
  std::uint64_t tail = tail_.load(std::memory_order_acquire);  // for a refusal, as is a swap that fails
  Place place{.task = nullptr, .must_wake = false};
  while (place.task == nullptr && (tail & closed) == 0) {
    const bool needs_segment = !fits(tail & ~flags, size);
    if (needs_segment && fresh == nullptr) fresh = take_segment();
    std::byte* start = needs_segment ? fresh : address(tail);
    if (!tail_.compare_exchange_weak(tail, reinterpret_cast<std::uintptr_t>(start + size) + one_place,
                                     std::memory_order_acq_rel, std::memory_order_acquire)) {
      continue;
    }
    earlier_places_.fetch_add(places_in(tail), std::memory_order_release);
    if (needs_segment) {
      Task& link = Task::at(address(tail));
      link.next_segment = std::exchange(fresh, nullptr);
      link.step.store(&Task::link_step, std::memory_order_release);
    }
    place = {.task = &Task::at(start), .must_wake = (tail & sleeping) != 0};
  }
  if (fresh != nullptr) free_segment(fresh);  // another producer's came first
  return place;
}

bool TaskQueue::begin_sleep() noexcept {
  std::uint64_t position =
      reinterpret_cast<std::uintptr_t>(head_) | (tail_.load(std::memory_order_relaxed) & count_bits);
  return tail_.compare_exchange_strong(position, position | sleeping, std::memory_order_acq_rel,
                                       std::memory_order_relaxed);
}

bool TaskQueue::end_sleep() noexcept {
  return (tail_.fetch_and(~sleeping, std::memory_order_acq_rel) & sleeping) == 0;
}

void TaskQueue::close_and_drain() noexcept {
  const std::byte* end = address(tail_.fetch_or(closed, std::memory_order_acq_rel));
  while (head_ != end) {
    if (!run_one()) std::this_thread::sleep_for(std::chrono::microseconds(50));  // a producer is in mid-write
  }
  free_spares();
}

void TaskQueue::follow_link() noexcept {
  enter(nullptr);
  std::byte* used = head_segment();
  head_ = Task::at(head_).next_segment;
  recycle(used);
}

std::byte* TaskQueue::head_segment() const noexcept {
  return head_ - (reinterpret_cast<std::uintptr_t>(head_) & (segment_size_ - 1));
}

// The counters only grow, so a producer whose swap succeeds has read its slot before the consumer could reuse
// it. `spares_given_` releases the slot and the zeroing to a producer, and `spares_taken_` the slot back.
std::byte* TaskQueue::take_spare() noexcept {
  std::uint64_t taken = spares_taken_.load(std::memory_order_acquire);
  while (taken < spares_given_.load(std::memory_order_acquire)) {
    std::byte* segment = spares_[taken % spares_.size()].load(std::memory_order_relaxed);
    if (spares_taken_.compare_exchange_weak(taken, taken + 1, std::memory_order_acq_rel)) return segment;
  }
  return nullptr;
}

std::byte* TaskQueue::take_segment() {
  if (std::byte* spare = take_spare()) return spare;
  return static_cast<std::byte*>(std::memset(new_segment(), 0, segment_size_));
}

std::byte* TaskQueue::new_segment() const {
  return static_cast<std::byte*>(::operator new(segment_size_, std::align_val_t{segment_size_}));
}

bool TaskQueue::has_room_for_spare() const noexcept {
  return spares_given_.load(std::memory_order_relaxed) - spares_taken_.load(std::memory_order_acquire) <
         spares_.size();
}

void TaskQueue::fill_spares() {
  for (std::size_t left = spares_.size(); left > 0 && has_room_for_spare(); --left) recycle(new_segment());
}

void TaskQueue::recycle(std::byte* segment) noexcept {
  if (!has_room_for_spare()) return free_segment(segment);
  const std::uint64_t given = spares_given_.load(std::memory_order_relaxed);
  std::memset(segment, 0, segment_size_);
  spares_[given % spares_.size()].store(segment, std::memory_order_relaxed);
  spares_given_.store(given + 1, std::memory_order_release);
}

void TaskQueue::free_spares() noexcept {
  while (std::byte* spare = take_spare()) free_segment(spare);
}

void TaskQueue::free_segment(std::byte* segment) const noexcept {
  ::operator delete(segment, std::align_val_t{segment_size_});
}

}  // namespace gyre::detail
