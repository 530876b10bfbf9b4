#pragma once

#include <cstdint>
#include <random>
#include <vector>

namespace explore {

/// At the choice with this number, an option other than the first is taken.
struct Departure {
  std::uint32_t choice;
  std::uint32_t option;
};

using Schedule = std::vector<Departure>;

/// Makes the choices of one run, and remembers them.
class Chooser {
 public:
  explicit Chooser(Schedule schedule) : schedule_(std::move(schedule)) {}

  /// Departs at random, at about one choice in `rarity`.
  Chooser(std::uint32_t seed, std::uint32_t rarity) : random_(seed), rarity_(rarity) {}

  void set_racing(bool is_racing) noexcept { is_racing_ = is_racing; }
  [[nodiscard]] bool is_racing() const noexcept { return is_racing_; }

  /// A number below `options`.
  std::size_t choose(std::size_t options) {
    if (!is_racing_ || options < 2) return 0;
    const auto choice = static_cast<std::uint32_t>(options_.size());
    options_.push_back(static_cast<std::uint32_t>(options));
    if (rarity_ != 0 && random_() % rarity_ == 0) {
      schedule_.push_back({choice, static_cast<std::uint32_t>(1 + random_() % (options - 1))});
    }
    if (next_ == schedule_.size() || schedule_[next_].choice != choice) return 0;
    return schedule_[next_++].option % options;
  }

  [[nodiscard]] const Schedule& schedule() const noexcept { return schedule_; }

  /// How many there were at each choice so far.
  [[nodiscard]] const std::vector<std::uint32_t>& options() const noexcept { return options_; }

 private:
  Schedule schedule_;
  std::size_t next_ = 0;
  std::vector<std::uint32_t> options_;
  std::mt19937 random_;
  std::uint32_t rarity_ = 0;
  bool is_racing_ = false;
};

}  // namespace explore
