#pragma once

#include <chrono>

namespace gyre::detail {

/// How long the calling thread has run.
std::chrono::nanoseconds thread_cpu_time() noexcept;

}  // namespace gyre::detail
