#include "bench/http/rows.hpp"

#include "bench/http/load.hpp"
#include "bench/support/harness.hpp"

#include <sys/resource.h>

#include <vector>

namespace bench {
namespace {

Entry rate(std::string_view row, const Server& server, const Traffic& traffic) {
  return {{row}, [=](State& state) {
            const ServerProcess process{server, traffic};
            Load load{process, traffic};
            // No connection's first request is timed, however short the run.
            load.run(static_cast<Count>(traffic.connections * traffic.depth));
            measure(state, [&](Count requests) {
              const std::chrono::nanoseconds before = process.cpu_time();
              const Count right = load.run(requests);
              report(state, "cpu", Nanoseconds(process.cpu_time() - before) / requests);
              return right;
            });
          }};
}

void allow_many_descriptors() {
  rlimit limit{};
  checked(::getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
  limit.rlim_cur = limit.rlim_max;
  checked(::setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
}

/// The server's growth for each connection that has made one request and then stays open.
Entry idle_memory(const Server& server) {
  // A few at a time, which is within any listen backlog.
  static constexpr Count group = 100;
  static constexpr Traffic traffic{plain_request, group, 1};
  return {{"http/idle_memory", 10'000}, [=](State& state) {
            allow_many_descriptors();
            const ServerProcess process{server, traffic};
            std::vector<Load> idle;
            const auto add_group = [&] { return idle.emplace_back(process, traffic).run(group); };
            add_group();  // Leaves out what a server allocates once.
            const std::int64_t before = process.memory_bytes();
            measure_cold(state, [&](Count connections) {
              Count right = 0;
              for (Count opened = 0; opened < connections; opened += group) right += add_group();
              return right;
            });
            state.counters["bytes"] = static_cast<double>(process.memory_bytes() - before) /
                                      static_cast<double>(state.max_iterations);
          }};
}

}  // namespace

HttpContender::HttpContender(std::string_view name, const Server& server, Rows rows) {
  add(name, rate("http/round_trip", server, {plain_request, 1, 1}));
  if (rows == Rows::round_trip) return;
  add(name, rate("http/one_at_a_time", server, {plain_request, 64, 1}));
  add(name, rate("http/pipelined", server, {plain_request, 64, 16}));
  add(name, rate("http/pipelined_browser", server, {browser_request, 64, 16}));
  add(name, idle_memory(server));
}

}  // namespace bench
