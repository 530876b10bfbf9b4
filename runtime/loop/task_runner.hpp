#pragma once

#include <gyre/detail/executor.hpp>
#include <runtime/loop/budget.hpp>

namespace gyre::detail {

/// What a loop and a worker's strand do alike with their two queues.
class TaskRunner : public Executor {
 protected:
  using Executor::Executor;
  ~TaskRunner() = default;

  [[nodiscard]] bool has_tasks() noexcept { return !local().empty() || remote().has_task(); }

  /// Runs tasks until there are none or `budget` is spent. Gives the number that came from other threads.
  std::size_t run_tasks(Budget& budget, TimePoint& now) noexcept {
    // The queues take turns. Once the remote one is empty it is left alone, off the line that a producer is
    // about to write.
    LocalQueue::Reader own(local());
    std::size_t from_others = 0;
    const bool remote_ran_dry = budget.spend(now, [&] {
      if (!remote().run_one()) return false;
      ++from_others;
      own.run_one();
      return true;
    });
    if (remote_ran_dry) budget.spend(now, [&] { return own.run_one(); });
    return from_others;
  }

  /// Refuses tasks from other threads, and runs all that are left.
  void close_queues() noexcept {
    remote().close_and_drain();
    LocalQueue::Reader own(local());
    while (own.run_one()) {
    }
    enter(nullptr);
  }
};

}  // namespace gyre::detail
