#include <runtime/loop/poller.hpp>

#include <gyre/error.hpp>
#include <runtime/os/descriptor.hpp>

#include <fcntl.h>
#include <sys/event.h>
#include <sys/types.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <span>

namespace gyre::detail {
namespace {

constexpr std::uintptr_t waker = 0;  // EVFILT_USER has identifiers of its own, apart from descriptors

}  // namespace

struct Poller::Kernel {
  /// One change a call, so that a failure cannot hide the changes behind it.
  bool apply(std::uintptr_t identifier, short filter, unsigned short flags, unsigned filter_flags,
             void* token) const noexcept {
    struct kevent change{};
    EV_SET(&change, identifier, filter, flags, filter_flags, 0, token);
    // With EINTR, the change has been applied.
    return ::kevent(queue.get(), &change, 1, nullptr, 0, nullptr) == 0 || errno == EINTR;
  }

  /// Reading and writing are separate filters. One that is not wanted is deleted.
  bool set_filter(int descriptor, short filter, bool from, bool to, void* token) const noexcept {
    return from == to ||
           apply(static_cast<std::uintptr_t>(descriptor), filter, to ? EV_ADD : EV_DELETE, 0, token);
  }

  void collect(std::vector<Event>& events, const timespec* timeout) {
    const int count = ::kevent(queue.get(), nullptr, 0, ready.data(), batch, timeout);
    if (count < 0 && errno != EINTR) throw Error::from_errno(errno, "kevent");
    for (const auto& event : std::span(ready.data(), count < 0 ? 0 : static_cast<std::size_t>(count))) {
      if (event.filter == EVFILT_TIMER) timer_deadline = TimePoint::max();
      if (event.filter == EVFILT_USER || event.filter == EVFILT_TIMER) continue;
      // EV_EOF is ignored: it comes while data is still buffered, and a read finds the real end.
      events.push_back(
          {.token = event.udata,
           .readiness = {.read = event.filter == EVFILT_READ, .write = event.filter == EVFILT_WRITE}});
    }
  }

  Descriptor queue;
  TimePoint timer_deadline = TimePoint::max();
  std::array<struct kevent, batch> ready;
};

Poller::Poller() : kernel_(std::make_unique<Kernel>()) {
  kernel_->queue = Descriptor(::kqueue());
  if (!kernel_->queue) throw Error::from_errno(errno, "kqueue");
  ::fcntl(kernel_->queue.get(), F_SETFD, FD_CLOEXEC);  // a fork drops it by itself, an exec does not
  if (!kernel_->apply(waker, EVFILT_USER, EV_ADD | EV_CLEAR, 0, nullptr))
    throw Error::from_errno(errno, "kevent");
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

void Poller::poll(std::vector<Event>& events) {
  const timespec at_once{};
  kernel_->collect(events, &at_once);
}

void Poller::wait(std::vector<Event>& events, TimePoint deadline) {
  if (deadline == TimePoint::max()) return kernel_->collect(events, nullptr);
  // macOS refuses a timeout of more than a few years with EINVAL.
  const auto left = std::clamp<std::chrono::nanoseconds>(deadline - std::chrono::steady_clock::now(), {},
                                                         std::chrono::hours(24));
  const auto seconds = std::chrono::floor<std::chrono::seconds>(left);
  const timespec timeout{.tv_sec = static_cast<time_t>(seconds.count()),
                         .tv_nsec = static_cast<long>((left - seconds).count())};
  kernel_->collect(events, &timeout);
}

int Poller::descriptor() const noexcept { return kernel_->queue.get(); }

void Poller::wake_at(TimePoint deadline) {
  // A timer that is set too soon is left alone: one needless wake-up is cheaper than a call for each turn.
  if (deadline >= kernel_->timer_deadline) return;
  constexpr std::uintptr_t timer = 0;
  // Not every kernel lets a second EV_ADD replace the time.
  if (kernel_->timer_deadline != TimePoint::max()) kernel_->apply(timer, EVFILT_TIMER, EV_DELETE, 0, nullptr);
  const auto left = std::clamp<std::chrono::nanoseconds>(
      deadline - std::chrono::steady_clock::now(), std::chrono::microseconds(1), std::chrono::hours(24));
  struct kevent change{};
  EV_SET(&change, timer, EVFILT_TIMER, EV_ADD | EV_ONESHOT, NOTE_NSECONDS, left.count(), nullptr);
  if (::kevent(kernel_->queue.get(), &change, 1, nullptr, 0, nullptr) != 0 && errno != EINTR) {
    throw Error::from_errno(errno, "kevent");
  }
  kernel_->timer_deadline = deadline;
}

void Poller::wake() noexcept { kernel_->apply(waker, EVFILT_USER, 0, NOTE_TRIGGER, nullptr); }

}  // namespace gyre::detail
