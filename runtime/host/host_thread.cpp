#include <runtime/host/host_thread.hpp>

#include <runtime/host/hosted_loop.hpp>
#include <runtime/os/system.hpp>
#include <runtime/runtime_core.hpp>

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace gyre::detail {
namespace {

using Loops = std::vector<std::shared_ptr<HostedLoop>>;

/// What a thread has for as long as it has loops.
struct HostThread {
  Loops loops;
  Pipe bell = open_pipe();  ///< Ends a wait for a future. It is opened ahead, so that no wait can fail.
  pid_t process = ::getpid();
};

// Apart from its owner, so that any thread can look at it for free, even while it exits.
constinit thread_local HostThread* host_thread = nullptr;

/// Ends the loops of a thread that exits with some left. Nothing else could tell their runtimes.
struct HostThreadOwner {
  ~HostThreadOwner() {
    // A forked child has the loops, but none of the threads that would help to end them.
    if (host_thread != nullptr && host_thread->process == ::getpid()) {
      for (const auto& loop : Loops(host_thread->loops)) end_hosted_loop(loop);
    }
    host_thread = nullptr;
  }
  std::shared_ptr<HostThread> state;
};

std::shared_ptr<HostThread>& owned_host_thread() noexcept {
  thread_local HostThreadOwner owner;
  return owner.state;
}

template <class F>
HostedLoop* find_loop(F is_wanted) noexcept {
  if (host_thread == nullptr) return nullptr;
  const auto found =
      std::ranges::find_if(host_thread->loops, [&](const auto& loop) { return is_wanted(*loop); });
  return found != host_thread->loops.end() ? found->get() : nullptr;
}

/// Runs turns as they fall due, until one of `descriptors` is readable, `is_done` says so, or `limit` passes.
template <class F>
void drive(std::initializer_list<int> descriptors, F is_done, TimePoint limit) {
  const Loops loops = host_thread != nullptr ? host_thread->loops : Loops();  // a handler may destroy any
  std::vector<pollfd> watched;
  watched.reserve(loops.size() + descriptors.size());
  for (const auto& loop : loops)
    watched.push_back({.fd = loop->poller()->descriptor(), .events = POLLIN, .revents = 0});
  for (const int descriptor : descriptors)
    watched.push_back({.fd = descriptor, .events = POLLIN, .revents = 0});

  while (!is_done() && real_now() < limit) {
    if (::poll(watched.data(), static_cast<nfds_t>(watched.size()), milliseconds_until(limit)) < 0) {
      if (errno == EINTR || errno == EAGAIN) continue;
      throw Error::from_errno(errno, "poll");
    }
    for (std::size_t index = 0; index < watched.size(); ++index) {
      if (watched[index].revents == 0) continue;
      if (index >= loops.size()) return;
      if (!loops[index]->run_turn({})) watched[index].fd = -1;
    }
  }
}

class BellRinger final : public Waiter {
 public:
  explicit BellRinger(const Pipe& bell) noexcept : writer_(bell.writer.get()) {}
  void wake() noexcept override { [[maybe_unused]] const ssize_t written = ::write(writer_, "", 1); }

 private:
  int writer_;
};

/// It does not throw, since the operation would be left with a waiter that has gone.
void drive_until_rung(Operation& operation, const Pipe& bell) noexcept {
  BellRinger ringer(bell);
  if (!operation.attach(ringer)) return;
  drive_until_readable({bell.reader.get()});
  char ring = 0;
  [[maybe_unused]] const ssize_t count = ::read(bell.reader.get(), &ring, 1);
}

}  // namespace

std::shared_ptr<HostedLoop> make_hosted_loop() {
  auto loop = std::make_shared<HostedLoop>();
  if (host_thread == nullptr) host_thread = (owned_host_thread() = std::make_shared<HostThread>()).get();
  return host_thread->loops.emplace_back(std::move(loop));
}

void end_hosted_loop(const std::shared_ptr<HostedLoop>& loop) noexcept {
  if (RuntimeCore* runtime = loop->runtime(); runtime != nullptr && !loop->is_over()) {
    runtime->closer().begin_unobserved();
    if (is_hosted_here(*loop) && this_thread.executor == nullptr) drive_until_closed(*runtime);
  }
  loop->give_up();
  if (!is_hosted_here(*loop)) return;
  std::erase_if(host_thread->loops, [](const auto& each) { return each->is_given_up(); });
  if (!host_thread->loops.empty()) return;
  host_thread = nullptr;
  owned_host_thread().reset();
}

bool is_hosted_here(const HostedLoop& loop) noexcept {
  return find_loop([&](const HostedLoop& each) { return &each == &loop; }) != nullptr;
}

bool drives_a_loop() noexcept {
  return find_loop([](const HostedLoop& each) { return !each.is_over(); }) != nullptr;
}

HostedLoop* loop_driven_here(const RuntimeCore& runtime) noexcept {
  return find_loop([&](const HostedLoop& each) { return each.runtime() == &runtime && !each.is_over(); });
}

void drive_until_readable(std::initializer_list<int> descriptors) {
  drive(descriptors, [] { return false; }, TimePoint::max());
}

void drive_until_closed(RuntimeCore& runtime) noexcept {
  const auto is_done = [&] { return loop_driven_here(runtime) == nullptr; };
  if (!is_done()) call_and_report([&] { drive({}, is_done, runtime.closer().end_of_patience()); });
}

void drive_until_ready(Operation* operation) {
  if (operation == nullptr || operation->is_ready()) return;
  if (!drives_a_loop()) return operation->block();
  const std::shared_ptr<HostThread> thread = owned_host_thread();  // a handler may destroy its last loop
  drive_until_rung(*operation, thread->bell);
}

}  // namespace gyre::detail
