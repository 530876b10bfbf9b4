#pragma once

#include <gyre/detail/local_queue.hpp>
#include <gyre/detail/task_queue.hpp>

namespace gyre::detail {

class Alarm;

/// Runs tasks one at a time, in order: an event loop, or the strand of a worker context.
class Executor {
 public:
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  /// Queues `closure` to run as a handler of `context`, which may be null. Any thread.
  /// False if the executor has stopped or `admit` said no. `admit` is asked once the task has its place, so
  /// whoever turns it to no and then calls `post_behind_all` runs behind every task that it let through.
  template <class F, class Admit>
  bool post_if(Admit admit, ContextCore* context, F& closure) {
    if constexpr (!InlineClosure<F>) {
      auto boxed = box(closure);
      return post_if(admit, context, boxed);
    } else if (this_thread.executor == this) [[likely]] {
      LocalQueue& queue = this_threads_queue();
      if (!queue.has_room(TaskOf<F>::size)) [[unlikely]]
        return grow_and_post(admit, context, closure);
      if (!admit()) return false;
      Task& task = queue.reserve(TaskOf<F>::size);
      TaskOf<F>::fill(task, context, closure);
      task.step.store(&TaskOf<F>::run, std::memory_order_relaxed);
      return true;
    } else {
      return post_remote(admit, context, closure);
    }
  }

  template <class F>
  bool post(ContextCore* context, F closure) {
    return post_if([] { return true; }, context, closure);
  }

  /// As `post`, but behind all that is in either queue now.
  template <InlineClosure F>
  bool post_behind_all(ContextCore* context, F closure) {
    auto relay = [this, context, closure = std::move(closure)]() mutable {
      post(context, std::move(closure));
    };
    return post_remote([] { return true; }, context, relay);
  }

  /// Only from this executor's handlers.
  virtual void schedule(Alarm& alarm) = 0;
  /// The alarm holds a delay in place of its deadline. It counts from now, or from later in this turn.
  virtual void schedule_undated(Alarm& alarm) = 0;
  virtual void unschedule(Alarm& alarm) noexcept = 0;

 protected:
  Executor(std::size_t segment_size, std::size_t spare_segments)
      : local_(segment_size), remote_(segment_size, spare_segments) {}
  ~Executor() = default;

  /// Called by the producer that found the executor asleep, once for each sleep.
  virtual void wake() noexcept = 0;

  LocalQueue& local() noexcept { return local_; }
  TaskQueue& remote() noexcept { return remote_; }

 private:
  /// Found without `this`, so that a post need not wait for the loads that led from its handle to here.
  static LocalQueue& this_threads_queue() noexcept {
    const ThreadState* thread = &this_thread;
    asm("" : "+r"(thread));  // or the compiler sees that they are the same
    return thread->executor->local_;
  }

  /// Apart, so that the usual post keeps nothing across a call.
  template <class F, class Admit>
  [[gnu::noinline]] bool grow_and_post(Admit admit, ContextCore* context, F& closure) {
    local_.grow();
    return post_if(admit, context, closure);
  }

  template <class F, class Admit>
  [[gnu::noinline]] bool post_remote(Admit admit, ContextCore* context, F& closure) {
    const auto [task, must_wake] = remote_.reserve(TaskOf<F>::size);
    if (task == nullptr) return false;
    const bool admitted = admit();
    if (admitted) TaskOf<F>::fill(*task, context, closure);
    task->step.store(admitted ? &TaskOf<F>::run : &TaskOf<F>::skip, std::memory_order_release);
    if (must_wake) wake();
    return admitted;
  }

  LocalQueue local_;
  TaskQueue remote_;
};

}  // namespace gyre::detail
