#pragma once

#include <gyre/options.hpp>
#include <gyre/timer.hpp>
#include <runtime/os/threads.hpp>

#include <map>

namespace gyre::detail {

class RuntimeCore;

/// A sample of a thread that is in a handler or a blocking job.
struct BusyThread {
  std::uint64_t serial;
  ThreadRole role;
  const ContextCore* context;  ///< Only to compare: it may be gone.
  std::uint32_t handlers_started;
  TimePoint last_clock_reading;
};

std::vector<BusyThread> busy_threads(Threads& threads);

/// Warns of threads that stay in one handler or job past their limit. It samples them from the supervisor, so
/// they do nothing for it but count their handlers.
class Checker {
 public:
  explicit Checker(RuntimeCore& runtime) noexcept : runtime_(runtime) {}

  void start();
  void stop() noexcept { std::exchange(timer_, {}).cancel(); }

 private:
  /// The handler that a thread was in at the last sample.
  struct Stall {
    std::uint32_t handler;
    TimePoint began;
    TimePoint next_warning;
    int trace_attempts_left = 3;  ///< A loop that is short of CPU may not answer in time.
  };

  void check();
  void warn(const BusyThread& thread, Stall& stall, TimePoint now);
  std::vector<std::string> stack_of(const BusyThread& thread, Stall& stall);
  void check_at(TimePoint time);

  RuntimeCore& runtime_;
  Timer timer_;
  TimePoint last_check_;
  std::map<std::uint64_t, Stall> stalls_;  ///< By the thread's serial number.
};

}  // namespace gyre::detail
