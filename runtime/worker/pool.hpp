#pragma once

#include <gyre/detail/blocking_job.hpp>
#include <runtime/loop/spin_policy.hpp>
#include <runtime/os/threads.hpp>

#include <condition_variable>
#include <mutex>

namespace gyre::detail {

/// Threads that take turns at a queue of blocking jobs and worker contexts. Any thread.
///
/// At most one thread is seeking at a time: starting, waking or spinning. While one is, queueing wakes
/// nobody. A thread that takes something and leaves more behind makes sure of a seeker, so nothing waits
/// while the pool has a thread to spare.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  struct Settings {
    std::string name;
    PoolOptions options;
    std::size_t max_waiting_jobs;
    int spinnable_cores;
  };

  Pool(Threads& threads, Settings settings);

  [[nodiscard]] const Settings& settings() const noexcept { return settings_; }
  [[nodiscard]] bool belongs_to(const Threads& threads) const noexcept { return &threads == &threads_; }

  /// Starts the first thread unless there is one. With one, all that is queued gets its turn.
  Result<> ensure_thread();

  /// Counts a job that waits, here or among its context's ordered jobs. Fails past the limit.
  Result<> admit_job();
  void dismiss_job() noexcept { waiting_jobs_.fetch_sub(1, std::memory_order_relaxed); }

  void push(Runnable& runnable) noexcept;

  /// False if a thread has taken it.
  bool remove(Runnable& runnable) noexcept;

  /// From now on, threads end when they find nothing to do.
  void retire() noexcept;

 private:
  using Lock = std::unique_lock<std::mutex>;

  Lock lock() noexcept;
  void work() noexcept;
  bool spin(Lock& lock) noexcept;
  void sleep(Lock& lock) noexcept;
  void unlock_and_find_seeker(Lock& lock) noexcept;
  Result<> start_thread() noexcept;

  Threads& threads_;
  Settings settings_;
  Atomic<bool> has_thread_ = false;
  alignas(cache_line) Atomic<std::size_t> waiting_jobs_ = 0;

  // `has_work_` is only a hint for the spinning thread. The lock guards all of these.
  std::mutex mutex_;
  List<Runnable> queue_;
  bool has_seeker_ = false;
  bool is_wake_pending_ = false;
  bool is_retired_ = false;
  int running_ = 0;
  int sleeping_ = 0;
  int started_ = 0;
  SpinPolicy spin_policy_;
  TimePoint idle_since_;  ///< When a thread last fell asleep.
  std::condition_variable wake_;
  alignas(cache_line) Atomic<bool> has_work_ = false;
};

}  // namespace gyre::detail
