// Asio, with the concurrency hint that each row allows, concrete executor types and recycled handler memory.

#include "bench/loop/posting.hpp"
#include "bench/loop/recycler.hpp"
#include "bench/loop/rows.hpp"

#include <asio.hpp>

#include <array>
#include <atomic>
#include <thread>
#include <vector>

namespace bench {
namespace {

using Executor = asio::io_context::executor_type;
using Timer = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor>;

/// No locks at all: only one thread ever touches the loop.
constexpr int unshared = ASIO_CONCURRENCY_HINT_UNSAFE;
/// Other threads post to the loop, but one runs it and does its I/O.
constexpr int shared = ASIO_CONCURRENCY_HINT_UNSAFE_IO;

void run_until_idle(asio::io_context& loop) {
  loop.restart();
  loop.run();
}

enum class Waiting { block, spin };

/// With one handler in flight, as in a hop, Asio's own cache recycles it.
class LoopThread {
 public:
  explicit LoopThread(Waiting waiting)
      : thread_([this, waiting] {
          if (waiting == Waiting::block) loop_.run();
          while (!stopping_.load(std::memory_order_relaxed)) loop_.poll();
        }) {}
  ~LoopThread() {
    stopping_ = true;
    loop_.stop();
    thread_.join();
  }

  template <class Handler>
  void post(Handler handler) {
    asio::post(loop_, handler);
  }

 private:
  asio::io_context loop_{shared};
  asio::executor_work_guard<Executor> keep_running_{loop_.get_executor()};
  std::atomic<bool> stopping_ = false;  // Asking the loop would take its lock.
  std::thread thread_;
};

class LocalLoop {
 public:
  template <class Handler>
  void post(Handler handler) {
    asio::post(loop_, Recycled(memory_, handler));
  }
  Executor executor() { return loop_.get_executor(); }
  void run() { run_until_idle(loop_); }

 private:
  Recycler<FreedBy::same_thread> memory_;
  asio::io_context loop_{unshared};
};

/// Takes a stream of handlers from other threads.
class StreamLoop {
 public:
  template <class Handler>
  void post(Handler handler, Count producer) {
    loop_.post(Recycled(memory_[static_cast<std::size_t>(producer)], handler));
  }

 private:
  std::array<Recycler<FreedBy::any_thread>, most_producers> memory_;
  LoopThread loop_{Waiting::block};
};

void rearm(State& state, Victims victims) {
  // A cancelled wait still has its handler to run. Doing so often keeps that memory in the cache.
  constexpr Count between_polls = 64;
  asio::io_context loop{unshared};
  Delays delays = Delays::distant();
  Count cancelled = 0;
  const auto arm = [&](Timer& timer) {
    timer.expires_after(delays.next());  // Cancels the earlier wait.
    timer.async_wait([&cancelled](asio::error_code error) {
      if (error == asio::error::operation_aborted) ++cancelled;
    });
  };
  std::vector<Timer> timers;
  timers.reserve(victims.live());
  while (timers.size() < victims.live()) arm(timers.emplace_back(loop.get_executor()));

  measure(state, [&](Count operations) {
    cancelled = 0;
    for (Count i = 1; i <= operations; ++i) {
      arm(timers[victims.next()]);
      if (i % between_polls == 0 || i == operations) loop.poll();
    }
    return cancelled;
  });
}

struct ShortTimers {
  void arm_next() {
    if (!progress.start()) return;
    log.arming();
    timer.expires_after(short_delay);
    timer.async_wait([this](asio::error_code error) {
      log.fired();
      if (!error) progress.end();
      arm_next();
    });
  }

  Timer& timer;
  LatenessLog& log;
  Progress progress;
};

void fire_short_timers(State& state) {
  asio::io_context loop{unshared};
  Timer timer{loop.get_executor()};
  LatenessLog log;
  measure(state, [&](Count operations) {
    ShortTimers run{timer, log, Progress(operations)};
    run.arm_next();
    run_until_idle(loop);
    return run.progress.wait();
  });
  log.report_to(state);
}

void expire(State& state) {
  LocalLoop loop;
  Delays delays = Delays::expiring(state.max_iterations);
  TurnLog log;
  std::vector<Timer> timers;
  timers.reserve(static_cast<std::size_t>(state.max_iterations));
  measure_cold(state, [&](Count operations) {
    Heartbeat heartbeat{loop, log};
    for (Count i = 0; i < operations; ++i) {
      timers.emplace_back(loop.executor(), delays.next()).async_wait([&heartbeat](asio::error_code) {
        heartbeat.timer_fired();
      });
    }
    heartbeat.start(operations);
    loop.run();
    return heartbeat.wait();
  });
  log.report_to(state);
}

[[gnu::noinline]] asio::awaitable<Count, Executor> child(Count value) { co_return value + 1; }

asio::awaitable<void, Executor> parent(Count operations, Count& total) {
  for (Count i = 0; i < operations; ++i) total = co_await child(total);
}

void await_children(State& state) {
  asio::io_context loop{unshared};
  measure(state, [&](Count operations) {
    Count total = 0;
    asio::co_spawn(loop.get_executor(), parent(operations, total), asio::detached);
    run_until_idle(loop);
    return total;
  });
}

// A job's memory passes to its result on the pool thread, and back to the next job, through Asio's own cache.
struct Jobs {
  void start_next() {
    if (!progress.start()) return;
    asio::post(pool, [this] {
      asio::post(loop, [this, result = blocking_job()] {
        total += result;
        if (progress.end()) loop.stop();
        start_next();
      });
    });
  }

  asio::io_context& loop;
  asio::thread_pool& pool;
  Progress progress;
  Count total = 0;
};

void run_jobs(State& state) {
  asio::io_context loop{shared};
  const auto keep_running = asio::make_work_guard(loop);
  asio::thread_pool pool{pool_threads};
  measure(state, [&](Count operations) {
    Jobs run{loop, pool, Progress(operations)};
    for (Count i = 0; i < jobs_in_flight; ++i) run.start_next();
    run_until_idle(loop);
    return run.total;
  });
}

const Contender sleeping{
    "asio",
    {
        {post_chain, [](State& state) { measure_chains(state, LocalLoop(), 1); }},
        {post_wide, [](State& state) { measure_chains(state, LocalLoop(), wide_chains); }},
        {post_stream, [](State& state) { measure_stream(state, StreamLoop()); }},
        {hop, [](State& state) { measure_hops<LoopThread>(state, 1, Waiting::block); }},
        {hop_crowded, [](State& state) { measure_hops<LoopThread>(state, crowded_pairs(), Waiting::block); }},
        {hop_paced, [](State& state) { measure_paced_hops(state, LoopThread(Waiting::block)); }},
        {rearm_oldest, [](State& state) { rearm(state, Victims::oldest(state)); }},
        {rearm_random, [](State& state) { rearm(state, Victims::random(state)); }},
        {lateness, fire_short_timers},
        {expiry, expire},
        {await_ready, await_children},
        {blocking, run_jobs},
    }};
const Contender spinning{
    "asio_spin",
    {
        {hop, [](State& state) { measure_hops<LoopThread>(state, 1, Waiting::spin); }},
        {hop_paced, [](State& state) { measure_paced_hops(state, LoopThread(Waiting::spin)); }},
    }};

}  // namespace
}  // namespace bench
