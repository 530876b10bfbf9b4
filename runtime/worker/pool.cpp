#include <runtime/worker/pool.hpp>

#include <runtime/loop/time_source.hpp>
#include <runtime/os/system.hpp>

#include <fmt/format.h>

namespace gyre::detail {
namespace {

/// A thread that takes each job as it comes trades several cache lines with the producer for every one. After
/// more than one in a row it stands back, for about as long as waking would take, and then takes a batch.
constexpr std::chrono::microseconds stream_gap{8};

/// Jobs count as quick when a run of them took less for each than the call that wakes a thread.
constexpr std::int64_t shortest_run = 8;
constexpr std::chrono::microseconds quick_job{2};
constexpr std::chrono::microseconds standby_nap{50};

}  // namespace

Pool::Pool(Threads& threads, Settings settings)
    : threads_(threads),
      settings_(std::move(settings)),
      // Its work comes from this process, which needs a core of its own to make that.
      spin_policy_(settings_.spinnable_cores > 1 ? settings_.spinnable_cores : 0) {}

/// The lock is held for nanoseconds, and sleeping on it costs tens of microseconds.
Pool::Lock Pool::lock() noexcept {
  for (int attempt = 0; attempt < 64; ++attempt) {
    if (mutex_.try_lock()) return {mutex_, std::adopt_lock};
    cpu_relax();
  }
  return Lock(mutex_);
}

Result<> Pool::ensure_thread() {
  if (has_thread_.load(std::memory_order_relaxed)) return {};
  const Lock held = lock();
  return running_ > 0 ? Result<>() : start_thread();
}

Result<> Pool::start_ahead(int count, const Callback<void()>& prepare) {
  const Lock held = lock();
  while (!is_retired_ && running_ < std::min(count, settings_.options.size)) {
    if (Result<> started = start_thread(prepare); !started) return started;
  }
  return {};
}

PoolMetrics Pool::metrics() {
  PoolMetrics metrics{.name = settings_.name, .size = settings_.options.size};
  const std::uint64_t dismissed = jobs_dismissed_.load(std::memory_order_relaxed);
  metrics.queued_jobs = std::max(jobs_admitted_.load(std::memory_order_relaxed), dismissed) - dismissed;
  const Lock held = lock();
  metrics.threads = running_;
  metrics.busy_threads = busy_;
  metrics.queued_contexts = queued_strands_;
  return metrics;
}

Result<> Pool::admit_job() {
  if (Result<> ensured = ensure_thread(); !ensured) return ensured;
  const std::uint64_t earlier = jobs_admitted_.fetch_add(1, std::memory_order_relaxed);
  const auto has_room = [&](std::uint64_t gone) {
    return earlier < gone || earlier - gone < settings_.max_waiting_jobs;
  };
  if (has_room(last_seen_dismissed_.load(std::memory_order_relaxed))) return {};
  // Only a sight of its own may refuse a job: a thread that was held up may put back one of any age.
  const std::uint64_t dismissed = jobs_dismissed_.load(std::memory_order_relaxed);
  last_seen_dismissed_.store(dismissed, std::memory_order_relaxed);
  if (has_room(dismissed)) return {};
  dismiss_job();
  return Error(Errc::overloaded, fmt::format("{} blocking jobs are waiting in the pool {}",
                                             settings_.max_waiting_jobs, settings_.name));
}

void Pool::push_job(BlockingJob& job) noexcept {
  job.next_in_inbox = inbox_.load(std::memory_order_relaxed);
  while (!inbox_.compare_exchange_weak(job.next_in_inbox, &job)) {
  }
  if (!wants_seeker_) return;
  Lock held = lock();
  collect();
  unlock_and_find_seeker(held);
}

void Pool::push_to(List<Runnable>& queue, Runnable& runnable) noexcept {
  Lock held = lock();
  collect();
  queue.push_back(runnable);
  if (&queue == &strands_) ++queued_strands_;
  unlock_and_find_seeker(held);
}

bool Pool::remove(Runnable& runnable) noexcept {
  Lock held = lock();
  collect();
  const bool is_queued = runnable.is_listed();
  runnable.unlist();
  unlock_and_find_seeker(held);
  return is_queued;
}

void Pool::retire() noexcept {
  const Lock held = lock();
  is_retired_ = true;
  wake_.notify_all();
}

/// Moves the inbox to the queue. False if that is still empty.
bool Pool::collect() noexcept {
  if (inbox_ != nullptr) {
    List<Runnable> oldest_first;
    for (BlockingJob* job = inbox_.exchange(nullptr); job != nullptr; job = job->next_in_inbox) {
      oldest_first.push_front(static_cast<Runnable&>(*job));
    }
    jobs_.splice(oldest_first);
  }
  return has_work();
}

/// Also follows each change in the number of threads that sleep or run.
void Pool::set_seeker(bool has_seeker) noexcept {
  has_seeker_ = has_seeker;
  const bool wants_seeker =
      !has_seeker && !has_standby_ && (sleeping_ > 0 || running_ < settings_.options.size);
  if (wants_seeker_.load(std::memory_order_relaxed) != wants_seeker) wants_seeker_ = wants_seeker;
}

void Pool::unlock_and_find_seeker(Lock& lock) noexcept {
  if (!has_work()) return lock.unlock();
  if (has_seeker_ || has_standby_) {
    was_pushed_to_.store(true, std::memory_order_relaxed);
    return lock.unlock();
  }
  if (sleeping_ == 0) {
    if (running_ < settings_.options.size) grow();
    return lock.unlock();
  }
  is_wake_pending_ = true;
  set_seeker(true);
  // What was queued may run, and give up the last share in the pool, as soon as the lock is free.
  const std::shared_ptr<Pool> alive = shared_from_this();
  lock.unlock();
  wake_.notify_one();
}

/// If the system refuses, the threads that there are will get to the work.
void Pool::grow() noexcept {
  const Result<> started = start_thread();
  if (started || std::exchange(has_been_refused_, true)) return;
  settings_.warn(fmt::format("The pool {} goes on with {} of its {} threads: {}", settings_.name, running_,
                             settings_.options.size, started.error().what()));
}

/// A thread that has something to `prepare` is not the seeker, so work does not wait for it.
Result<> Pool::start_thread(Callback<void()> prepare) noexcept {
  const bool is_seeker = !prepare;
  try {
    threads_.start(ThreadRole::Kind::worker, fmt::format("{}-{}", settings_.name, started_),
                   settings_.options.time_limit,
                   [self = shared_from_this(), is_seeker, prepare = std::move(prepare)]() mutable {
                     if (prepare) std::exchange(prepare, {})();
                     self->work(is_seeker);
                   });
  } catch (...) {
    return Error::from_exception();
  }
  ++started_;
  ++running_;
  set_seeker(is_seeker || has_seeker_);
  has_thread_.store(true, std::memory_order_relaxed);
  return {};
}

Runnable& Pool::take_next() noexcept {
  const bool takes_strand = !strands_.empty() && (is_strands_turn_ || jobs_.empty());
  is_strands_turn_ = !takes_strand;
  if (takes_strand) --queued_strands_;
  ++taken_since_dry_;
  return *(takes_strand ? strands_ : jobs_).pop_front();
}

void Pool::work(bool is_seeker) noexcept {
  Lock held = lock();
  if (is_seeker) stop_seeking();
  for (std::size_t run_in_a_row = 0;;) {
    if (!jobs_.empty() || collect()) {
      Runnable& runnable = take_next();
      ++busy_;
      unlock_and_find_seeker(held);
      runnable.run();
      ++run_in_a_row;
      held = lock();
      --busy_;
    } else if (is_retired_ && leave()) {
      return;
    } else if (!is_retired_) {
      note_dry_queue();
      const bool is_fed_a_stream = std::exchange(run_in_a_row, 0) > 1;
      if (!stand_by(held) && !spin(held, is_fed_a_stream)) sleep(held);
    }
  }
}

void Pool::note_dry_queue() noexcept {
  const std::int64_t taken = std::exchange(taken_since_dry_, 0);
  if (taken == 0 || !spin_policy_.can_spin()) return;
  const TimePoint before = std::exchange(last_dry_, real_now());
  has_quick_jobs_ = taken >= shortest_run && last_dry_ - before < taken * quick_job;
}

/// False if it is not called for. A thread that `sleep` has relieved may wake to find a successor, and then
/// ends the standby for both. That costs a wake-up and loses nothing, since each looks at the queue next.
bool Pool::stand_by(Lock& lock) noexcept {
  if (has_standby_ || !has_quick_jobs_ || (busy_ == 0 && !has_seeker_)) return false;
  has_standby_ = true;
  set_seeker(has_seeker_);
  for (TimePoint seen{}; has_standby_ && has_quick_jobs_ && seen != last_dry_;) {
    seen = last_dry_;
    lock.unlock();
    std::this_thread::sleep_for(standby_nap);
    lock = this->lock();
  }
  has_standby_ = has_quick_jobs_ = false;
  set_seeker(has_seeker_);
  collect();
  return true;
}

/// What came in while it was the seeker woke nobody, so it must be in the queue before anything is taken.
void Pool::stop_seeking() noexcept {
  set_seeker(false);
  collect();
}

/// False if work came in meanwhile.
bool Pool::leave() noexcept {
  --running_;
  set_seeker(has_seeker_);
  const bool stays = collect();
  if (stays) ++running_;
  has_thread_.store(running_ > 0, std::memory_order_relaxed);
  return !stays;
}

bool Pool::spin(Lock& lock, bool is_fed_a_stream) noexcept {
  if (has_seeker_ || !spin_policy_.should_spin()) return false;
  set_seeker(true);
  was_pushed_to_.store(false, std::memory_order_relaxed);
  lock.unlock();

  const TimePoint start = real_now();
  while (is_fed_a_stream && real_now() < start + stream_gap) cpu_relax();
  bool found_work = false;
  for (; !found_work && real_now() < start + SpinPolicy::longest_spin; cpu_relax()) {
    found_work =
        inbox_.load(std::memory_order_relaxed) != nullptr || was_pushed_to_.load(std::memory_order_relaxed);
  }

  lock = this->lock();
  stop_seeking();
  spin_policy_.after_spin(found_work);
  spin_policy_.give_up_core();
  return found_work;
}

void Pool::sleep(Lock& lock) noexcept {
  ++sleeping_;
  if (busy_ == 0 && !has_seeker_) has_standby_ = false;  // it would have nobody to stand by
  set_seeker(has_seeker_);
  if (collect()) return static_cast<void>(--sleeping_);
  idle_since_ = real_now();
  wake_.wait(lock, [this] { return is_wake_pending_ || is_retired_; });
  spin_policy_.after_sleep(real_now() - idle_since_);
  --sleeping_;
  if (std::exchange(is_wake_pending_, false)) stop_seeking();
}

}  // namespace gyre::detail
