#include <runtime/loop/alarm_heap.hpp>

namespace gyre::detail {

void AlarmHeap::push(Alarm& alarm) {
  alarm.cell_ = nullptr;
  entries_.push_back({.deadline = alarm.deadline_, .sequence = alarm.sequence_, .alarm = &alarm});
  settle(entries_.size() - 1, entries_.back());
}

void AlarmHeap::erase(Alarm& alarm) noexcept {
  const std::size_t hole = std::exchange(alarm.place_, Alarm::nowhere);
  const Entry last = entries_.back();
  entries_.pop_back();
  if (hole < entries_.size()) settle(hole, last);
}

Alarm* AlarmHeap::pop_due(TimePoint now, std::uint64_t stamped_before) noexcept {
  if (entries_.empty()) return nullptr;
  const Entry first = entries_.front();
  if (first.deadline > now || first.sequence >= stamped_before) return nullptr;
  erase(*first.alarm);
  return first.alarm;
}

/// Moves the hole up or down to where `entry` belongs.
void AlarmHeap::settle(std::size_t hole, Entry entry) noexcept {
  while (hole > 0 && entry.comes_before(entries_[(hole - 1) / 2])) {
    place(hole, entries_[(hole - 1) / 2]);
    hole = (hole - 1) / 2;
  }
  for (std::size_t child = 2 * hole + 1; child < entries_.size(); child = 2 * hole + 1) {
    if (child + 1 < entries_.size() && entries_[child + 1].comes_before(entries_[child])) ++child;
    if (!entries_[child].comes_before(entry)) break;
    place(hole, entries_[child]);
    hole = child;
  }
  place(hole, entry);
}

void AlarmHeap::place(std::size_t index, Entry entry) noexcept {
  entries_[index] = entry;
  entry.alarm->place_ = static_cast<std::uint32_t>(index);
}

}  // namespace gyre::detail
