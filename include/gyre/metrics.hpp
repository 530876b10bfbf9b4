#pragma once

// What `Runtime::metrics` gives. These are plain values, for any thread. A total counts from the runtime's
// start and never falls.

#include <gyre/detail/toolchain.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gyre {

/// One event loop, with the timers and connections of the worker contexts that it watches for.
struct LoopMetrics {
  /// Total of the tasks that it has run: posts, deliveries and resumed coroutines.
  std::uint64_t tasks = 0;
  /// The tasks in its queues.
  std::uint64_t queued_tasks = 0;
  /// The longest that a turn has taken, or a timer has been late, in the last 10 to 20 s. The running turn
  /// counts, so this grows while the loop is blocked.
  std::chrono::nanoseconds lag{};
  /// Total of the time in which it was neither asleep nor spinning.
  std::chrono::nanoseconds busy_time{};
  /// The deadlines that are armed: timers, sleeps and timeouts.
  std::uint64_t timers = 0;
  /// The connections that are open, accepted or outgoing.
  std::uint64_t connections = 0;
  /// Total of the connections that were accepted.
  std::uint64_t accepted_connections = 0;
};

/// One pool of workers.
struct PoolMetrics {
  /// `gyre-worker` for the default pool.
  std::string name;
  /// The most threads that it may run.
  int size = 0;
  /// The threads that it has started.
  int threads = 0;
  /// Those of them that are running a job or a worker context.
  int busy_threads = 0;
  /// The blocking jobs that wait, for a thread or behind an ordered job.
  std::uint64_t queued_jobs = 0;
  /// The worker contexts that have work and wait for a thread.
  std::uint64_t queued_contexts = 0;
};

/// The event bus. A published message counts once for each consumer.
struct BusMetrics {
  /// The consumers that are registered.
  std::uint64_t consumers = 0;
  /// The messages that are on their way to a handler, or in a mailbox.
  std::uint64_t waiting = 0;
  /// Total of the messages that were given to a handler.
  std::uint64_t delivered = 0;
  /// Total of the messages that were accepted, and whose consumer then left.
  std::uint64_t discarded = 0;
  /// Total of the published messages that consumers were told they had missed.
  std::uint64_t missed = 0;
  /// Total of the calls that failed with `Errc::no_handlers`.
  std::uint64_t no_handlers = 0;
  /// Total of the calls that failed with `Errc::overloaded`.
  std::uint64_t overloaded = 0;
};

/// All HTTP servers together.
struct HttpMetrics {
  /// Total of the requests.
  std::uint64_t requests = 0;
  /// Totals of the responses by the class of their status, from 1xx to 5xx.
  std::array<std::uint64_t, 5> responses{};
};

/// A snapshot of a runtime. Nothing stops for it, so its numbers are not all of one instant.
struct Metrics {
  /// By index.
  std::vector<LoopMetrics> loops;
  /// The default pool, then the others by name.
  std::vector<PoolMetrics> pools;
  BusMetrics bus;
  HttpMetrics http;
};

/// The snapshot in Prometheus's text format. Each name starts with `prefix` and `_`, so several runtimes can
/// share a page. Throws if that makes no valid name.
[[nodiscard]] std::string to_prometheus(const Metrics& metrics, std::string_view prefix = "gyre");

/// The `Content-Type` to serve that text with.
inline constexpr std::string_view prometheus_content_type = "text/plain; version=0.0.4; charset=utf-8";

}  // namespace gyre
