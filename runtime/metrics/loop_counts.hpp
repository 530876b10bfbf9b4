#pragma once

#include <gyre/detail/tally.hpp>

#include <array>

namespace gyre::detail {

/// What a loop's contexts count.
enum class Counted : std::uint8_t {
  open_connections,
  accepted_connections,
  http_requests,
  http_1xx,
  http_2xx,
  http_3xx,
  http_4xx,
  http_5xx,
  timers,
};

/// The counts of one loop, in two parts, so that the loop never pays for what other threads add. They
/// guard no data, so both are relaxed.
class LoopCounts {
 public:
  void add_on_loop(Counted what, std::int64_t amount) noexcept { own_[index(what)].add(amount); }

  /// Any thread.
  void add_from_elsewhere(Counted what, std::int64_t amount) noexcept {
    shared_[index(what)].fetch_add(amount, std::memory_order_relaxed);
  }

  /// Any thread. The parts are read one after the other, so a gauge may for a moment seem to be below zero.
  [[nodiscard]] std::uint64_t get(Counted what) const noexcept {
    const std::int64_t sum = own_[index(what)].get() + shared_[index(what)].load(std::memory_order_relaxed);
    return sum > 0 ? static_cast<std::uint64_t>(sum) : 0;
  }

 private:
  static constexpr std::size_t kinds = static_cast<std::size_t>(Counted::timers) + 1;
  static constexpr std::size_t index(Counted what) noexcept { return static_cast<std::size_t>(what); }

  std::array<Tally, kinds> own_{};
  alignas(cache_line) std::array<Atomic<std::int64_t>, kinds> shared_{};
};

}  // namespace gyre::detail
