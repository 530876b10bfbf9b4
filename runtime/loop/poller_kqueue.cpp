#include <runtime/loop/poller.hpp>

#include <gyre/error.hpp>
#include <runtime/os/system.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/event.h>
#include <sys/types.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <span>

namespace gyre::detail {
namespace {

// EVFILT_USER and EVFILT_TIMER each have identifiers of their own, apart from descriptors.
constexpr std::uintptr_t waker = 0;
constexpr std::uintptr_t timer = 0;

constexpr timespec at_once{};

#ifdef __APPLE__
// Even with a timeout of zero, macOS gives up the core if there is no event. Only kevent64 has a flag against
// that, and a queue takes one kind of call for life.
using KernelEvent = kevent64_s;

int exchange_events(int queue, std::span<const KernelEvent> changes, std::span<KernelEvent> events,
                    const timespec* timeout) noexcept {
  return ::kevent64(queue, changes.data(), static_cast<int>(changes.size()), events.data(),
                    static_cast<int>(events.size()), timeout == &at_once ? KEVENT_FLAG_IMMEDIATE : 0U,
                    timeout);
}
#else
using KernelEvent = struct kevent;

int exchange_events(int queue, std::span<const KernelEvent> changes, std::span<KernelEvent> events,
                    const timespec* timeout) noexcept {
  return ::kevent(queue, changes.data(), static_cast<int>(changes.size()), events.data(),
                  static_cast<int>(events.size()), timeout);
}
#endif

/// At most a day, since macOS refuses more seconds than fit in 32 bits.
std::chrono::nanoseconds time_until(TimePoint deadline) noexcept {
  const TimePoint now = std::chrono::steady_clock::now();
  return std::clamp<TimePoint>(deadline, now, now + std::chrono::hours(24)) - now;
}

}  // namespace

struct Poller::Kernel {
  /// One change a call, so that a failure cannot hide the changes behind it.
  bool apply(std::uintptr_t identifier, short filter, unsigned short flags, unsigned filter_flags = 0,
             std::int64_t data = 0, void* token = nullptr) const noexcept {
    KernelEvent change{};
    change.ident = identifier;
    change.filter = filter;
    change.flags = flags;
    change.fflags = filter_flags;
    change.data = data;
    change.udata = reinterpret_cast<decltype(change.udata)>(token);
    // With EINTR, the change has been applied.
    return exchange_events(queue.get(), {&change, 1}, {}, nullptr) == 0 || errno == EINTR;
  }

  /// Reading and writing are separate filters. One that is not wanted is deleted.
  bool set_filter(int descriptor, short filter, bool from, bool to, void* token) const noexcept {
    return from == to ||
           apply(static_cast<std::uintptr_t>(descriptor), filter, to ? EV_ADD : EV_DELETE, 0, 0, token);
  }

  void collect(std::vector<Event>& events, const timespec* timeout) {
    const int count = exchange_events(queue.get(), {}, ready, timeout);
    if (count < 0 && errno != EINTR) throw Error::from_errno(errno, "kevent");
    for (const auto& event : std::span(ready.data(), count < 0 ? 0 : static_cast<std::size_t>(count))) {
      if (event.filter == EVFILT_TIMER) timer_deadline = TimePoint::max();
      if (event.filter == EVFILT_USER || event.filter == EVFILT_TIMER) continue;
      // EV_EOF is ignored: it comes while data is still buffered, and a read finds the real end.
      events.push_back(
          {.token = reinterpret_cast<void*>(event.udata),
           .readiness = {.read = event.filter == EVFILT_READ, .write = event.filter == EVFILT_WRITE}});
    }
  }

  Descriptor queue;
  TimePoint timer_deadline = TimePoint::max();
  std::array<KernelEvent, batch> ready;
#ifdef __linux__
  std::once_flag epoll_is_found;
  int epoll = -1;
#endif
};

Poller::Poller() : kernel_(std::make_unique<Kernel>()) {
  kernel_->queue = Descriptor(::kqueue());
  if (!kernel_->queue) throw Error::from_errno(errno, "kqueue");
  // A fork drops it by itself, but on FreeBSD an exec does not.
  ::fcntl(kernel_->queue.get(), F_SETFD, FD_CLOEXEC);
  if (!kernel_->apply(waker, EVFILT_USER, EV_ADD | EV_CLEAR)) throw Error::from_errno(errno, "kevent");
}

Poller::~Poller() = default;

bool Poller::add(int descriptor, void* token, Interest interest) noexcept {
  return change(descriptor, token, {}, interest);
}

bool Poller::change(int descriptor, void* token, Interest from, Interest to) noexcept {
  const bool reading = kernel_->set_filter(descriptor, EVFILT_READ, from.read, to.read, token);
  const bool writing = kernel_->set_filter(descriptor, EVFILT_WRITE, from.write, to.write, token);
  return reading && writing;
}

void Poller::remove(int descriptor, Interest interest) noexcept {
  static_cast<void>(change(descriptor, nullptr, interest, {}));
}

void Poller::poll(std::vector<Event>& events) { kernel_->collect(events, &at_once); }

void Poller::wait(std::vector<Event>& events, TimePoint deadline) {
  if (deadline == TimePoint::max()) return kernel_->collect(events, nullptr);
  const std::chrono::nanoseconds left = time_until(deadline);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(left);
  const timespec timeout{.tv_sec = static_cast<time_t>(seconds.count()),
                         .tv_nsec = static_cast<long>((left - seconds).count())};
  kernel_->collect(events, &timeout);
}

#ifdef __linux__
// libkqueue's descriptor never becomes readable, but the epoll behind it does. It has no call that gives that
// one, so we have it watch a pipe for a moment, and see which epoll lists the pipe.
int Poller::descriptor() const noexcept {
  std::call_once(kernel_->epoll_is_found, [this] {
    const Pipe probe = open_pipe();
    const std::string entry = fmt::format("tfd: {:8} ", probe.reader.get());
    kernel_->set_filter(probe.reader.get(), EVFILT_READ, false, true, nullptr);
    for (const auto& file : std::filesystem::directory_iterator("/proc/self/fdinfo")) {
      std::ifstream lines(file.path());
      for (std::string line; std::getline(lines, line);) {
        if (line.starts_with(entry)) kernel_->epoll = std::stoi(file.path().filename());
      }
    }
    kernel_->set_filter(probe.reader.get(), EVFILT_READ, true, false, nullptr);
  });
  return kernel_->epoll;
}
#else
int Poller::descriptor() const noexcept { return kernel_->queue.get(); }
#endif

void Poller::wake_at(TimePoint deadline) {
  // A timer that is set too soon is left alone: one needless wake-up is cheaper than a call for each turn.
  if (deadline >= kernel_->timer_deadline) return;
  // Not every kernel lets a second EV_ADD replace the time.
  if (kernel_->timer_deadline != TimePoint::max()) kernel_->apply(timer, EVFILT_TIMER, EV_DELETE);
  const auto left = std::max<std::chrono::nanoseconds>(time_until(deadline), std::chrono::microseconds(1));
  if (!kernel_->apply(timer, EVFILT_TIMER, EV_ADD | EV_ONESHOT, NOTE_NSECONDS, left.count()))
    throw Error::from_errno(errno, "kevent");
  kernel_->timer_deadline = deadline;
}

void Poller::wake() noexcept { kernel_->apply(waker, EVFILT_USER, 0, NOTE_TRIGGER); }

}  // namespace gyre::detail
