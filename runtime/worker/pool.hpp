#pragma once

#include <gyre/detail/blocking_job.hpp>
#include <gyre/metrics.hpp>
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
///
/// Where a job costs less than a wake-up, one thread keeps up, and each that it wakes only takes a core from
/// it or from the loop. There a second thread stands by in place of a seeker: it looks after each nap, and
/// joins in if the queue has not run dry meanwhile. Nobody is woken while it stands by, so it looks at the
/// queue as it stops.
///
/// Jobs come in through a lock-free inbox, which threads empty in one step, so that a loop and the threads do
/// not fight over the lock for each job. A producer adds to the inbox and then reads `wants_seeker_`; a
/// thread sets that flag and then looks at the inbox. Both are sequentially consistent, so one sees the
/// other. The other atomics are relaxed: the counts guard no data, and the flags only say when to take the
/// lock.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  /// Called with locks held, so it must leave the log, whose sink may use the pool, to another thread.
  using Warn = Callback<void(std::string)>;

  struct Settings {
    std::string name;
    PoolOptions options;
    std::size_t max_waiting_jobs;
    int spinnable_cores;
    Warn warn;
  };

  Pool(Threads& threads, Settings settings);

  [[nodiscard]] const Settings& settings() const noexcept { return settings_; }
  [[nodiscard]] bool belongs_to(const Threads& threads) const noexcept { return &threads == &threads_; }

  /// Starts the first thread unless there is one. With one, all that is queued gets its turn.
  Result<> ensure_thread();

  /// Starts threads until it has `count`, or its size. Each new one calls `prepare` before any work.
  Result<> start_ahead(int count, const Callback<void()>& prepare);

  [[nodiscard]] PoolMetrics metrics();

  /// Counts a job that waits, here or among its context's ordered jobs. Fails past the limit.
  Result<> admit_job();
  void dismiss_job() noexcept { jobs_dismissed_.fetch_add(1, std::memory_order_relaxed); }

  /// The caller keeps the pool alive until this returns.
  void push_job(BlockingJob& job) noexcept;

  /// The pool need only be alive until the job or strand has started.
  void push(BlockingJob& job) noexcept { push_to(jobs_, job); }
  void push_strand(Runnable& strand) noexcept { push_to(strands_, strand); }

  /// False if a thread has taken it.
  bool remove(Runnable& runnable) noexcept;

  /// From now on, threads end when they find nothing to do.
  void retire() noexcept;

 private:
  using Lock = std::unique_lock<std::mutex>;

  Lock lock() noexcept;
  void work(bool is_seeker) noexcept;
  bool spin(Lock& lock, bool is_fed_a_stream) noexcept;
  bool stand_by(Lock& lock) noexcept;
  void sleep(Lock& lock) noexcept;
  void note_dry_queue() noexcept;
  void push_to(List<Runnable>& queue, Runnable& runnable) noexcept;
  Runnable& take_next() noexcept;
  [[nodiscard]] bool has_work() const noexcept { return !jobs_.empty() || !strands_.empty(); }
  bool leave() noexcept;
  void stop_seeking() noexcept;
  bool collect() noexcept;
  void set_seeker(bool has_seeker) noexcept;
  void unlock_and_find_seeker(Lock& lock) noexcept;
  void grow() noexcept;
  Result<> start_thread(Callback<void()> prepare = {}) noexcept;

  Threads& threads_;
  Settings settings_;
  Atomic<bool> has_thread_ = false;
  Atomic<bool> wants_seeker_ = true;  ///< Nobody seeks or stands by, and a thread could.

  // The producers' line.
  alignas(cache_line) Atomic<BlockingJob*> inbox_ = nullptr;  ///< Newest first.
  Atomic<std::uint64_t> jobs_admitted_ = 0;
  Atomic<std::uint64_t> last_seen_dismissed_ = 0;

  // The threads' lines. The lock guards all but the atomics.
  alignas(cache_line) std::mutex mutex_;
  Atomic<std::uint64_t> jobs_dismissed_ = 0;
  Atomic<bool> was_pushed_to_ = false;  ///< Only a hint for the spinning thread.
  List<Runnable> jobs_;
  /// Apart, so that a backlog of jobs does not hold up the handlers that could cancel them.
  List<Runnable> strands_;
  bool is_strands_turn_ = false;
  bool has_seeker_ = false;
  bool has_standby_ = false;
  bool has_quick_jobs_ = false;
  bool is_wake_pending_ = false;
  bool is_retired_ = false;
  bool has_been_refused_ = false;  ///< A thread, by the system.
  int running_ = 0;
  int busy_ = 0;
  std::uint64_t queued_strands_ = 0;
  int sleeping_ = 0;
  int started_ = 0;
  std::int64_t taken_since_dry_ = 0;
  TimePoint last_dry_;  ///< When a thread last found the queue empty, having taken from it.
  SpinPolicy spin_policy_;
  TimePoint idle_since_;  ///< When a thread last fell asleep.
  std::condition_variable wake_;
};

}  // namespace gyre::detail
