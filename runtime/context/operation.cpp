#include <gyre/detail/operation.hpp>

#include <gyre/detail/promise_state.hpp>
#include <gyre/future.hpp>
#include <runtime/host/host_thread.hpp>
#include <runtime/text.hpp>

#include <condition_variable>
#include <mutex>

namespace gyre::detail {
namespace {

/// A plain thread that waits in `get`.
class Sleeper final : public Waiter {
 public:
  void wake() noexcept override {
    const std::scoped_lock lock(mutex_);  // held while notifying, since the sleeper then destroys this
    is_woken_ = true;
    woken_.notify_one();
  }

  void sleep() {
    std::unique_lock lock(mutex_);
    woken_.wait(lock, [this] { return is_woken_; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable woken_;
  bool is_woken_ = false;
};

}  // namespace

Error cancelled_error() noexcept { return {Errc::cancelled, "cancelled"}; }
Error closed_error() noexcept { return {Errc::closed, "the context has ended"}; }
Error abandoned_error() noexcept { return {Errc::abandoned, "the promise was dropped without an outcome"}; }
Error consumed_error() noexcept {
  return {Errc::invalid_argument, "the future has been used up or moved from"};
}
Error timeout_error(Duration limit) { return {Errc::timeout, "timed out after " + to_text(limit)}; }

void throw_no_error() {
  throw Error(Errc::invalid_argument, "error() was called on a Result that succeeded");
}

bool Operation::try_launch() {
  if (home() == nullptr) {
    begin(Start::in_call);
  } else if (!is_at_home()) {
    return home()->submit([self = Ref(this)] { self->start_at_home(Start::in_task); });
  } else if (home()->phase() == Phase::ended) {
    return false;
  } else {
    start_at_home(Start::in_call);
  }
  return true;
}

void Operation::start_at_home(Start start) noexcept {
  const bool was_cancelled_on_the_way = cancelled_;
  home()->enlist(*this);
  begin(start);
  if (was_cancelled_on_the_way && is_listed()) cancel_chain(on_cancel());
}

bool Operation::await(Operation* input, bool shielded) noexcept {
  if (input == nullptr) return false;
  if (home() == nullptr) return input->attach(*this);  // it may be resumed, elsewhere, before this returns
  if (!input->attach(*this)) return false;
  if (shielded) return true;
  awaited_ = input;
  if (cancelled_) input->cancel();
  return true;
}

void Operation::wake() noexcept {
  if (home() == nullptr) return resume();
  home()->post([this] {
    awaited_ = nullptr;
    resume();
  });
}

void Operation::wake_now() noexcept {
  if (!is_at_home()) return wake();
  awaited_ = nullptr;
  resume();
}

void Operation::publish(Resume when) noexcept {
  std::uintptr_t waiter = waiter_.load(std::memory_order_acquire);
  if (waiter == none &&
      waiter_.compare_exchange_strong(waiter, ready, std::memory_order_acq_rel, std::memory_order_acquire)) {
    return;
  }
  waiter_.store(ready, std::memory_order_release);
  if (waiter == detached) return discard();
  auto* next = reinterpret_cast<Waiter*>(waiter & ~waits_at_home);
  when == Resume::now ? next->wake_now() : next->wake();
}

std::uintptr_t Operation::rouse() noexcept {
  waiter_.store(none, std::memory_order_relaxed);
  on_demand();
  return waiter_.load(std::memory_order_acquire);
}

void Operation::detach() noexcept {
  if (waiter_.load(std::memory_order_relaxed) == dormant) return release();
  if (!hand_over(detached)) discard();
}

void Operation::discard() noexcept {
  if (error_) report(home(), *error_);
  release();
}

void Operation::block() {
  if (this_thread.executor != nullptr) {
    throw Error(Errc::wrong_thread, "get() would block a handler: use co_await or then() instead");
  }
  if (drives_a_loop()) {
    throw Error(Errc::wrong_thread,
                "get() would stop the loop that this thread drives: use HostLoop::run_until");
  }
  if (waits_for_caller()) {
    throw Error(Errc::wrong_thread,
                "an ordered job cannot wait for one that is behind it: pass {.ordered = false}");
  }
  Sleeper sleeper;
  if (attach(sleeper)) sleeper.sleep();
}

void Operation::cancel() noexcept {
  sight();
  cancel_chain(this);
}

void Operation::cancel_chain(Operation* first) noexcept {
  for (Operation* operation = first; operation != nullptr;) {
    if (operation->completes_anywhere_) {
      operation = operation->on_cancel();
    } else if (operation->is_at_home()) {
      // One that is not enlisted has finished, or will see the flag when it starts.
      if (std::exchange(operation->cancelled_, true) || !operation->is_listed()) return;
      operation = operation->on_cancel();
    } else {
      if (operation->home() == nullptr || operation->is_ready()) return;
      operation->home()->post([target = Ref(operation)] { target->cancel(); });
      return;
    }
  }
}

}  // namespace gyre::detail
