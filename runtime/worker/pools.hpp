#pragma once

#include <gyre/options.hpp>
#include <runtime/worker/pool.hpp>

#include <map>

namespace gyre::detail {

/// What the handles of a named pool share. The pool retires with it.
class PoolLease {
 public:
  explicit PoolLease(std::shared_ptr<Pool> pool) noexcept : pool_(std::move(pool)) {}
  PoolLease(const PoolLease&) = delete;
  PoolLease& operator=(const PoolLease&) = delete;
  ~PoolLease() { pool_->retire(); }

  [[nodiscard]] const std::shared_ptr<Pool>& pool() const noexcept { return pool_; }

 private:
  std::shared_ptr<Pool> pool_;
};

/// The pools of one runtime. Any thread.
class Pools {
 public:
  Pools(Threads& threads, const RuntimeOptions& options, int spinnable_cores, Pool::Warn warn);

  /// Throws if the options make no sense, or differ from those that the pool has.
  WorkerPool named(std::string_view name, const PoolOptions& options);

  /// The default pool for an empty handle.
  [[nodiscard]] const std::shared_ptr<Pool>& resolve(const WorkerPool& handle) const noexcept;

  /// Fails for a handle from another runtime.
  [[nodiscard]] Result<> check(const WorkerPool& handle) const;

  /// The default pool, then the others by name.
  [[nodiscard]] std::vector<std::shared_ptr<Pool>> all();
  [[nodiscard]] std::vector<PoolMetrics> metrics();

  void retire_all() noexcept;

 private:
  Threads& threads_;
  std::shared_ptr<Pool> default_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<PoolLease>, std::less<>> named_;
  std::size_t size_after_pruning_ = 0;
  bool are_retired_ = false;
};

}  // namespace gyre::detail
