#pragma once

// A hierarchical timer wheel that keeps exact deadlines and never has to move a whole slot at once.
//
// A slot of level 0 spans 65 µs, and each level's slots span 64 times those below. Arming and cancelling add
// an alarm to a slot and remove it. Below level 0 lies a small heap, which puts the imminent alarms in exact
// order.
//
// A level has 128 slots, so it holds two slots' worth of the level above. A slot can therefore be emptied
// downwards a whole span before its first deadline, a few alarms in each turn, and no timer waits for that.
//
// Invariants:
// - A level holds the ticks from its cursor up to 127 more. The cursor passes no occupied slot, and is never
//   ahead of the time last given to `advance`. An overdue alarm stands in the cursor's slot.
// - No deadline in a slot is before its `earliest`, and none in any slot is before `horizon_`.

#include <runtime/loop/alarm_bag.hpp>
#include <runtime/loop/alarm_heap.hpp>

#include <array>

namespace gyre::detail {

class TimerWheel {
 public:
  explicit TimerWheel(TimePoint now) noexcept;

  void insert(Alarm& alarm) noexcept;

  /// Holds an alarm aside until `date_all`, which must come once there is no room for more. It may be removed
  /// meanwhile.
  void insert_undated(Alarm& alarm) noexcept {
    imminent_.stamp(alarm);
    alarm.place_ = among_the_undated;
    alarm.cell_ = &undated_[undated_count_++];
    *alarm.cell_ = &alarm;
  }
  [[nodiscard]] bool has_undated() const noexcept { return undated_count_ > 0; }
  [[nodiscard]] bool has_room_for_undated() const noexcept { return undated_count_ < undated_.size(); }
  void date_all(TimePoint now) noexcept;

  void remove(Alarm& alarm) noexcept;

  /// Moves up to `budget` alarms nearer to expiry. `now` never goes back.
  void advance(TimePoint now, std::size_t budget);

  /// Takes out the next alarm that was due at the last `advance`, if its order is settled.
  Alarm* pop_due() noexcept {
    return imminent_.pop_due(std::min(now_, horizon_ - std::chrono::nanoseconds(1)), UINT64_MAX);
  }

  /// When there is next something to do. No deadline is sooner.
  [[nodiscard]] TimePoint next_work() const noexcept {
    return std::min(next_move_, imminent_.first_deadline());
  }

 private:
  static constexpr unsigned levels = 8;
  static constexpr unsigned level_bits = 6;
  static constexpr unsigned slots_per_level = 128;
  static constexpr std::uint32_t among_the_undated = levels * slots_per_level;

  /// Up to this many alarms are left in their slot until the first is due, which saves a wake-up.
  static constexpr std::size_t few = 32;

  struct Slot {
    AlarmBag alarms;
    TimePoint earliest;
  };

  struct Level {
    std::uint64_t cursor = 0;
    std::array<std::uint64_t, 2> occupied{};
    std::array<Slot, slots_per_level> slots{};

    [[nodiscard]] bool empty() const noexcept { return (occupied[0] | occupied[1]) == 0; }
    [[nodiscard]] std::uint64_t first_occupied_tick() const noexcept;
  };

  static constexpr unsigned shift(unsigned level) noexcept { return 16 + level_bits * level; }
  static std::uint64_t tick(TimePoint time, unsigned level) noexcept {
    return static_cast<std::uint64_t>(time.time_since_epoch().count()) >> shift(level);
  }

  [[nodiscard]] std::uint32_t place_for(TimePoint deadline) const noexcept;
  void link(Alarm& alarm, std::uint32_t place) noexcept;
  void unlink(Alarm& alarm) noexcept;
  void note(unsigned level, std::uint64_t slot_tick) noexcept;
  void move_down(unsigned index, std::size_t& budget);

  std::array<Level, levels> levels_{};
  AlarmHeap imminent_;
  TimePoint now_;
  TimePoint horizon_ = TimePoint::max();
  TimePoint next_move_ = TimePoint::max();
  std::size_t undated_count_ = 0;
  std::array<Alarm*, 64> undated_{};  ///< Null where one was removed.
};

}  // namespace gyre::detail
