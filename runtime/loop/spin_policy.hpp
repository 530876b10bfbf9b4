#pragma once

#include <chrono>

namespace gyre::detail {

/// Decides whether an idle thread spins before it sleeps: only while that has lately paid off, and on no more
/// threads of the process than there are cores. For one thread at a time.
class SpinPolicy {
 public:
  static constexpr std::chrono::microseconds longest_spin{50};

  /// With no `cores`, it never spins.
  explicit SpinPolicy(int cores) noexcept : cores_(cores) {}
  SpinPolicy(const SpinPolicy&) = delete;
  SpinPolicy& operator=(const SpinPolicy&) = delete;
  ~SpinPolicy() { give_up_core(); }

  /// The cores that adaptive waiting may spin on. None under a CPU quota that spinning would soon use up.
  static int spinnable_cores();

  [[nodiscard]] bool can_spin() const noexcept { return cores_ > 0; }

  /// Whether to spin now, in the hope of work.
  bool should_spin() noexcept {
    if (!last_wait_was_short_) return false;
    if (waits_to_skip_ == 0) return claim_core();
    --waits_to_skip_;
    return false;
  }

  /// Whether a core is free to spin on. The claim lasts until `give_up_core`, so a busy thread pays once.
  bool claim_core() noexcept { return has_core_ || claim_core_slowly(); }
  void give_up_core() noexcept;

  void after_spin(bool found_work) noexcept;
  void after_sleep(std::chrono::nanoseconds slept) noexcept;

 private:
  bool claim_core_slowly() noexcept;

  int cores_;
  bool has_core_ = false;
  bool last_wait_was_short_ = false;
  unsigned backoff_ = 0;
  unsigned waits_to_skip_ = 0;
};

}  // namespace gyre::detail
