#pragma once

#include <gyre/callback.hpp>
#include <gyre/clock.hpp>
#include <gyre/json.hpp>
#include <gyre/worker_pool.hpp>

#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gyre {

class HostLoop;

/// The cores that this process may use: its affinity, capped by its CPU quota. Any thread.
[[nodiscard]] int usable_cores();

/// What a loop does when it has no work.
enum class Waiting : std::uint8_t {
  adaptive,  ///< It spins for up to 50 µs while that has lately paid off, and otherwise sleeps.
  block,     ///< It sleeps at once.
  spin,      ///< It never sleeps, and so takes a whole core.
};

/// A handler or blocking job that has run past its time limit.
struct BlockedThread {
  std::string thread;
  /// The verticle's name and its deployment; empty for a context that has none.
  std::string verticle;
  std::string deployment_id;
  std::chrono::milliseconds blocked_for;
  std::chrono::milliseconds limit;
  /// One frame an entry, innermost first. It comes once in each stall of a loop, and is otherwise empty.
  std::vector<std::string> stack;
};

/// The settings of the blocked-thread checker. The environment variable in brackets overrides each one.
struct CheckerOptions {
  /// Whether it runs at all (`GYRE_CHECKER`: `on` or `off`).
  bool enabled = true;
  /// How often it looks, and warns (`GYRE_CHECKER_INTERVAL`, such as `500ms` or `2s`).
  Duration interval = std::chrono::seconds(1);
  /// How long a handler may hold a loop (`GYRE_CHECKER_LOOP_LIMIT`).
  Duration loop_limit = std::chrono::seconds(2);
  /// How long a job or handler may hold a thread of the default pool (`GYRE_CHECKER_WORKER_LIMIT`).
  Duration worker_limit = std::chrono::seconds(60);
  /// When a blocked loop is asked for its stack (`GYRE_CHECKER_TRACE_AFTER`).
  Duration trace_after = std::chrono::seconds(5);
  /// The signal that asks: by default SIGURG, and with 0 none. One that the host handles is left alone.
  std::optional<int> trace_signal = std::nullopt;
  /// Takes the place of the warning in the log. It runs on the checker's thread and must not block.
  Callback<void(const BlockedThread&)> on_blocked = {};
};

/// What sets one event loop apart.
struct LoopOptions {
  /// The host's loop that runs it, in place of a thread of its own.
  HostLoop* host = nullptr;
  /// In place of `RuntimeOptions::waiting`.
  std::optional<Waiting> waiting = std::nullopt;
  /// The core that its thread is bound to, on Linux and FreeBSD. Elsewhere the runtime warns, and goes on.
  std::optional<int> core = std::nullopt;
};

/// A thread that a runtime has started.
struct ThreadInfo {
  /// As the log shows it. The view lives as long as the thread.
  std::string_view name;
  /// The index of the event loop that it runs, if any.
  std::optional<int> loop;
  /// Whether it belongs to a worker pool.
  bool is_worker = false;
};

/// The settings of `Runtime::warm_up`.
struct WarmUpOptions {
  /// The threads that each pool should have, up to its size.
  int workers = std::numeric_limits<int>::max();
  /// The bytes to hold ready for messages, timers, coroutine frames and buffers, in equal shares for each
  /// size.
  std::size_t memory = 16UZ * 1024 * 1024;
};

/// The settings of a `Runtime`.
struct RuntimeOptions {
  /// The number of event loops, each with a thread unless the host runs it.
  int loops = 2 * usable_cores();
  /// The most threads of the default worker pool.
  int workers = 20;
  Waiting waiting = Waiting::adaptive;
  /// The time of timers, in place of the system's. The grace, the deadline and the checker keep real time.
  std::optional<ManualClock> clock = std::nullopt;
  CheckerOptions checker = {};
  /// How long an undeploy or close waits for the work in flight, such as requests.
  Duration grace = std::chrono::seconds(10);
  /// When an undeploy or close gives up, and fails with the names of what is stuck.
  Duration deadline = std::chrono::seconds(30);
  /// How many blocking jobs may wait in one pool. More fail with `Errc::overloaded`.
  std::size_t max_waiting_jobs = 1'048'576;
  /// The settings of the first loops, by index.
  std::vector<LoopOptions> per_loop = {};
  /// Runs first on every thread that the runtime starts, so on several at once. The constructor waits for it,
  /// and throws what it throws; for a worker, which starts later, that is logged.
  Callback<void(const ThreadInfo&)> on_thread_start = {};
};

/// The settings of a deployment.
struct DeployOptions {
  /// How many verticles to make, each with a context of its own.
  int instances = 1;
  /// Whether their handlers run on pool threads, where they may block.
  bool worker = false;
  /// What `Verticle::config` gives.
  Json config = Json::object();
  /// The loop of every instance. By default each takes the next one.
  std::optional<int> loop = std::nullopt;
  /// The pool for their blocking jobs and, if they are workers, their handlers. By default the runtime's.
  WorkerPool pool = {};
};

}  // namespace gyre
