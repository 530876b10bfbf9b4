#pragma once

#include <gyre/callback.hpp>
#include <gyre/clock.hpp>
#include <gyre/detail/this_thread.hpp>

#include <mutex>
#include <vector>

namespace gyre::detail {

inline TimePoint real_now() noexcept { return std::chrono::steady_clock::now(); }

/// As `real_now`, between handlers, where it also tells the blocked-thread checker.
inline TimePoint read_clock_between_handlers() noexcept {
  const TimePoint now = real_now();
  this_thread.last_clock_reading.store(now.time_since_epoch().count(), std::memory_order_relaxed);
  return now;
}

class RuntimeCore;

/// What the copies of a `ManualClock` share. Speed does not matter, so its atomics have the default order.
class ManualTime {
 public:
  [[nodiscard]] TimePoint now() const noexcept { return now_.load(); }
  void advance(Duration duration);
  void add(std::weak_ptr<RuntimeCore> runtime);

  // Worker contexts say what they do, so that `advance` can wait for them.
  void on_worker_scheduled() noexcept { ++scheduled_workers_; }
  void on_worker_slice(bool stays_scheduled) noexcept {
    ++worker_slices_;
    if (!stays_scheduled) --scheduled_workers_;
  }

 private:
  TimePoint settle();

  std::atomic<TimePoint> now_{TimePoint{}};
  std::atomic<std::size_t> scheduled_workers_ = 0;
  std::atomic<std::uint32_t> worker_slices_ = 0;
  std::mutex advancing_;
  std::mutex runtimes_mutex_;
  std::vector<std::weak_ptr<RuntimeCore>> runtimes_;
};

}  // namespace gyre::detail
