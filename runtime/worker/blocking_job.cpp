#include <gyre/detail/blocking_job.hpp>

#include <runtime/context/context_state.hpp>
#include <runtime/runtime_core.hpp>

namespace gyre::detail {

Result<> BlockingJob::submit() noexcept {
  ContextState& context = ContextState::of(context_);
  pool_ = &context.pool();
  if (const auto& lease = Access::state(options_.pool)) {
    if (Result<> checked = context.runtime().pools().check(options_.pool); !checked) return checked;
    pool_ = lease->pool().get();
  }
  if (Result<> admitted = pool_->admit_job(); !admitted) return admitted;
  if (options_.ordered) {
    context.ordered_jobs().push(*this);
  } else {
    pool_->push_job(*this);
  }
  return {};
}

bool BlockingJob::withdraw() noexcept {
  const bool removed =
      options_.ordered ? ContextState::of(context_).ordered_jobs().remove(*this) : pool_->remove(*this);
  if (removed) pool_->dismiss_job();
  stop_flag_.requested_.store(true, std::memory_order_relaxed);
  return removed;
}

void BlockingJob::run() noexcept {
  pool_->dismiss_job();
  read_clock_between_handlers();
  enter(nullptr);
  this_thread.job_context.store(&context_, std::memory_order_relaxed);
  work(stop_flag_);
  this_thread.job_context.store(nullptr, std::memory_order_relaxed);
  if (options_.ordered) ContextState::of(context_).ordered_jobs().advance();
  hand_back();
}

}  // namespace gyre::detail
