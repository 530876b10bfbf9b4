#include <runtime/os/stop_signals.hpp>

#include <runtime/os/system.hpp>

#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <thread>

namespace gyre::detail {
namespace {

constexpr std::array stop_signals{SIGINT, SIGTERM};

// The handler's side. It may run on any thread, so the pipe stays open until no handler is in progress.
// Each side writes one and then reads the other, sequentially consistent, so one side sees the other.
std::atomic<int> pipe_writer = -1;
std::atomic<int> handlers_in_progress = 0;

struct Shared {
  std::mutex mutex;
  int users = 0;
  Pipe pipe;  ///< Never read, so that it stays readable for every waiter.
  std::array<struct sigaction, stop_signals.size()> previous{};
};

Shared& shared() {
  static Shared instance;
  return instance;
}

void on_stop_signal(int /*number*/) {
  const int saved_errno = errno;
  ++handlers_in_progress;
  if (const int writer = pipe_writer.exchange(-1); writer >= 0) {
    struct sigaction action{};
    action.sa_handler = SIG_DFL;
    for (const int number : stop_signals) ::sigaction(number, &action, nullptr);
    [[maybe_unused]] const ssize_t written = ::write(writer, "", 1);
  }
  --handlers_in_progress;
  errno = saved_errno;
}

}  // namespace

StopSignals::StopSignals() {
  Shared& state = shared();
  const std::scoped_lock lock(state.mutex);
  if (state.users == 0) {
    state.pipe = open_pipe();
    pipe_writer = state.pipe.writer.get();
    struct sigaction action{};
    action.sa_handler = on_stop_signal;
    action.sa_flags = SA_RESTART;
    for (std::size_t i = 0; i < stop_signals.size(); ++i)
      ::sigaction(stop_signals[i], &action, &state.previous[i]);
  }
  ++state.users;
  signalled_ = state.pipe.reader.get();
}

StopSignals::~StopSignals() {
  Shared& state = shared();
  const std::scoped_lock lock(state.mutex);
  if (--state.users > 0) return;
  pipe_writer = -1;
  while (handlers_in_progress > 0) std::this_thread::yield();
  for (std::size_t i = 0; i < stop_signals.size(); ++i)
    ::sigaction(stop_signals[i], &state.previous[i], nullptr);
  state.pipe = {};
}

}  // namespace gyre::detail
