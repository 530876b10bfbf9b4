#pragma once

#include <runtime/loop/alarm_heap.hpp>
#include <runtime/loop/loop.hpp>
#include <runtime/worker/pool.hpp>

namespace gyre::detail {

/// The executor of a worker context: it runs the context's handlers one at a time, on any thread of a pool.
///
/// It sleeps in its queue's sense, and waking it queues it in the pool. After a slice of work it goes to the
/// back of that queue, so a busy context starves no other. It keeps its own alarms, and the loop holds one
/// for the first of them, so an alarm is never touched by two threads.
class Strand final : public TaskRunner, private Runnable {
 public:
  Strand(Loop& loop, Pool& pool, ManualTime* manual_time);

  /// Comes before any post.
  void serve(ContextCore& context) noexcept { context_ = &context; }

  /// The context is ending, and has no alarms left.
  void leave_loop() noexcept { ask_loop_to_ring_at(TimePoint::max()); }

  void schedule(Alarm& alarm) override;
  void schedule_undated(Alarm& alarm) override;
  void unschedule(Alarm& alarm) noexcept override;

 private:
  /// The loop's alarm. Only the loop touches it.
  class Bell final : public Alarm {
   public:
    explicit Bell(Strand& strand) noexcept : strand_(strand) {}
    void ring_at(TimePoint deadline) noexcept;

   private:
    void on_due() noexcept override;
    void offset_count(int amount) noexcept;
    Strand& strand_;
  };

  void wake() noexcept override;
  void run() noexcept override;
  void run_slice() noexcept;
  void ask_loop_to_ring_at(TimePoint deadline) noexcept;

  Loop& loop_;
  Pool& pool_;
  ManualTime* manual_time_;
  ContextCore* context_ = nullptr;
  AlarmHeap alarms_;
  TimePoint bell_deadline_ = TimePoint::max();  ///< What the loop was last asked for, until it has rung.
  Bell bell_{*this};

  // Its handlers are expected to block, so each is timed.
  Budget timer_budget_{1};
  Budget task_budget_{1};
};

}  // namespace gyre::detail
