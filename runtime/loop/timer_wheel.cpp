#include <runtime/loop/timer_wheel.hpp>

#include <algorithm>
#include <bit>

namespace gyre::detail {

std::uint64_t TimerWheel::Level::first_occupied_tick() const noexcept {
  // The ring is read from the cursor on: the rest of its word, the other word, then the start of its own.
  const unsigned offset = cursor % 64;
  const std::uint64_t own = occupied[(cursor / 64) % 2];
  const std::uint64_t other = occupied[(cursor / 64 + 1) % 2];
  const auto zeros = [](std::uint64_t word) { return static_cast<std::uint64_t>(std::countr_zero(word)); };
  if ((own >> offset) != 0) return cursor + zeros(own >> offset);
  return cursor - offset + (other != 0 ? 64 + zeros(other) : 128 + zeros(own));
}

TimerWheel::TimerWheel(TimePoint now) noexcept : now_(now) {
  for (unsigned level = 0; level < levels; ++level) levels_[level].cursor = tick(now, level);
}

void TimerWheel::insert(Alarm& alarm) noexcept {
  imminent_.stamp(alarm);
  link(alarm);
}

void TimerWheel::remove(Alarm& alarm) noexcept {
  if (alarm.cell_ != nullptr) {
    unlink(alarm);
  } else {
    imminent_.erase(alarm);
  }
}

void TimerWheel::link(Alarm& alarm) noexcept {
  unsigned index = 0;  // the top level reaches past the largest time point
  while (tick(alarm.deadline_, index) >= levels_[index].cursor + slots_per_level) ++index;
  Level& level = levels_[index];
  const std::uint64_t slot_tick = std::max(tick(alarm.deadline_, index), level.cursor);
  const unsigned position = slot_tick % slots_per_level;

  Slot& slot = level.slots[position];
  slot.earliest = slot.alarms.empty() ? alarm.deadline_ : std::min(slot.earliest, alarm.deadline_);
  level.occupied[position / 64] |= std::uint64_t{1} << (position % 64);
  alarm.place_ = index * slots_per_level + position;
  slot.alarms.add(alarm);
  note(index, slot_tick);
}

void TimerWheel::unlink(Alarm& alarm) noexcept {
  Level& level = levels_[alarm.place_ / slots_per_level];
  const unsigned position = std::exchange(alarm.place_, Alarm::nowhere) % slots_per_level;
  AlarmBag& alarms = level.slots[position].alarms;
  alarms.remove(alarm);
  if (alarms.empty())
    level.occupied[position / 64] &= ~(std::uint64_t{1} << (position % 64));
}

/// Lowers `horizon_` and `next_move_` to what an occupied slot needs.
void TimerWheel::note(unsigned level, std::uint64_t slot_tick) noexcept {
  const Slot& slot = levels_[level].slots[slot_tick % slots_per_level];
  horizon_ = std::min(horizon_, slot.earliest);
  next_move_ = std::min(next_move_, slot.earliest);
  if (slot.alarms.size() > few) {
    const std::uint64_t span_before = (std::max<std::uint64_t>(slot_tick, 1) - 1) << shift(level);
    next_move_ = std::min(next_move_, TimePoint(std::chrono::nanoseconds(span_before)));
  }
}

void TimerWheel::advance(TimePoint now, std::size_t budget) {
  now_ = now;
  // Lowest first: those alarms are the most urgent, and their level must have caught up to take more.
  for (unsigned level = 0; level < levels; ++level) move_down(level, budget);

  horizon_ = next_move_ = TimePoint::max();
  for (unsigned index = 0; index < levels; ++index) {
    const Level& level = levels_[index];
    if (level.empty()) continue;
    const std::uint64_t first = level.first_occupied_tick();
    note(index, first);
    // The next slot may have to start moving before the first one's few alarms are due.
    const bool next_is_in_ring = first + 1 < level.cursor + slots_per_level;
    if (next_is_in_ring && !level.slots[(first + 1) % slots_per_level].alarms.empty()) note(index, first + 1);
  }
}

void TimerWheel::move_down(unsigned index, std::size_t& budget) {
  Level& level = levels_[index];
  const std::uint64_t current = tick(now_, index);
  while (!level.empty()) {
    const std::uint64_t first = level.first_occupied_tick();
    if (first > current + 1) break;
    const Slot& slot = level.slots[first % slots_per_level];
    for (; !slot.alarms.empty() && budget > 0; --budget) {
      Alarm& alarm = slot.alarms.top();
      unlink(alarm);
      if (index == 0) {
        imminent_.push(alarm);
      } else {
        link(alarm);
      }
    }
    if (!slot.alarms.empty()) {
      level.cursor = std::min(first, current);
      return;
    }
  }
  level.cursor = current;
}

}  // namespace gyre::detail
