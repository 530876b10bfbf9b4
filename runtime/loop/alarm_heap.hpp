#pragma once

#include <gyre/detail/alarm.hpp>

#include <bit>
#include <memory>
#include <vector>

namespace gyre::detail {

/// Alarms in exact order: by deadline, then by when they were armed.
class AlarmHeap {
 public:
  /// Gives `alarm` its rank among equal deadlines. It comes before `push`.
  void stamp(Alarm& alarm) noexcept { alarm.sequence_ = next_sequence_++; }

  void push(Alarm& alarm);
  void erase(Alarm& alarm) noexcept;

  /// Takes out the first alarm if it is due by `now` and was stamped before `stamped_before`.
  Alarm* pop_due(TimePoint now, std::uint64_t stamped_before) noexcept;

  [[nodiscard]] TimePoint first_deadline() const noexcept {
    return size_ == 0 ? TimePoint::max() : TimePoint(at(0).deadline);
  }

  [[nodiscard]] std::uint64_t next_sequence() const noexcept { return next_sequence_; }

 private:
  /// The key is copied here so that comparing does not touch the alarms.
  struct Entry {
    TimePoint::duration deadline;  ///< Since the epoch. A time point would have a new block filled in.
    std::uint64_t sequence;
    Alarm* alarm;

    [[nodiscard]] bool comes_before(const Entry& other) const noexcept {
      return deadline != other.deadline ? deadline < other.deadline : sequence < other.sequence;
    }
  };

  [[nodiscard]] Entry& at(std::size_t index) const noexcept {
    const auto level = static_cast<std::size_t>(std::bit_width(index + 1) - 1);
    return levels_[level][index + 1 - (1UZ << level)];
  }
  void settle(std::size_t hole, Entry entry) noexcept;
  void place(std::size_t index, Entry entry) noexcept;

  /// Each level of the tree is a block of its own, so a flood of overdue alarms never has to be copied.
  std::vector<std::unique_ptr<Entry[]>> levels_;
  std::size_t size_ = 0;
  std::uint64_t next_sequence_ = 0;
};

}  // namespace gyre::detail
