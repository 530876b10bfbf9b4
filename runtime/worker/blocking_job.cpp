#include <gyre/detail/blocking_job.hpp>

#include <runtime/context/context_state.hpp>
#include <runtime/runtime_core.hpp>

namespace gyre::detail {
namespace {

constinit thread_local bool is_in_ordered_job = false;

}  // namespace

bool BlockingJob::is_behind_calling_job() const noexcept {
  return options_.ordered && is_in_ordered_job &&
         this_thread.job_context.load(std::memory_order_relaxed) == &context_;
}

Result<> BlockingJob::submit() noexcept {
  ContextState& context = ContextState::of(context_);
  stop_flag_.recalls_ = &context.job_recalls();
  stop_flag_.recalls_before_ = context.job_recalls().load(std::memory_order_relaxed);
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
  is_in_ordered_job = options_.ordered;
  work(stop_flag_);
  is_in_ordered_job = false;
  this_thread.job_context.store(nullptr, std::memory_order_relaxed);
  if (!options_.ordered) return hand_back();
  // The result goes first, so that the next job's cannot overtake it. This job may be gone after that.
  const Ref<ContextCore> context(&context_);
  hand_back();
  ContextState::of(*context).ordered_jobs().advance();
}

}  // namespace gyre::detail
