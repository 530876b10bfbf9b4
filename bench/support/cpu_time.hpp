#pragma once

#include "bench/support/harness.hpp"

#include <chrono>
#include <ctime>

namespace bench {

/// Reads the CPU clock of a thread or a process.
inline std::chrono::nanoseconds cpu_time(clockid_t clock) {
  timespec now{};
  expect(::clock_gettime(clock, &now) == 0, "a CPU clock cannot be read");
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace bench
