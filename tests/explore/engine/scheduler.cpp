#include <tests/explore/engine/scheduler.hpp>

#include <algorithm>
#include <array>
#include <cstring>

namespace explore {
namespace {

constexpr std::size_t most_steps = 100'000;

Scheduler* running_scheduler = nullptr;

}  // namespace

std::string Scheduler::run(std::function<void()> body) {
  running_scheduler = this;
  start(std::move(body));
  load_locals();
  ::swapcontext(&caller_, &threads_.front().context);
  return failure_;
}

void Scheduler::stop(std::string failure) {
  failure_ = std::move(failure);
  ::setcontext(&caller_);
  std::abort();
}

std::size_t Scheduler::start(std::function<void()> body) {
  const std::size_t index = threads_.size();
  if (index == most_threads) stop("more threads than the explorer has room for");
  threads_.push_back({.body = std::move(body), .locals = space_.fresh_thread_locals()});
  ucontext_t& context = threads_.back().context;
  const Bytes stack = space_.stack(index);
  ::getcontext(&context);
  context.uc_stack = {.ss_sp = stack.data(), .ss_flags = 0, .ss_size = stack.size()};
  ::makecontext(&context, enter_thread, 0);
  return index;
}

void Scheduler::enter_thread() noexcept {
  Scheduler& self = *running_scheduler;
  Thread& thread = self.threads_[self.current_];
  thread.body();
  if (self.current_ == 0) self.stop({});
  thread.state = State::ended;
  self.unblock_all(&thread);
  self.yield();
}

void Scheduler::join(std::size_t thread) {
  if (threads_[thread].state != State::ended) block(&threads_[thread]);
}

void Scheduler::offer_switch() { switch_to_one_from(current_); }

void Scheduler::yield() { switch_to_one_from(current_ + 1); }

void Scheduler::spend(std::chrono::nanoseconds time) {
  now_ += time;
  end_due_waits();
  yield();
}

bool Scheduler::block(const void* key, TimePoint deadline) {
  if (deadline <= now_) return false;
  Thread& thread = threads_[current_];
  thread.state = State::blocked;
  thread.key = key;
  thread.deadline = deadline;
  thread.has_timed_out = false;
  yield();
  return !thread.has_timed_out;
}

void Scheduler::unblock_one(const void* key) {
  std::vector<Thread*> waiting;
  for (Thread& thread : threads_) {
    if (thread.state == State::blocked && thread.key == key) waiting.push_back(&thread);
  }
  if (!waiting.empty()) waiting[chooser_.choose(waiting.size())]->state = State::ready;
}

void Scheduler::unblock_all(const void* key) noexcept {
  for (Thread& thread : threads_) {
    if (thread.state == State::blocked && thread.key == key) thread.state = State::ready;
  }
}

/// The options are the ready threads, in a circle that starts at `first`.
void Scheduler::switch_to_one_from(std::size_t first) {
  if (++steps_ > most_steps) stop("livelock: the threads go on without end");
  if (!std::ranges::contains(threads_, State::ready, &Thread::state)) pass_time();
  std::array<std::size_t, most_threads> ready{};
  std::size_t count = 0;
  for (std::size_t offset = 0; offset < threads_.size(); ++offset) {
    const std::size_t index = (first + offset) % threads_.size();
    if (threads_[index].state == State::ready) ready[count++] = index;
  }
  const std::size_t next = ready[chooser_.choose(count)];
  if (next == current_) return;

  Thread& leaving = threads_[current_];
  std::memcpy(leaving.locals.data(), space_.thread_locals().data(), leaving.locals.size());
  current_ = next;
  load_locals();
  ::swapcontext(&leaving.context, &threads_[next].context);
}

void Scheduler::pass_time() {
  now_ = TimePoint::max();
  for (const Thread& thread : threads_) {
    if (thread.state == State::blocked) now_ = std::min(now_, thread.deadline);
  }
  if (now_ == TimePoint::max()) stop("deadlock: every thread waits");
  end_due_waits();
}

void Scheduler::end_due_waits() noexcept {
  for (Thread& thread : threads_) {
    if (thread.state != State::blocked || thread.deadline > now_) continue;
    thread.state = State::ready;
    thread.has_timed_out = true;
  }
}

void Scheduler::load_locals() noexcept {
  const std::vector<std::byte>& locals = threads_[current_].locals;
  std::memcpy(space_.thread_locals().data(), locals.data(), locals.size());
}

}  // namespace explore
