#include <runtime/worker/ordered_jobs.hpp>

#include <runtime/worker/pool.hpp>

namespace gyre::detail {

void OrderedJobs::push(BlockingJob& job) noexcept {
  const std::scoped_lock lock(mutex_);
  waiting_.push_back(job);
  if (let_in_ == nullptr) let_next_in();
}

bool OrderedJobs::remove(BlockingJob& job) noexcept {
  const std::scoped_lock lock(mutex_);
  if (Listed<OrderedJobs>& in_line = job; in_line.is_listed()) {
    in_line.unlist();
    return true;
  }
  if (&job != let_in_ || !job.pool().remove(job)) return false;
  let_next_in();
  return true;
}

void OrderedJobs::advance() noexcept {
  const std::scoped_lock lock(mutex_);
  let_next_in();
}

void OrderedJobs::let_next_in() noexcept {
  let_in_ = waiting_.pop_front();
  if (let_in_ != nullptr) let_in_->pool().push(*let_in_);
}

}  // namespace gyre::detail
