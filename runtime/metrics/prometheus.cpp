// Prometheus's text format, version 0.0.4.

#include <gyre/metrics.hpp>

#include <gyre/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <span>

namespace gyre {
namespace {

bool is_metric_name(std::string_view name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_allowed = [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c);
  };
  return !name.empty() && !is_digit(name.front()) && std::ranges::all_of(name, is_allowed);
}

/// The format knows these three escapes and no others.
std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{{{}=\"", name);
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
  }
  return text + "\"}";
}

double number(std::chrono::nanoseconds time) { return std::chrono::duration<double>(time).count(); }
auto number(std::integral auto count) { return count; }

/// Writes the families of one kind of thing, with a sample for each thing.
template <class Thing>
struct Section {
  /// A name that ends in `_total` is a counter's, and any other a gauge's.
  template <class Field>
  void family(std::string_view name, Field field, std::string_view help) const {
    const auto out = std::back_inserter(text);
    fmt::format_to(out, "# HELP {0}_{1} {2}\n# TYPE {0}_{1} {3}\n", prefix, name, help,
                   name.ends_with("_total") ? "counter" : "gauge");
    for (std::size_t index = 0; index < things.size(); ++index) {
      fmt::format_to(out, "{}_{}{} {}\n", prefix, name, labels[index],
                     number(std::invoke(field, things[index])));
    }
  }

  std::string& text;
  std::string_view prefix;
  std::span<const Thing> things;
  std::vector<std::string> labels;
};

void write_loops(std::string& text, std::string_view prefix, std::span<const LoopMetrics> all) {
  Section<LoopMetrics> loops{text, prefix, all, {}};
  for (std::size_t index = 0; index < all.size(); ++index)
    loops.labels.push_back(label("loop", std::to_string(index)));
  loops.family("loop_tasks_total", &LoopMetrics::tasks, "Tasks that the loop has run.");
  loops.family("loop_queued_tasks", &LoopMetrics::queued_tasks, "Tasks in the loop's queues.");
  loops.family("loop_lag_seconds", &LoopMetrics::lag,
               "The longest turn or timer lateness of the last 10 to 20 s.");
  loops.family("loop_busy_seconds_total", &LoopMetrics::busy_time, "Time that the loop has spent on work.");
  loops.family("loop_timers", &LoopMetrics::timers, "Timers, sleeps and timeouts that are armed.");
  loops.family("loop_connections", &LoopMetrics::connections, "Connections that are open.");
  loops.family("loop_accepted_connections_total", &LoopMetrics::accepted_connections,
               "Connections accepted.");
}

void write_pools(std::string& text, std::string_view prefix, std::span<const PoolMetrics> all) {
  Section<PoolMetrics> pools{text, prefix, all, {}};
  for (const PoolMetrics& pool : all) pools.labels.push_back(label("pool", pool.name));
  pools.family("pool_max_threads", &PoolMetrics::size, "The most threads that the pool may run.");
  pools.family("pool_threads", &PoolMetrics::threads, "Threads that the pool has.");
  pools.family("pool_busy_threads", &PoolMetrics::busy_threads, "Threads in a job or a worker context.");
  pools.family("pool_queued_jobs", &PoolMetrics::queued_jobs, "Blocking jobs that have not started.");
  pools.family("pool_queued_contexts", &PoolMetrics::queued_contexts,
               "Worker contexts that wait for a thread.");
}

void write_bus(std::string& text, std::string_view prefix, const BusMetrics& metrics) {
  const Section<BusMetrics> bus{text, prefix, {&metrics, 1}, {""}};
  bus.family("bus_consumers", &BusMetrics::consumers, "Consumers that are registered.");
  bus.family("bus_waiting_messages", &BusMetrics::waiting, "Messages accepted and not yet delivered.");
  bus.family("bus_delivered_total", &BusMetrics::delivered, "Messages given to a handler.");
  bus.family("bus_discarded_total", &BusMetrics::discarded, "Messages whose consumer left before delivery.");
  bus.family("bus_missed_total", &BusMetrics::missed, "Published messages that a full consumer missed.");
  bus.family("bus_no_handlers_total", &BusMetrics::no_handlers, "Calls that found no consumer.");
  bus.family("bus_overloaded_total", &BusMetrics::overloaded, "Calls that found a consumer at its limit.");
}

void write_http(std::string& text, std::string_view prefix, const HttpMetrics& metrics) {
  const Section<HttpMetrics> http{text, prefix, {&metrics, 1}, {""}};
  http.family("http_requests_total", &HttpMetrics::requests, "Requests that the servers have read.");
  Section<std::uint64_t> classes{text, prefix, metrics.responses, {}};
  for (const char* name : {"1xx", "2xx", "3xx", "4xx", "5xx"}) classes.labels.push_back(label("class", name));
  classes.family("http_responses_total", std::identity(), "Responses, by the class of their status.");
}

}  // namespace

std::string to_prometheus(const Metrics& metrics, std::string_view prefix) {
  if (!is_metric_name(prefix)) {
    throw Error(
        Errc::invalid_argument,
        fmt::format("to_prometheus: a prefix is letters, digits and _, and starts with no digit; not \"{}\"",
                    prefix));
  }
  std::string text;
  write_loops(text, prefix, metrics.loops);
  write_pools(text, prefix, metrics.pools);
  write_bus(text, prefix, metrics.bus);
  write_http(text, prefix, metrics.http);
  return text;
}

}  // namespace gyre
