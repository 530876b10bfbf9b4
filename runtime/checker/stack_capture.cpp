#include <runtime/checker/stack_capture.hpp>

#include <runtime/loop/time_source.hpp>
#include <runtime/os/threads.hpp>

#include <execinfo.h>
#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <thread>

namespace gyre::detail {
namespace {

using namespace std::chrono_literals;

enum class Stage : std::uint8_t { idle, requested, recording, recorded };

// One capture at a time, for the whole process. The stage hands the other two over and back.
std::atomic<Stage> stage = Stage::idle;
std::array<void*, 64> frames;
std::size_t frame_count = 0;

/// The handler itself, and the system's code that returns from a signal.
constexpr std::size_t frames_of_the_signal = 2;

void on_signal(int /*number*/) {
  Stage expected = Stage::requested;
  if (!stage.compare_exchange_strong(expected, Stage::recording)) return;
  const int saved_errno = errno;
  frame_count = static_cast<std::size_t>(::backtrace(frames.data(), frames.size()));
  errno = saved_errno;
  stage = Stage::recorded;
}

bool wait_for_recording() {
  const TimePoint limit = real_now() + 250ms;
  while (stage != Stage::recorded && real_now() < limit) std::this_thread::sleep_for(200us);
  return stage == Stage::recorded;
}

}  // namespace

Result<std::vector<std::uintptr_t>> capture_stack(int signal, const Callback<void()>& send) {
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  if (stage == Stage::recording) return Error(Errc::timeout, "an earlier thread is still recording its own");

  struct sigaction previous{};
  if (::sigaction(signal, nullptr, &previous) != 0)
    return Error::from_errno(errno, fmt::format("signal {}", signal));
  if (previous.sa_handler != SIG_DFL) {
    return Error(Errc::invalid_argument,
                 fmt::format("signal {} is the host's; set another trace_signal", signal));
  }

  // The first call loads the unwinder, which a signal handler must not do.
  ::backtrace(frames.data(), 1);
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  if (::sigaction(signal, &action, nullptr) != 0)
    return Error::from_errno(errno, fmt::format("signal {}", signal));
  stage = Stage::requested;
  send();
  const bool is_recorded = wait_for_recording();

  // Ignoring a signal discards it if it is still pending, so the default action never sees it.
  action.sa_handler = SIG_IGN;
  ::sigaction(signal, &action, nullptr);
  ::sigaction(signal, &previous, nullptr);
  if (Stage expected = Stage::requested; !is_recorded) {
    stage.compare_exchange_strong(expected, Stage::idle);
    return Error(Errc::timeout, fmt::format("it did not answer signal {}, which it may have masked", signal));
  }

  std::vector<std::uintptr_t> addresses;
  for (std::size_t i = frames_of_the_signal; i < frame_count; ++i) {
    // All but the first are return addresses, which lie just past their call.
    addresses.push_back(reinterpret_cast<std::uintptr_t>(frames[i]) - (i > frames_of_the_signal ? 1 : 0));
  }
  return addresses;
}

}  // namespace gyre::detail
