#include "bench/server/entries.hpp"

#include "bench/server/load.hpp"
#include "bench/support/latency.hpp"

#include <optional>

namespace bench {
namespace {

/// A server under load.
struct Rig {
  Rig(const Server& server, const Traffic& traffic) : process(server, traffic), load(process, traffic) {}

  void measure_requests(State& state, const std::function<Count(Count)>& send) const {
    measure(state, [&](Count requests) {
      const std::chrono::nanoseconds before = process.cpu_time();
      const Count answered = send(requests);
      report(state, "cpu", Nanoseconds(process.cpu_time() - before) / requests);
      return answered;
    });
  }

  void measure_full_load(State& state) {
    measure_requests(state, [&](Count requests) { return load.run(requests); });
  }

  void measure_latency(State& state, double per_second) {
    std::optional<Schedule> schedule;
    measure_requests(
        state, [&](Count requests) { return load.run(requests, schedule.emplace(requests, per_second)); });
    schedule->report_to(state);
  }

  ServerProcess process;
  Load load;
};

}  // namespace

Entry full_load(const Row& row, const Server& server, const Traffic& traffic) {
  return {row, [=](State& state) { Rig(server, traffic).measure_full_load(state); }};
}

Entry full_load(const Row& row, const Server& server, const std::function<Traffic(std::size_t)>& traffic_of) {
  return {row, [=](State& state) { Rig(server, traffic_of(size_of(state))).measure_full_load(state); }};
}

Entry fixed_rates(std::string_view row, const Server& server, const Traffic& traffic) {
  return {{row, paced_operations, offered_rates}, [=](State& state) {
            Rig(server, traffic).measure_latency(state, static_cast<double>(size_of(state)));
          }};
}

Entry half_load(std::string_view row, const Server& server, const Traffic& traffic) {
  return {{row, 10'000}, [=](State& state) {
            Rig rig{server, traffic};
            const Clock::time_point start = Clock::now();
            const auto answered = static_cast<double>(rig.load.run(state.max_iterations));
            rig.measure_latency(state,
                                answered / std::chrono::duration<double>(Clock::now() - start).count() / 2);
          }};
}

Entry idle_memory(std::string_view row, const Server& server, const Traffic& traffic) {
  return {{row, 10'000}, [=](State& state) {
            const Rig rig{server, traffic};  // Its connections leave out what a server allocates once.
            Traffic many = traffic;
            many.connections = static_cast<std::size_t>(state.max_iterations);
            std::optional<Load> idle;
            const std::int64_t before = rig.process.memory_bytes();
            measure_cold(state, [&](Count connections) {
              idle.emplace(rig.process, many);
              return connections;
            });
            state.counters["bytes"] = static_cast<double>(rig.process.memory_bytes() - before) /
                                      static_cast<double>(many.connections);
          }};
}

}  // namespace bench
