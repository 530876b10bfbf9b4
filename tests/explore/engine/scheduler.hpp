#pragma once

#include <tests/explore/engine/address_space.hpp>
#include <tests/explore/engine/schedule.hpp>

#include <ucontext.h>

#include <chrono>
#include <deque>
#include <functional>
#include <string>

namespace explore {

using TimePoint = std::chrono::steady_clock::time_point;

/// The threads of one run. They are fibers of one real thread, and time passes when none can go on.
class Scheduler {
 public:
  Scheduler(AddressSpace& space, Chooser& chooser) noexcept : space_(space), chooser_(chooser) {}

  /// Runs `body` as thread 0, until it returns or `stop` is called. Gives the failure, if there was one.
  std::string run(std::function<void()> body);

  // The rest is for the running thread.

  /// Ends the run, and unwinds nothing.
  [[noreturn]] void stop(std::string failure);

  [[nodiscard]] std::size_t current() const noexcept { return current_; }
  [[nodiscard]] TimePoint now() const noexcept { return now_; }

  std::size_t start(std::function<void()> body);
  void join(std::size_t thread);

  /// A place where another thread may go on instead.
  void offer_switch();

  /// By default another thread goes on, if one can.
  void yield();

  /// Yields, and lets `time` pass even though this thread can go on.
  void spend(std::chrono::nanoseconds time);

  /// False if the deadline came before an `unblock`.
  bool block(const void* key, TimePoint deadline = TimePoint::max());
  void unblock_one(const void* key);
  void unblock_all(const void* key) noexcept;

 private:
  enum class State : std::uint8_t { ready, blocked, ended };

  struct Thread {
    std::function<void()> body;
    std::vector<std::byte> locals;
    ucontext_t context{};
    State state = State::ready;
    const void* key = nullptr;
    TimePoint deadline = {};
    bool has_timed_out = false;
  };

  static void enter_thread() noexcept;
  void switch_to_one_from(std::size_t first);
  void pass_time();
  void end_due_waits() noexcept;
  void load_locals() noexcept;

  AddressSpace& space_;
  Chooser& chooser_;
  std::deque<Thread> threads_;
  std::size_t current_ = 0;
  std::size_t steps_ = 0;
  TimePoint now_{std::chrono::hours(1)};
  ucontext_t caller_{};
  std::string failure_;
};

}  // namespace explore
