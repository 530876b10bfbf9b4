// Gyre, through its public API, with default options but for those that a row names.

#include "bench/loop/posting.hpp"
#include "bench/loop/rows.hpp"

#include <gyre/gyre.hpp>

#include <numeric>
#include <utility>
#include <vector>

namespace bench {
namespace {

using gyre::Waiting;

/// A new context on the runtime's next loop.
struct Loop {
  explicit Loop(const gyre::Runtime& runtime) : context(runtime.get_or_create_context()) {}

  template <class Task>
  void post(Task task) const {
    context.run_on_context(task);
  }
  /// Runs `task` on the loop and waits for its value.
  template <class Task>
  auto call(Task task) const {
    return context.spawn(task).get();
  }

  gyre::Context context;
};

void post_in_chains(State& state, Count width) {
  const gyre::Runtime runtime;
  measure_chains(state, Loop(runtime), width);
}

template <Waiting waiting>
void post_in_stream(State& state) {
  const gyre::Runtime runtime{{.waiting = waiting}};
  measure_stream(state, Loop(runtime));
}

void hop_and_back(State& state, Waiting waiting, int pairs) {
  // Any further loop that spins would take a core from these.
  const gyre::Runtime runtime{{.loops = 2 * pairs, .waiting = waiting}};
  measure_hops<Loop>(state, pairs, runtime);
}

template <Waiting waiting>
void hop_alone(State& state) {
  hop_and_back(state, waiting, 1);
}

template <Waiting waiting>
void hop_in_a_crowd(State& state) {
  hop_and_back(state, waiting, crowded_pairs());
}

template <Waiting waiting>
void hop_at_a_rate(State& state) {
  const gyre::Runtime runtime{{.loops = 1, .waiting = waiting}};
  measure_paced_hops(state, Loop(runtime));
}

void rearm(State& state, Victims victims) {
  const gyre::Runtime runtime;
  const Loop loop{runtime};
  Delays delays = Delays::distant();
  const auto arm = [&] { return loop.context.set_timer(delays.next(), [] {}); };
  std::vector<gyre::Timer> timers(victims.live());
  loop.call([&] {
    for (gyre::Timer& timer : timers) timer = arm();
  });
  measure(state, [&](Count operations) {
    return loop.call([&] {
      Count cancelled = 0;
      for (Count i = 0; i < operations; ++i) {
        gyre::Timer& timer = timers[victims.next()];
        if (timer.cancel()) ++cancelled;
        timer = arm();
      }
      return cancelled;
    });
  });
}

struct ShortTimers {
  void arm_next() {
    log.arming();
    context.set_timer(short_delay, [this] {
      log.fired();
      if (!progress.end()) arm_next();
    });
  }

  const gyre::Context& context;
  LatenessLog& log;
  Progress progress;
};

template <Waiting waiting>
void fire_short_timers(State& state) {
  const gyre::Runtime runtime{{.waiting = waiting}};
  const Loop loop{runtime};
  LatenessLog log;
  measure(state, [&](Count operations) {
    ShortTimers run{loop.context, log, Progress(operations)};
    loop.post([&run] { run.arm_next(); });
    return run.progress.wait();
  });
  log.report_to(state);
}

void expire(State& state) {
  const gyre::Runtime runtime;
  const Loop loop{runtime};
  Delays delays = Delays::expiring(state.max_iterations);
  TurnLog log;
  measure_cold(state, [&](Count operations) {
    Heartbeat heartbeat{loop, log};
    loop.post([&] {
      for (Count i = 0; i < operations; ++i) {
        loop.context.set_timer(delays.next(), [&heartbeat] { heartbeat.timer_fired(); });
      }
      heartbeat.start(operations);
    });
    return heartbeat.wait();
  });
  log.report_to(state);
}

[[gnu::noinline]] gyre::Future<Count> child(Count value) { co_return value + 1; }

gyre::Future<Count> parent(Count operations) {
  Count total = 0;
  for (Count i = 0; i < operations; ++i) total = co_await child(total);
  co_return total;
}

void await_children(State& state) {
  const gyre::Runtime runtime;
  const Loop loop{runtime};
  measure(state, [&](Count operations) { return loop.call([operations] { return parent(operations); }); });
}

gyre::Future<Count> chain_of_jobs(const gyre::Context& context, Progress& progress) {
  Count total = 0;
  while (progress.start()) total += co_await context.execute_blocking(blocking_job, {.ordered = false});
  co_return total;
}

template <Waiting waiting>
void run_jobs(State& state) {
  const gyre::Runtime runtime{{.workers = pool_threads, .waiting = waiting}};
  const Loop loop{runtime};
  measure(state, [&](Count operations) {
    Progress progress{operations};
    const std::vector<Count> totals = loop.call([&] {
      std::vector<gyre::Future<Count>> chains;
      chains.reserve(jobs_in_flight);
      for (Count i = 0; i < jobs_in_flight; ++i) chains.push_back(chain_of_jobs(loop.context, progress));
      return gyre::all(std::move(chains));
    });
    return std::reduce(totals.begin(), totals.end());
  });
}

const Contender by_default{"gyre",
                           {
                               {post_chain, [](State& state) { post_in_chains(state, 1); }},
                               {post_wide, [](State& state) { post_in_chains(state, wide_chains); }},
                               {post_stream, post_in_stream<Waiting::adaptive>},
                               {hop, hop_alone<Waiting::adaptive>},
                               {hop_crowded, hop_in_a_crowd<Waiting::adaptive>},
                               {hop_paced, hop_at_a_rate<Waiting::adaptive>},
                               {rearm_oldest, [](State& state) { rearm(state, Victims::oldest(state)); }},
                               {rearm_random, [](State& state) { rearm(state, Victims::random(state)); }},
                               {lateness, fire_short_timers<Waiting::adaptive>},
                               {expiry, expire},
                               {await_ready, await_children},
                               {blocking, run_jobs<Waiting::adaptive>},
                           }};
const Contender sleeping{"gyre_block",
                         {
                             {post_stream, post_in_stream<Waiting::block>},
                             {hop, hop_alone<Waiting::block>},
                             {hop_crowded, hop_in_a_crowd<Waiting::block>},
                             {hop_paced, hop_at_a_rate<Waiting::block>},
                             {lateness, fire_short_timers<Waiting::block>},
                             {blocking, run_jobs<Waiting::block>},
                         }};
const Contender spinning{"gyre_spin",
                         {{hop, hop_alone<Waiting::spin>}, {hop_paced, hop_at_a_rate<Waiting::spin>}}};

}  // namespace
}  // namespace bench
