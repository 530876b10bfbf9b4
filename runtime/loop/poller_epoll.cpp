#include <runtime/loop/poller.hpp>

#include <gyre/error.hpp>
#include <runtime/os/descriptor.hpp>

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <array>
#include <cerrno>
#include <span>

namespace gyre::detail {
namespace {

Descriptor checked(int descriptor, const char* call) {
  if (descriptor < 0) throw Error::from_errno(errno, call);
  return Descriptor(descriptor);
}

std::uint32_t event_mask(Interest interest) noexcept {
  // Errors and hang-ups cannot be masked. Edge triggering keeps them from being reported for ever.
  if (interest == Interest{}) return EPOLLET;
  return (interest.read ? EPOLLIN : 0U) | (interest.write ? EPOLLOUT : 0U);
}

}  // namespace

struct Poller::Kernel {
  bool control(int operation, int descriptor, void* token, std::uint32_t mask) const noexcept {
    epoll_event event{.events = mask, .data = {.ptr = token}};
    return ::epoll_ctl(epoll.get(), operation, descriptor, &event) == 0;
  }

  void collect(std::vector<Event>& events, int timeout) {
    const int count = ::epoll_wait(epoll.get(), ready.data(), batch, timeout);
    if (count < 0 && errno != EINTR) throw Error::from_errno(errno, "epoll_wait");
    for (const epoll_event& event :
         std::span(ready.data(), count < 0 ? 0 : static_cast<std::size_t>(count))) {
      if (event.data.ptr == &timer) {
        timer_deadline = TimePoint::max();
      } else if (event.data.ptr != &waker) {
        const bool broken = (event.events & (EPOLLERR | EPOLLHUP)) != 0;
        events.push_back({.token = event.data.ptr,
                          .readiness = {.read = broken || (event.events & EPOLLIN) != 0,
                                        .write = broken || (event.events & EPOLLOUT) != 0}});
      }
    }
  }

  /// A timerfd is exact, while the kernel adds 50 µs of slack to any timeout of epoll's own.
  void set_timer(TimePoint deadline) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(deadline.time_since_epoch());
    const itimerspec setting{
        .it_interval = {},
        .it_value = {.tv_sec = seconds.count(), .tv_nsec = (deadline.time_since_epoch() - seconds).count()}};
    if (::timerfd_settime(timer.get(), TFD_TIMER_ABSTIME, &setting, nullptr) != 0) {
      throw Error::from_errno(errno, "timerfd_settime");
    }
    timer_deadline = deadline;
  }

  Descriptor epoll = checked(::epoll_create1(EPOLL_CLOEXEC), "epoll_create1");
  Descriptor waker = checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd");
  Descriptor timer = checked(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "timerfd_create");
  TimePoint timer_deadline = TimePoint::max();
  std::array<epoll_event, batch> ready;
};

Poller::Poller() : kernel_(std::make_unique<Kernel>()) {
  // Each write and each expiry is a new edge, so neither descriptor ever has to be read.
  for (Descriptor* own : {&kernel_->waker, &kernel_->timer}) {
    if (!kernel_->control(EPOLL_CTL_ADD, own->get(), own, EPOLLIN | EPOLLET)) {
      throw Error::from_errno(errno, "epoll_ctl");
    }
  }
}

Poller::~Poller() = default;

bool Poller::add(int descriptor, void* token, Interest interest) noexcept {
  return kernel_->control(EPOLL_CTL_ADD, descriptor, token, event_mask(interest));
}

bool Poller::change(int descriptor, void* token, Interest /*from*/, Interest to) noexcept {
  return kernel_->control(EPOLL_CTL_MOD, descriptor, token, event_mask(to)) ||
         (errno == ENOENT && add(descriptor, token, to));
}

void Poller::remove(int descriptor, Interest /*interest*/) noexcept {
  kernel_->control(EPOLL_CTL_DEL, descriptor, nullptr, 0);
}

void Poller::poll(std::vector<Event>& events) { kernel_->collect(events, 0); }

void Poller::wait(std::vector<Event>& events, TimePoint deadline) {
  wake_at(deadline);
  kernel_->collect(events, -1);
}

int Poller::descriptor() const noexcept { return kernel_->epoll.get(); }

void Poller::wake_at(TimePoint deadline) {
  // A timer that is set too soon is left alone: one needless wake-up is cheaper than a call for each wait.
  if (deadline < kernel_->timer_deadline) kernel_->set_timer(deadline);
}

void Poller::wake() noexcept { ::eventfd_write(kernel_->waker.get(), 1); }

}  // namespace gyre::detail
