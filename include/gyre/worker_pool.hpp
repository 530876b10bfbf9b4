#pragma once

#include <gyre/clock.hpp>
#include <gyre/detail/atomic.hpp>

#include <memory>

namespace gyre {

namespace detail {
class PoolLease;
class BlockingJob;
}  // namespace detail

/// The settings of a named pool of worker threads.
struct PoolOptions {
  /// The most threads that it runs. They start when they are needed.
  int size = 20;
  /// How long one job or handler may run before the blocked-thread checker warns.
  Duration time_limit = std::chrono::seconds(60);
};

/// A handle to a named pool, from `Runtime::worker_pool`. Any thread. When the last handle has gone, and the
/// last deployment that uses the pool, its threads finish their jobs and end, and its name is free.
class WorkerPool {
 public:
  /// No particular pool: the context's own.
  WorkerPool() noexcept = default;

 private:
  friend struct detail::Access;
  explicit WorkerPool(std::shared_ptr<detail::PoolLease> state) noexcept : state_(std::move(state)) {}
  std::shared_ptr<detail::PoolLease> state_;
};

/// The settings of one call of `execute_blocking`.
struct BlockingOptions {
  /// Whether the job waits for the ordered jobs that its context started before, on whichever pool.
  bool ordered = true;
  /// Whether cancelling ends the wait while the job still runs. The job must then own all that it uses.
  bool abandon = false;
  /// Where it runs. By default, the pool of the context's deployment, else the runtime's.
  WorkerPool pool = {};
};

/// Tells a blocking job that nobody wants its result any more. It lives until the job returns.
class StopFlag {
 public:
  /// Whether the job's future has been cancelled. Any thread.
  [[nodiscard]] bool stop_requested() const noexcept {
    return requested_.load(std::memory_order_relaxed) ||
           recalls_->load(std::memory_order_relaxed) != recalls_before_;
  }

 private:
  friend class detail::BlockingJob;
  StopFlag() noexcept = default;

  // Both are relaxed: they ask a job to stop, and hand it no data.
  detail::Atomic<bool> requested_ = false;
  /// How often the context's jobs have all been asked to stop at once, now and when this one was submitted.
  const detail::Atomic<std::uint32_t>* recalls_ = nullptr;
  std::uint32_t recalls_before_ = 0;
};

}  // namespace gyre
