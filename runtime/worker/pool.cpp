#include <runtime/worker/pool.hpp>

#include <runtime/loop/time_source.hpp>
#include <runtime/os/system.hpp>

#include <fmt/format.h>

namespace gyre::detail {

Pool::Pool(Threads& threads, Settings settings)
    : threads_(threads), settings_(std::move(settings)), spin_policy_(settings_.spinnable_cores) {}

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

Result<> Pool::admit_job() {
  if (Result<> ensured = ensure_thread(); !ensured) return ensured;
  if (waiting_jobs_.fetch_add(1, std::memory_order_relaxed) < settings_.max_waiting_jobs) return {};
  dismiss_job();
  return Error(Errc::overloaded, fmt::format("{} blocking jobs are waiting in the pool {}",
                                             settings_.max_waiting_jobs, settings_.name));
}

void Pool::push(Runnable& runnable) noexcept {
  Lock held = lock();
  if (queue_.empty()) has_work_.store(true, std::memory_order_relaxed);
  queue_.push_back(runnable);
  unlock_and_find_seeker(held);
}

bool Pool::remove(Runnable& runnable) noexcept {
  const Lock held = lock();
  const bool is_queued = runnable.is_listed();
  runnable.unlist();
  return is_queued;
}

void Pool::retire() noexcept {
  const Lock held = lock();
  is_retired_ = true;
  wake_.notify_all();
}

void Pool::unlock_and_find_seeker(Lock& lock) noexcept {
  if (has_seeker_ || queue_.empty()) return lock.unlock();
  if (sleeping_ == 0) {
    // If the system refuses, the threads that there are will get to it.
    if (running_ < settings_.options.size) static_cast<void>(start_thread());
    return lock.unlock();
  }
  has_seeker_ = is_wake_pending_ = true;
  // What was queued may run, and give up the last share in the pool, as soon as the lock is free.
  const std::shared_ptr<Pool> alive = shared_from_this();
  lock.unlock();
  wake_.notify_one();
}

Result<> Pool::start_thread() noexcept {
  try {
    threads_.start(ThreadRole::Kind::worker, fmt::format("{}-{}", settings_.name, started_),
                   settings_.options.time_limit, [self = shared_from_this()] { self->work(); });
  } catch (...) {
    return Error::from_exception();
  }
  ++started_;
  ++running_;
  has_seeker_ = true;
  has_thread_.store(true, std::memory_order_relaxed);
  return {};
}

void Pool::work() noexcept {
  Lock held = lock();
  has_seeker_ = false;
  while (true) {
    if (Runnable* runnable = queue_.pop_front()) {
      unlock_and_find_seeker(held);
      runnable->run();
      held = lock();
    } else if (is_retired_) {
      break;
    } else if (!spin(held) && queue_.empty()) {
      sleep(held);
    }
  }
  if (--running_ == 0) has_thread_.store(false, std::memory_order_relaxed);
}

bool Pool::spin(Lock& lock) noexcept {
  if (has_seeker_ || !spin_policy_.should_spin()) return false;
  has_seeker_ = true;
  has_work_.store(false, std::memory_order_relaxed);
  lock.unlock();
  const TimePoint end = real_now() + SpinPolicy::longest_spin;
  while (!has_work_.load(std::memory_order_relaxed) && real_now() < end) cpu_relax();
  lock = this->lock();
  has_seeker_ = false;
  const bool found_work = has_work_.load(std::memory_order_relaxed);
  spin_policy_.after_spin(found_work);
  spin_policy_.give_up_core();
  return found_work;
}

void Pool::sleep(Lock& lock) noexcept {
  idle_since_ = real_now();
  ++sleeping_;
  wake_.wait(lock, [this] { return is_wake_pending_ || is_retired_; });
  --sleeping_;
  if (std::exchange(is_wake_pending_, false)) has_seeker_ = false;
  spin_policy_.after_sleep(real_now() - idle_since_);
}

}  // namespace gyre::detail
