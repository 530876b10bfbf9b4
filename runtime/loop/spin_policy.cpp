#include <runtime/loop/spin_policy.hpp>

#include <gyre/options.hpp>
#include <runtime/os/system.hpp>

#include <algorithm>
#include <atomic>
#include <cmath>

namespace gyre {
namespace {

int cores_within(std::optional<double> quota) {
  const auto cores = static_cast<double>(detail::thread_affinity().size());
  return static_cast<int>(std::min(cores, std::ceil(quota.value_or(cores))));
}

}  // namespace

int usable_cores() { return cores_within(detail::cpu_quota()); }

namespace detail {
namespace {

/// For the whole process, since its runtimes share the cores. It orders nothing.
std::atomic<int> claimed_cores = 0;

}  // namespace

int SpinPolicy::spinnable_cores() {
  const std::optional<double> quota = cpu_quota();
  return quota && *quota < 2 ? 0 : cores_within(quota);
}

bool SpinPolicy::claim_core_slowly() noexcept {
  int claimed = claimed_cores.load(std::memory_order_relaxed);
  while (!has_core_ && claimed < cores_) {
    has_core_ = claimed_cores.compare_exchange_weak(claimed, claimed + 1, std::memory_order_relaxed);
  }
  return has_core_;
}

void SpinPolicy::give_up_core() noexcept {
  if (std::exchange(has_core_, false)) claimed_cores.fetch_sub(1, std::memory_order_relaxed);
}

void SpinPolicy::after_spin(bool found_work) noexcept {
  // Where spinning never pays, as when the other side needs this core, the tries cost 50 ns a wait.
  constexpr unsigned longest_backoff = 1024;
  backoff_ = found_work ? backoff_ / 2 : std::clamp(2 * backoff_, 1U, longest_backoff);
  waits_to_skip_ = found_work ? 0 : backoff_ - 1;
}

void SpinPolicy::after_sleep(std::chrono::nanoseconds slept) noexcept {
  // A sleep includes the time that this thread, and perhaps the other side, took to wake up.
  last_wait_was_short_ = slept < 4 * longest_spin;
}

}  // namespace detail
}  // namespace gyre
