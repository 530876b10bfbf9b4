#pragma once

// The rows that only post tasks, written once. A contender gives a `Loop` with a member `post(task)`. One
// that has no thread of its own also has `run()`, which returns when no task is left.

#include "bench/loop/rows.hpp"

#include <deque>
#include <thread>
#include <vector>

namespace bench {

template <class Loop>
void measure_chains(State& state, Loop&& loop, Count width) {
  struct Chains {
    void post_next() {
      if (!progress.start()) return;
      loop.post([this] {
        if (!progress.end()) post_next();
      });
    }

    Loop& loop;
    Progress progress;
  };
  measure(state, [&](Count operations) {
    Chains chains{loop, Progress(operations)};
    loop.post([&chains, width] {
      for (Count i = 0; i < width; ++i) chains.post_next();
    });
    if constexpr (requires { loop.run(); }) loop.run();
    return chains.progress.wait();
  });
}

/// A loop that keeps something for each producer has `post(task, producer)`.
template <class Loop>
void measure_stream(State& state, Loop&& loop) {
  const Count producers = state.range();
  measure(state, [&](Count operations) {
    Progress progress{operations};
    const auto produce = [&loop, &progress, operations, producers](Count producer) {
      const auto task = [&progress] { progress.end(); };
      for (Count i = producer; i < operations; i += producers) {
        if constexpr (requires { loop.post(task, producer); }) {
          loop.post(task, producer);
        } else {
          loop.post(task);
        }
      }
    };
    std::vector<std::thread> others;
    for (Count producer = 1; producer < producers; ++producer) others.emplace_back(produce, producer);
    produce(0);
    for (std::thread& other : others) other.join();
    return progress.wait();
  });
}

/// Makes two loops from `arguments` for each pair. The pairs share the operations evenly.
template <class Loop, class... Arguments>
void measure_hops(State& state, int pairs, const Arguments&... arguments) {
  struct Trips {
    Trips(Loop& from, Loop& to, Count count) : home(from), away(to), progress(count) {}

    void leave() {
      away.post([this] {
        home.post([this] {
          if (!progress.end()) leave();
        });
      });
    }

    Loop& home;
    Loop& away;
    Progress progress;
  };
  std::deque<Loop> loops;
  for (int i = 0; i < 2 * pairs; ++i) loops.emplace_back(arguments...);
  measure(state, [&](Count operations) {
    std::deque<Trips> all;
    for (int pair = 0; pair < pairs && pair < operations; ++pair) {
      const auto first = loops.begin() + 2 * pair;
      Trips& trips = all.emplace_back(first[0], first[1], (operations - pair + pairs - 1) / pairs);
      trips.home.post([&trips] { trips.leave(); });
    }
    Count ended = 0;
    for (Trips& trips : all) ended += trips.progress.wait();
    return ended;
  });
}

template <class Loop>
void measure_paced_hops(State& state, Loop&& loop) {
  measure_paced(state, [&](Count operations, Schedule& schedule) {
    struct {
      Schedule& schedule;
      Progress progress;
    } run{schedule, Progress(operations)};
    for (Count i = 0; i < operations; ++i) {
      schedule.wait_for(i);
      loop.post([&run, i] {
        run.schedule.end(i);
        run.progress.end();
      });
    }
    return run.progress.wait();
  });
}

/// The task of the `expiry` row, which keeps posting itself until all timers have fired.
template <class Loop>
class Heartbeat {
 public:
  Heartbeat(Loop& loop, TurnLog& log) : loop_(loop), log_(log) {}

  void start(Count timers) {
    loop_.post([this, timers] {
      log_.beat();
      if (fired_ < timers) {
        start(timers);
      } else {
        stopped_.end();
      }
    });
  }
  void timer_fired() { ++fired_; }

  /// Returns how many timers fired.
  Count wait() {
    stopped_.wait();
    return fired_;
  }

 private:
  Progress stopped_{1};
  Loop& loop_;
  TurnLog& log_;
  Count fired_ = 0;
};

}  // namespace bench
