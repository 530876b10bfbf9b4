#pragma once

// An event loop. One turn is: wait or poll, I/O handlers, due timers, queued tasks, flush.
// Each of the middle three has a `Budget`, and what it leaves undone comes first in the next turn.

#include <gyre/options.hpp>
#include <runtime/loop/poller.hpp>
#include <runtime/loop/spin_policy.hpp>
#include <runtime/loop/task_runner.hpp>
#include <runtime/loop/timer_wheel.hpp>
#include <runtime/metrics/loop_counts.hpp>

#include <optional>

namespace gyre::detail {

/// What a loop tells about a descriptor.
class IoHandler {
 public:
  virtual void on_event(Readiness readiness) noexcept = 0;

 protected:
  ~IoHandler() = default;
};

/// A descriptor whose output is gathered in a turn, and leaves at its end.
class Flushable : public IoHandler, public Listed<Flushable> {
 public:
  virtual void on_flush() noexcept = 0;

 protected:
  ~Flushable() = default;
};

/// Posting works from any thread. All else is for the thread that runs the loop.
class Loop final : public TaskRunner {
 public:
  struct Settings {
    Waiting waiting = Waiting::block;
    int spinnable_cores = 0;
    const ManualTime* manual_time = nullptr;
  };

  /// How a turn ended.
  struct Status {
    std::uint32_t handlers_run;  ///< Ever, modulo 2^32, apart from the tasks that asked for this.
    bool has_tasks;
    TimePoint next_timer_work;
  };

  explicit Loop(const Settings& settings);

  /// Runs turns until `stop`, then refuses further posts and gives up its descriptors.
  void run() noexcept;
  void stop() noexcept { is_stopping_ = true; }

  /// The time of its timers. Any thread.
  [[nodiscard]] TimePoint now() const noexcept {
    return manual_time_ != nullptr ? manual_time_->now() : real_now();
  }

  [[nodiscard]] LoopCounts& counts() noexcept { return counts_; }

  void schedule(Alarm& alarm) override { wheel_.insert(alarm); }
  void unschedule(Alarm& alarm) noexcept override { wheel_.remove(alarm); }

  /// If the kernel refuses, the handler gets an event that says so.
  void watch(int descriptor, IoHandler& handler, Interest interest);
  void change(int descriptor, IoHandler& handler, Interest from, Interest to);

  /// Puts an event behind those that have been collected.
  void add_event(IoHandler& handler, Readiness readiness) {
    events_.push_back({.token = &handler, .readiness = readiness});
  }

  /// The handler gets no more events, not even those that have been collected.
  void unwatch(int descriptor, IoHandler& handler, Interest interest) noexcept;

  void flush_at_turn_end(Flushable& output) noexcept {
    if (!output.is_listed()) unflushed_.push_back(output);
  }

  /// Calls `observer` at the end of this turn, or drops it if there is none.
  void observe_turn_end(Callback<void(const Status&)> observer);

 private:
  void wake() noexcept override;

  void turn();
  void wait();
  bool spin_until(TimePoint end);
  void sleep_until(TimePoint deadline);
  void poll();
  void handle_events();
  void fire_timers();
  void flush() noexcept;
  void tell_observers();

  [[nodiscard]] bool has_events() const noexcept { return next_event_ < events_.size(); }
  [[nodiscard]] TimePoint timer_time() const noexcept {
    return manual_time_ != nullptr ? manual_time_->now() : now_;
  }

  // Read by the producers that wake it.
  std::optional<Poller> poller_;
  const ManualTime* manual_time_;
  Atomic<std::uint32_t> wakes_done_ = 0;

  alignas(cache_line) std::uint32_t wakes_owed_ = 0;
  Waiting waiting_;
  SpinPolicy spin_policy_;
  bool is_stopping_ = false;
  bool is_fed_a_stream_ = false;
  TimePoint now_ = real_now();  ///< The last reading of the real clock.

  std::vector<Event> events_;
  std::size_t next_event_ = 0;
  std::size_t watched_ = 0;
  List<Flushable> unflushed_;

  Budget io_budget_;
  Budget timer_budget_;
  Budget task_budget_;

  std::vector<Callback<void(const Status&)>> observers_;
  std::uint32_t observers_ever_ = 0;

  LoopCounts counts_;
  TimerWheel wheel_;
};

}  // namespace gyre::detail
