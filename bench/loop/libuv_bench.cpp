// libuv. It has no call that posts a task, so its users keep queues of their own beside a handle, as here.

#include "bench/loop/posting.hpp"
#include "bench/loop/rows.hpp"

#include <uv.h>

#include <array>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#ifdef __linux__
#include <sys/timerfd.h>
#include <unistd.h>
#endif

namespace bench {
namespace {

using Task = std::function<void()>;

template <class Owner, class Handle>
Owner& owner_of(Handle* handle) {
  return *static_cast<Owner*>(handle->data);
}

/// Declare it after its handles, whose memory must last until it has closed them.
class Loop {
 public:
  Loop() { expect(uv_loop_init(&loop_) == 0, "uv_loop_init failed"); }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() {
    uv_walk(&loop_, [](uv_handle_t* handle, void*) { uv_close(handle, nullptr); }, nullptr);
    run();
    uv_loop_close(&loop_);
  }

  uv_loop_t* get() { return &loop_; }
  void run() { uv_run(&loop_, UV_RUN_DEFAULT); }

 private:
  uv_loop_t loop_{};
};

/// Runs what `tasks` holds, and keeps its memory for the next swap.
std::size_t run_all(std::vector<Task>& tasks) {
  for (const Task& task : tasks) task();
  const std::size_t count = tasks.size();
  tasks.clear();
  return count;
}

/// A loop that takes tasks from its own thread: no lock, and an idle handle while any wait.
class LocalLoop {
 public:
  LocalLoop() {
    uv_idle_init(loop_.get(), &idle_);
    idle_.data = this;
  }

  template <class Function>
  void post(Function task) {
    queued_.emplace_back(task);
  }

  void run() {
    uv_idle_start(&idle_, [](uv_idle_t* idle) { owner_of<LocalLoop>(idle).drain(); });
    loop_.run();
  }

 private:
  // Tasks posted meanwhile run in the same turn, up to a budget, so a chain does not pay for a poll at each
  // step.
  void drain() {
    constexpr std::size_t budget = 1024;
    for (std::size_t done = 0; done < budget && !queued_.empty(); done += run_all(running_))
      queued_.swap(running_);
    if (queued_.empty()) uv_idle_stop(&idle_);
  }

  std::vector<Task> queued_;
  std::vector<Task> running_;
  uv_idle_t idle_{};
  Loop loop_;
};

/// A loop that takes tasks from other threads: it swaps the whole queue out under one lock.
class LoopThread {
 public:
  LoopThread() {
    uv_async_init(loop_.get(), &wake_, [](uv_async_t* wake) { owner_of<LoopThread>(wake).drain(); });
    wake_.data = this;
    thread_ = std::thread([this] { loop_.run(); });
  }
  ~LoopThread() {
    post([this] { uv_stop(loop_.get()); });
    thread_.join();
  }

  template <class Function>
  void post(Function task) {
    std::unique_lock lock{mutex_};
    queued_.emplace_back(task);
    const bool first = queued_.size() == 1;
    lock.unlock();
    if (first) uv_async_send(&wake_);
  }

 private:
  void drain() {
    {
      const std::scoped_lock lock{mutex_};
      queued_.swap(running_);
    }
    run_all(running_);
  }

  alignas(64) std::mutex mutex_;
  std::vector<Task> queued_;
  alignas(64) std::vector<Task> running_;
  uv_async_t wake_{};
  Loop loop_;
  std::thread thread_;
};

void arm(uv_timer_t& timer, Delays& delays, uv_timer_cb handler) {
  uv_timer_start(&timer, handler, static_cast<std::uint64_t>(delays.next().count()), 0);
}

void rearm(State& state, Victims victims) {
  constexpr uv_timer_cb never = [](uv_timer_t*) {};
  std::vector<uv_timer_t> timers(victims.live());
  Loop loop;
  Delays delays = Delays::distant();
  for (uv_timer_t& timer : timers) {
    uv_timer_init(loop.get(), &timer);
    arm(timer, delays, never);
  }
  measure(state, [&](Count operations) {
    Count cancelled = 0;
    for (Count i = 0; i < operations; ++i) {
      uv_timer_t& timer = timers[victims.next()];
      if (uv_is_active(reinterpret_cast<uv_handle_t*>(&timer))) ++cancelled;
      arm(timer, delays, never);  // Stops it first.
    }
    return cancelled;
  });
}

#ifdef __linux__
/// libuv's timers count whole milliseconds, so a shorter one takes a timerfd.
class ShortTimers {
 public:
  explicit ShortTimers(LatenessLog& log) : log_(log) {
    expect(uv_poll_init(loop_.get(), &poll_, descriptor_) == 0, "no timerfd to poll");
    poll_.data = this;
  }
  ~ShortTimers() { ::close(descriptor_); }

