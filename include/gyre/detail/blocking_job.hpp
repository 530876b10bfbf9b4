#pragma once

#include <gyre/future.hpp>
#include <gyre/worker_pool.hpp>

namespace gyre::detail {

class OrderedJobs;
class Pool;

/// Something that waits in a pool for a thread.
class Runnable : public Listed<Runnable> {
 public:
  virtual void run() noexcept = 0;

 protected:
  ~Runnable() = default;
};

/// The part of `execute_blocking` that does not depend on the job's type.
class BlockingJob : public Runnable, public Listed<OrderedJobs> {
 public:
  [[nodiscard]] Pool& pool() const noexcept { return *pool_; }

  BlockingJob* next_in_inbox = nullptr;  ///< The pool's.

 protected:
  BlockingJob(ContextCore& context, BlockingOptions&& options) noexcept
      : context_(context), options_(std::move(options)) {}
  ~BlockingJob() = default;

  /// Hands the job to its pool, or to its context's line of ordered jobs.
  [[nodiscard]] Result<> submit() noexcept;

  /// True if it had not started, and now never will. Otherwise it is asked to stop.
  [[nodiscard]] bool withdraw() noexcept;

  /// On a pool thread.
  virtual void work(const StopFlag& flag) noexcept = 0;

  /// On that thread afterwards, as the last use of the job there.
  virtual void hand_back() noexcept = 0;

  [[nodiscard]] bool may_abandon() const noexcept { return options_.abandon; }
  [[nodiscard]] bool is_asked_to_stop() const noexcept { return stop_flag_.stop_requested(); }
  [[nodiscard]] bool is_behind_calling_job() const noexcept;
  void release_pool() noexcept { options_.pool = {}; }

 private:
  void run() noexcept final;

  ContextCore& context_;
  BlockingOptions options_;
  Pool* pool_ = nullptr;
  StopFlag stop_flag_;
};

template <class F>
auto call_job(F& job, const StopFlag& flag) {
  if constexpr (std::is_invocable_v<F&>) {
    return job();
  } else {
    static_assert(std::is_invocable_v<F&, const StopFlag&>,
                  "a blocking job takes no parameters, or a const gyre::StopFlag&");
    return job(flag);
  }
}

template <class F>
using JobReturn = decltype(call_job(std::declval<F&>(), std::declval<const StopFlag&>()));

template <class F, class T = typename Unwrap<JobReturn<F>>::Value>
class BlockingCall final : public OperationOf<T>, private BlockingJob {
  static_assert(!std::is_same_v<JobReturn<F>, Future<T>>,
                "a blocking job is not a coroutine: use spawn for that");

 public:
  BlockingCall(ContextCore& home, F&& job, BlockingOptions&& options)
      : OperationOf<T>(&home), BlockingJob(home, std::move(options)), job_(std::move(job)) {}

 private:
  void begin(Operation::Start /*start*/) noexcept override {
    if (may_abandon()) this->retain();
    if (const Result<> submitted = submit(); !submitted) end_unstarted(submitted.error());
  }

  void work(const StopFlag& flag) noexcept override {
    auto call = [&] { return call_job(*job_, flag); };
    Future<T> outcome = flag.stop_requested() ? Future<T>(cancelled_error()) : call_for_future<T>(call);
    result_.emplace(Futures::take(outcome));
  }

  [[nodiscard]] bool waits_for_caller() const noexcept override { return is_behind_calling_job(); }

  void hand_back() noexcept override {
    // Only an abandoned job can find that its context has ended.
    if (!this->home()->post([this] { on_returned(); })) on_returned();
  }

  void on_returned() noexcept {
    prefetch_for_writing(*this);
    const bool is_retained = may_abandon();
    Result<T> result = std::move(*result_);
    let_go();
    const bool is_unwanted = abandoned_ || is_asked_to_stop();
    if (is_unwanted && !result) report(this->home(), result.error());
    if (is_unwanted) result = cancelled_error();
    if (!abandoned_) this->complete(std::move(result));
    if (is_retained) this->release();
  }

  Operation* on_cancel() noexcept override {
    if (withdraw()) {
      end_unstarted(cancelled_error());
    } else if (may_abandon()) {
      abandoned_ = true;
      this->fail(cancelled_error());
    }
    return nullptr;
  }

  void end_unstarted(const Error& error) noexcept {
    const bool is_retained = may_abandon();
    let_go();
    this->fail(error);
    if (is_retained) this->release();
  }

  void let_go() noexcept {
    job_.reset();
    release_pool();
  }

  std::optional<F> job_;
  std::optional<Result<T>> result_;
  bool abandoned_ = false;
};

}  // namespace gyre::detail
