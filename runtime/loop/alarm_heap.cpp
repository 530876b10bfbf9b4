#include <runtime/loop/alarm_heap.hpp>

namespace gyre::detail {

void AlarmHeap::push(Alarm& alarm) {
  alarm.cell_ = nullptr;
  if (const std::size_t width = 1UZ << levels_.size(); size_ + 1 == width)
    levels_.push_back(std::make_unique_for_overwrite<Entry[]>(width));
  settle(size_++,
         {.deadline = alarm.deadline_.time_since_epoch(), .sequence = alarm.sequence_, .alarm = &alarm});
}

void AlarmHeap::erase(Alarm& alarm) noexcept {
  const std::size_t hole = std::exchange(alarm.place_, Alarm::nowhere);
  const Entry last = at(--size_);
  if (hole < size_) settle(hole, last);
}

Alarm* AlarmHeap::pop_due(TimePoint now, std::uint64_t stamped_before) noexcept {
  if (size_ == 0) return nullptr;
  const Entry first = at(0);
  if (TimePoint(first.deadline) > now || first.sequence >= stamped_before) return nullptr;
  erase(*first.alarm);
  return first.alarm;
}

/// Moves the hole up or down to where `entry` belongs.
void AlarmHeap::settle(std::size_t hole, Entry entry) noexcept {
  while (hole > 0 && entry.comes_before(at((hole - 1) / 2))) {
    place(hole, at((hole - 1) / 2));
    hole = (hole - 1) / 2;
  }
  for (std::size_t child = 2 * hole + 1; child < size_; child = 2 * hole + 1) {
    if (child + 1 < size_ && at(child + 1).comes_before(at(child))) ++child;
    if (!at(child).comes_before(entry)) break;
    place(hole, at(child));
    hole = child;
  }
  place(hole, entry);
}

void AlarmHeap::place(std::size_t index, Entry entry) noexcept {
  at(index) = entry;
  entry.alarm->place_ = static_cast<std::uint32_t>(index);
}

}  // namespace gyre::detail
