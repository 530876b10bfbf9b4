#pragma once

// An event loop. One turn is: wait or poll, I/O handlers, due timers, queued tasks, feeds, flush.
// I/O, timers and tasks each have a `Budget`, and go on in the next turn where that stopped them.

#include <gyre/metrics.hpp>
#include <gyre/options.hpp>
#include <runtime/loop/core_contention.hpp>
#include <runtime/loop/poller.hpp>
#include <runtime/loop/spin_policy.hpp>
#include <runtime/loop/task_runner.hpp>
#include <runtime/loop/timer_wheel.hpp>
#include <runtime/metrics/loop_counts.hpp>
#include <runtime/metrics/turn_meter.hpp>

#include <memory>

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

/// A source of work that has no descriptor, and so is asked in every turn. Unlisting it ends that.
class Feed : public Listed<Feed> {
 public:
  /// Whether there was work. It starts exactly one handler.
  virtual bool on_turn() noexcept = 0;

  [[nodiscard]] std::chrono::nanoseconds longest_sleep() const noexcept { return longest_sleep_; }

 protected:
  explicit Feed(std::chrono::nanoseconds longest_sleep) noexcept : longest_sleep_(longest_sleep) {}
  ~Feed() = default;

 private:
  std::chrono::nanoseconds longest_sleep_;
};

/// Posting works from any thread. All else is for the thread that runs the loop.
class Loop final : public TaskRunner {
 public:
  struct Settings {
    Waiting waiting = Waiting::block;
    int spinnable_cores = 0;
    const ManualTime* manual_time = nullptr;
    std::shared_ptr<Poller> poller = nullptr;  ///< A host's. By default it makes its own.
  };

  /// How a turn ended.
  struct Status {
    /// Ever, modulo 2^32, apart from idle feeds and the tasks that asked for this.
    std::uint32_t handlers_run;
    bool has_tasks;
    TimePoint next_timer_work;
  };

  explicit Loop(const Settings& settings);

  /// Runs turns until `stop`, then refuses further posts and gives up its descriptors.
  void run() noexcept;
  void stop() noexcept { is_stopping_ = true; }

  /// In place of `run`: one turn, which waits no later than `limit`. Until the next, the poller's descriptor
  /// is readable whenever one is due. False if it was the last.
  bool run_for_host(TimePoint limit) noexcept;

  /// When a turn is due, as far as the queues and timers tell.
  [[nodiscard]] TimePoint next_turn() noexcept;

  /// The time of its timers. Any thread.
  [[nodiscard]] TimePoint now() noexcept {
    if (manual_time_ != nullptr) return manual_time_->now();
    const TimePoint time = real_now();
    // So no timer counts from later than a time that a handler has seen, and equal delays keep their order.
    if (this_thread.executor == this && wheel_.has_undated()) wheel_.date_all(time);
    return time;
  }

  [[nodiscard]] LoopCounts& counts() noexcept { return counts_; }

  /// Any thread.
  [[nodiscard]] LoopMetrics metrics() noexcept;

  void schedule(Alarm& alarm) override {
    wheel_.insert(alarm);
    counts_.add_on_loop(Counted::timers, 1);
  }

  void schedule_undated(Alarm& alarm) override;

  void unschedule(Alarm& alarm) noexcept override {
    wheel_.remove(alarm);
    counts_.add_on_loop(Counted::timers, -1);
  }

  void add_feed(Feed& feed) noexcept {
    feeds_.push_back(feed);
    feeds_due_ = now_;
  }

  /// Makes room ahead for a burst of posts from other threads.
  void reserve_queue() { remote().fill_spares(); }

  /// If the kernel refuses, the handler gets an event that says so.
  void watch(int descriptor, IoHandler& handler, Interest interest);
  void change(int descriptor, IoHandler& handler, Interest from, Interest to);

  /// Whether events have been collected that have yet to be handled.
  [[nodiscard]] bool has_events() const noexcept { return next_event_ < events_.size(); }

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

  void start_running() noexcept;
  void finish() noexcept;
  void turn(TimePoint limit);
  void wait(TimePoint limit);
  bool spin_until(TimePoint end);
  void sleep_until(TimePoint deadline);
  void poll();
  void handle_events();
  void fire_timers();
  std::uint32_t ask_feeds() noexcept;
  void flush() noexcept;
  void tell_observers();

  [[nodiscard]] TimePoint timer_time() const noexcept {
    return manual_time_ != nullptr ? manual_time_->now() : now_;
  }

  // Read by the producers that wake it.
  std::shared_ptr<Poller> poller_;
  const ManualTime* manual_time_;
  Atomic<std::uint32_t> wakes_done_ = 0;  ///< Releases a producer's use of the poller to `finish`.

  alignas(cache_line) std::uint32_t wakes_owed_ = 0;
  Waiting waiting_;
  SpinPolicy spin_policy_;
  CoreContention contention_;
  bool is_stopping_ = false;
  bool is_fed_a_stream_ = false;
  bool is_freshly_polled_ = false;
  bool awaits_host_ = false;    ///< It is between a host's turns, and has asked the producers for a wake-up.
  TimePoint now_ = real_now();  ///< The last reading of the real clock.

  std::vector<Event> events_;
  std::size_t next_event_ = 0;
  std::size_t watched_ = 0;
  std::size_t long_delays_in_turn_ = 0;
  List<Flushable> unflushed_;

  List<Feed> feeds_;
  TimePoint feeds_due_ = TimePoint::max();
  TimePoint last_fed_;

  Budget io_budget_;
  Budget timer_budget_;
  Budget task_budget_;

  std::vector<Callback<void(const Status&)>> observers_;
  std::uint32_t handlers_run_ = 0;

  TurnMeter meter_;
  LoopCounts counts_;
  TimerWheel wheel_;
};

}  // namespace gyre::detail
