#include <runtime/worker/pools.hpp>

#include <runtime/text.hpp>

#include <fmt/format.h>

namespace gyre::detail {

Pools::Pools(Threads& threads, const RuntimeOptions& options, int spinnable_cores, Pool::Warn warn)
    : threads_(threads),
      default_(std::make_shared<Pool>(
          threads,
          Pool::Settings{.name = "gyre-worker",
                         .options = {.size = options.workers, .time_limit = options.checker.worker_limit},
                         .max_waiting_jobs = options.max_waiting_jobs,
                         .spinnable_cores = spinnable_cores,
                         .warn = std::move(warn)})) {}

WorkerPool Pools::named(std::string_view name, const PoolOptions& options) {
  const auto refuse = [&](std::string_view cause) {
    return Error(Errc::invalid_argument, fmt::format("worker pool \"{}\": {}", name, cause));
  };
  if (name.empty()) throw refuse("it needs a name");
  if (name == default_->settings().name) throw refuse("that is the name of the default pool");
  if (!is_utf8(name)) throw refuse("its name is not valid UTF-8");
  if (options.size < 1) throw refuse(fmt::format("the size must be at least 1, not {}", options.size));
  if (options.time_limit.count() <= 0) throw refuse("the time limit must be above zero");

  const std::scoped_lock lock(mutex_);
  if (named_.size() > 2 * size_after_pruning_) {
    std::erase_if(named_, [](const auto& entry) { return entry.second.expired(); });
    size_after_pruning_ = named_.size();
  }
  std::weak_ptr<PoolLease>& entry = named_[std::string(name)];
  std::shared_ptr<PoolLease> lease = entry.lock();
  if (!lease) {
    Pool::Settings settings = default_->settings();
    settings.name = name;
    settings.options = options;
    entry = lease = std::make_shared<PoolLease>(std::make_shared<Pool>(threads_, std::move(settings)));
    if (are_retired_) lease->pool()->retire();
  }
  const PoolOptions& existing = lease->pool()->settings().options;
  if (existing.size != options.size || existing.time_limit != options.time_limit) {
    throw refuse(
        fmt::format("it exists with size {} and time limit {}", existing.size, to_text(existing.time_limit)));
  }
  return Access::make<WorkerPool>(std::move(lease));
}

const std::shared_ptr<Pool>& Pools::resolve(const WorkerPool& handle) const noexcept {
  const auto& lease = Access::state(handle);
  return lease ? lease->pool() : default_;
}

Result<> Pools::check(const WorkerPool& handle) const {
  const Pool& pool = *resolve(handle);
  if (pool.belongs_to(threads_)) return {};
  return Error(Errc::invalid_argument,
               fmt::format("the worker pool \"{}\" is another runtime's", pool.settings().name));
}

std::vector<std::shared_ptr<Pool>> Pools::all() {
  std::vector<std::shared_ptr<Pool>> pools{default_};
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, entry] : named_) {
    if (const auto lease = entry.lock()) pools.push_back(lease->pool());
  }
  return pools;
}

std::vector<PoolMetrics> Pools::metrics() {
  std::vector<PoolMetrics> metrics;
  for (const auto& pool : all()) metrics.push_back(pool->metrics());
  return metrics;
}

void Pools::retire_all() noexcept {
  const std::scoped_lock lock(mutex_);
  are_retired_ = true;
  default_->retire();
  for (const auto& [name, entry] : named_) {
    if (const auto lease = entry.lock()) lease->pool()->retire();
  }
}

}  // namespace gyre::detail
