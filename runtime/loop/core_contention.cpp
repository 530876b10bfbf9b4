#include <runtime/loop/core_contention.hpp>

#include <runtime/os/cpu_time.hpp>

#include <utility>

namespace gyre::detail {
namespace {

/// Several time slices, so that one interruption is not taken for a rival.
constexpr std::chrono::milliseconds contention_window{20};

/// Long enough that the windows in which it tries again stay below a hundredth of the time.
constexpr std::chrono::seconds rest_from_spinning{4};

}  // namespace

void CoreContention::look(TimePoint now) noexcept {
  const std::chrono::nanoseconds elapsed = now - std::exchange(last_look_, now);
  const std::chrono::nanoseconds ran_before = std::exchange(cpu_time_, thread_cpu_time());
  const std::chrono::nanoseconds waited = elapsed - std::exchange(slept_, {}) - (cpu_time_ - ran_before);
  is_contended_ = is_measuring_ && waited > elapsed / 3;
  is_measuring_ = !is_contended_;
  next_look_ = now + (is_contended_ ? rest_from_spinning : contention_window);
}

}  // namespace gyre::detail
