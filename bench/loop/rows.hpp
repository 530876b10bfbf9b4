#pragma once

// The rows that compare event loops: their sizes, inputs and bookkeeping, which no contender chooses for
// itself.

#include "bench/support/harness.hpp"
#include "bench/support/latency.hpp"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <future>
#include <random>
#include <utility>
#include <vector>

namespace bench {

/// A task posts the next one to its own loop.
inline constexpr Row post_chain{"loop/post_chain"};
/// The same with `wide_chains` chains at once, so that the queue is never short.
inline constexpr Row post_wide{"loop/post_wide"};
inline constexpr Count wide_chains = 256;
/// So many plain threads post to a loop as fast as they can.
inline constexpr Count most_producers = 8;
inline constexpr Row post_stream{"loop/post_stream", 0, {1, 2, most_producers}};
/// A task goes to a second loop, which posts one back.
inline constexpr Row hop{"loop/hop"};
/// The same between `crowded_pairs()` pairs of loops at once, which makes four loops for each core.
inline constexpr Row hop_crowded{"loop/hop_crowded"};
int crowded_pairs();
/// A plain thread posts to a loop at a fixed rate.
inline constexpr Row hop_paced{"loop/hop_paced", paced_operations, offered_rates};
/// One of so many timers is cancelled and armed anew: the oldest, or any.
inline constexpr Row rearm_oldest{"loop/rearm_oldest", 500'000, {1'000, 100'000, 1'000'000, 10'000'000}};
inline constexpr Row rearm_random{"loop/rearm_random", 200'000, {1'000, 1'000'000}};
/// On an idle loop, a timer of `short_delay` arms the next one.
inline constexpr Row lateness{"loop/lateness", 1'000};
inline constexpr std::chrono::microseconds short_delay{200};
/// Timers wait and expire while a task keeps posting itself, and notes its longest wait.
inline constexpr Row expiry{"loop/expiry", 1'000'000};
/// A coroutine awaits a child that returns at once.
inline constexpr Row await_ready{"loop/await_ready"};
/// A job that returns at once goes to a pool, and its result, back on the loop, starts the next.
inline constexpr Row blocking{"loop/blocking"};
inline constexpr Count jobs_in_flight = 64;
inline constexpr int pool_threads = 4;
/// The job. Results add up to the number of jobs.
Count blocking_job();

/// Counts a run's operations on a loop's thread, for a thread that waits for the last.
/// It has a cache line to itself, so that counting does not disturb other threads.
class alignas(64) Progress {
 public:
  explicit Progress(Count operations) : operations_(operations) {}

  /// Takes an operation to start, if one is left. For chains, where the end of one starts the next.
  bool start() {
    if (started_ == operations_) return false;
    ++started_;
    return true;
  }

  /// Notes the end of an operation. True for the last, after which this object may be gone.
  bool end() {
    if (++ended_ < operations_) return false;
    release();
    return true;
  }

  /// Returns how many ended. If they take a minute it ends the process, since tasks still refer to this.
  Count wait();

 private:
  void release();

  Count operations_;
  Count started_ = 0;
  Count ended_ = 0;
  std::promise<void> all_ended_;
  std::future<void> waiter_ = all_ended_.get_future();
};

/// The same pseudo-random delays for every contender, in whole milliseconds because libuv has no finer ones.
class Delays {
 public:
  /// Far enough away that none falls due in a run.
  static Delays distant() { return {std::chrono::minutes(10), std::chrono::minutes(60)}; }
  /// Late enough that the slowest contender has armed them all before the first is due.
  static Delays expiring(Count timers) {
    const std::chrono::milliseconds least{timers / 1000};
    return {least, 2 * least};
  }

  /// It divides nothing, so that it is a small part of what is timed.
  std::chrono::milliseconds next() {
    return least_ + std::chrono::milliseconds(((random_() >> 32U) * spread_) >> 32U);
  }

 private:
  Delays(std::chrono::milliseconds least, std::chrono::milliseconds spread)
      : least_(least), spread_(static_cast<std::uint64_t>(spread.count())) {}

  std::chrono::milliseconds least_;
  std::uint64_t spread_;
  std::linear_congruential_engine<std::uint64_t, 6364136223846793005U, 1, 0> random_;
};

/// Picks the timer to arm anew.
class Victims {
 public:
  static Victims oldest(const State& state) { return {size_of(state), 1}; }
  /// A large prime stride visits every timer, in an order that no prefetcher follows.
  static Victims random(const State& state) { return {size_of(state), 618'041}; }

  /// How many timers there are.
  std::size_t live() const { return live_; }

  std::size_t next() {
    index_ += stride_;
    if (index_ >= live_) index_ -= live_;
    return index_;
  }

 private:
  Victims(std::size_t live, std::size_t stride) : live_(live), stride_(stride % live) {}

  std::size_t live_;
  std::size_t stride_;
  std::size_t index_ = live_ - 1;
};

/// How late a series of timers fired.
class LatenessLog {
 public:
  /// Call just before arming a timer of `short_delay`.
  void arming() { deadline_ = Clock::now() + short_delay; }
  /// Call first thing in its handler.
  void fired() { samples_.push_back(Clock::now() - deadline_); }
  /// Reports the percentiles of the timed samples. A timer that was early fails the benchmark.
  void report_to(State& state);

 private:
  Clock::time_point deadline_;
  std::vector<Clock::duration> samples_;
};

/// The longest time between two runs of a task that keeps posting itself.
class TurnLog {
 public:
  /// Call in each run, on the loop's thread.
  void beat();
  /// Reports it as `longest`, and as `cpu` the most CPU time, which leaves out being preempted.
  void report_to(State& state) const;

 private:
  bool beating_ = false;
  Clock::time_point last_;
  std::chrono::nanoseconds last_cpu_{};
  Clock::duration longest_{};
  std::chrono::nanoseconds longest_cpu_{};
};

}  // namespace bench
