#pragma once

// The rows that only post tasks, written once. A contender gives a `Loop` with a member `post(task)`. One
// that has no thread of its own also has `run()`, which returns when no task is left.

#include "bench/loop/rows.hpp"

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

template <class Loop>
void measure_stream(State& state, Loop&& loop) {
  measure(state, [&](Count operations) {
    Progress progress{operations};
    for (Count i = 0; i < operations; ++i) loop.post([&progress] { progress.end(); });
    return progress.wait();
  });
}

template <class Loop>
void measure_hops(State& state, Loop&& home, Loop&& away) {
  struct Trip {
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
  measure(state, [&](Count operations) {
    Trip trip{home, away, Progress(operations)};
    home.post([&trip] { trip.leave(); });
    return trip.progress.wait();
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
