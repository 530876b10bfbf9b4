#include <runtime/loop/timer_wheel.hpp>

#include <algorithm>
#include <bit>
#include <span>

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
  link(alarm, place_for(alarm.deadline_));
}

void TimerWheel::date_all(TimePoint now) noexcept {
  // In two passes, so that the processor can work out several places at once.
  const std::span alarms = std::span(undated_).first(std::exchange(undated_count_, 0));
  for (Alarm* alarm : alarms) {
    if (alarm == nullptr) continue;
    alarm->date(now);
    alarm->place_ = place_for(alarm->deadline_);
  }
  for (Alarm* alarm : alarms) {
    if (alarm != nullptr) link(*alarm, alarm->place_);
  }
}

void TimerWheel::remove(Alarm& alarm) noexcept {
  if (alarm.cell_ == nullptr) {
    imminent_.erase(alarm);
  } else if (alarm.place_ == among_the_undated) {
    alarm.place_ = Alarm::nowhere;
    *alarm.cell_ = nullptr;
  } else {
    unlink(alarm);
  }
}

inline std::uint32_t TimerWheel::place_for(TimePoint deadline) const noexcept {
  // Levels that are too short for the time left are skipped without a branch, which mixed delays would
  // mispredict. The top level reaches past the largest time point.
  const std::uint64_t rings_ahead = tick(TimePoint(std::max(deadline, now_) - now_), 0) / slots_per_level;
  unsigned index = (static_cast<unsigned>(std::bit_width(rings_ahead)) + level_bits - 1) / level_bits;
  while (tick(deadline, index) >= levels_[index].cursor + slots_per_level) ++index;
  const unsigned position = std::max(tick(deadline, index), levels_[index].cursor) % slots_per_level;
  return index * slots_per_level + position;
}

inline void TimerWheel::link(Alarm& alarm, std::uint32_t place) noexcept {
  const unsigned index = place / slots_per_level;
  const unsigned position = place % slots_per_level;
  Level& level = levels_[index];
  Slot& slot = level.slots[position];
  const bool is_earliest = slot.alarms.empty() || alarm.deadline_ < slot.earliest;
  const bool crowds_it = slot.alarms.size() == few;
  alarm.place_ = place;
  slot.alarms.add(alarm);
  if (is_earliest) {
    slot.earliest = alarm.deadline_;
    level.occupied[position / 64] |= std::uint64_t{1} << (position % 64);
  }
  if (is_earliest || crowds_it) note(index, std::max(tick(alarm.deadline_, index), level.cursor));
}

void TimerWheel::unlink(Alarm& alarm) noexcept {
  Level& level = levels_[alarm.place_ / slots_per_level];
  const unsigned position = std::exchange(alarm.place_, Alarm::nowhere) % slots_per_level;
  AlarmBag& alarms = level.slots[position].alarms;
  alarms.remove(alarm);
  if (alarms.empty()) level.occupied[position / 64] &= ~(std::uint64_t{1} << (position % 64));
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
        link(alarm, place_for(alarm.deadline_));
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