  Count run(Count operations) {
    Progress progress{operations};
    progress_ = &progress;
    uv_poll_start(&poll_, UV_READABLE, [](uv_poll_t* poll, int, int) { owner_of<ShortTimers>(poll).fire(); });
    arm_next();
    loop_.run();
    return progress.wait();
  }

 private:
  // Setting the timer also clears its last expiry, which saves a read.
  void arm_next() {
    if (!progress_->start()) return;
    const itimerspec once{.it_interval = {}, .it_value = {0, std::chrono::nanoseconds(short_delay).count()}};
    log_.arming();
    ::timerfd_settime(descriptor_, 0, &once, nullptr);
  }

  void fire() {
    log_.fired();
    if (progress_->end()) uv_poll_stop(&poll_);
    arm_next();
  }

  LatenessLog& log_;
  Progress* progress_ = nullptr;
  int descriptor_ = ::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
  uv_poll_t poll_{};
  Loop loop_;
};

void fire_short_timers(State& state) {
  LatenessLog log;
  ShortTimers timers{log};
  measure(state, [&](Count operations) { return timers.run(operations); });
  log.report_to(state);
}

const Contender with_timerfd{"libuv", {{lateness, fire_short_timers}}};
#endif

void expire(State& state) {
  struct Tally {
    TurnLog log;
    Count waiting = 0;
  } tally;
  std::vector<uv_timer_t> timers(static_cast<std::size_t>(state.max_iterations));
  uv_idle_t heartbeat{};
  Loop loop;
  Delays delays = Delays::expiring(state.max_iterations);
  measure_cold(state, [&](Count operations) {
    for (uv_timer_t& timer : timers) {
      uv_timer_init(loop.get(), &timer);
      timer.data = &tally;
      arm(timer, delays, [](uv_timer_t* due) { --owner_of<Tally>(due).waiting; });
      ++tally.waiting;
    }
    uv_idle_init(loop.get(), &heartbeat);
    heartbeat.data = &tally;
    uv_idle_start(&heartbeat, [](uv_idle_t* idle) {
      owner_of<Tally>(idle).log.beat();
      if (owner_of<Tally>(idle).waiting == 0) uv_idle_stop(idle);
    });
    loop.run();
    return operations - tally.waiting;
  });
  tally.log.report_to(state);
}

/// Each chain uses one request over and over, so nothing is allocated.
struct Jobs {
  struct alignas(64) Job {
    uv_work_t request;
    Jobs* jobs;
    Count result;
  };

  void start_next(Job& job) {
    if (!progress.start()) return;
    job.request.data = &job;
    job.jobs = this;
    uv_queue_work(
        loop.get(), &job.request, [](uv_work_t* request) { owner_of<Job>(request).result = blocking_job(); },
        [](uv_work_t* request, int) {
          Job& done = owner_of<Job>(request);
          done.jobs->total += std::exchange(done.result, 0);
          done.jobs->start_next(done);
        });
  }

  Loop& loop;
  Progress progress;
  Count total = 0;
};

void run_jobs(State& state) {
  // libuv reads this when the process queues its first job.
  uv_os_setenv("UV_THREADPOOL_SIZE", std::to_string(pool_threads).c_str());
  Loop loop;
  std::array<Jobs::Job, jobs_in_flight> slots{};
  measure(state, [&](Count operations) {
    Jobs run{loop, Progress(operations)};
    for (Jobs::Job& job : slots) run.start_next(job);
    loop.run();
    return run.total;
  });
}

const Contender libuv{
    "libuv",
    {
        {post_chain, [](State& state) { measure_chains(state, LocalLoop(), 1); }},
        {post_wide, [](State& state) { measure_chains(state, LocalLoop(), wide_chains); }},
        {post_stream, [](State& state) { measure_stream(state, LoopThread()); }},
        {hop, [](State& state) { measure_hops<LoopThread>(state, 1); }},
        {hop_crowded, [](State& state) { measure_hops<LoopThread>(state, crowded_pairs()); }},
        {hop_paced, [](State& state) { measure_paced_hops(state, LoopThread()); }},
        {rearm_oldest, [](State& state) { rearm(state, Victims::oldest(state)); }},
        {rearm_random, [](State& state) { rearm(state, Victims::random(state)); }},
        {expiry, expire},
        {blocking, run_jobs},
    }};

}  // namespace
}  // namespace bench
