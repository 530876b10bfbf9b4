// Takes one measurement in a fresh process, and prints it. main.py runs it many times.

#include <gyre/gyre.hpp>

#include <fmt/format.h>

#include <ctime>
#include <functional>
#include <map>
#include <thread>

using namespace std::chrono_literals;

namespace {

using Clock = std::chrono::steady_clock;

double microseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

template <class F>
double microseconds_each(int times, F work) {
  const auto start = Clock::now();
  for (int done = 0; done < times; ++done) work();
  return microseconds_since(start) / times;
}

double start_up() {
  const auto start = Clock::now();
  const gyre::Runtime runtime;
  return runtime.get_or_create_context().spawn([start] { return microseconds_since(start); }).get();
}

double hosted_start_up() {
  const auto start = Clock::now();
  gyre::HostLoop loop;
  const gyre::Runtime runtime{{.loops = 1, .per_loop = {{.host = &loop}}}};
  return loop.run_until(runtime.get_or_create_context().spawn([start] { return microseconds_since(start); }));
}

/// The CPU time of all threads in each second.
double idle_cpu() {
  constexpr int seconds = 5;
  const gyre::Runtime runtime;
  std::this_thread::sleep_for(100ms);
  const std::clock_t start = std::clock();
  std::this_thread::sleep_for(std::chrono::seconds(seconds));
  return 1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / seconds;
}

/// The time of a request whose consumer runs a blocking job, after `earlier` others. Each finds the threads
/// asleep.
double message(bool warms_up, int earlier) {
  const gyre::Address<int, int> address{"address"};
  const gyre::Runtime runtime;
  const gyre::Context sender = runtime.get_or_create_context();
  const gyre::Context receiver = runtime.get_or_create_context();
  receiver.bus().consumer(address, [receiver](gyre::Message<int, int> request) -> gyre::Future<> {
    request.reply(co_await receiver.execute_blocking([] { return 1; }));
  });
  if (warms_up) runtime.warm_up().get();
  const auto ask = [&]() -> gyre::Future<double> {
    const auto start = Clock::now();
    co_await sender.bus().request(address, 0);
    co_return microseconds_since(start);
  };
  double time = 0;
  for (int number = 0; number <= earlier; ++number) {
    std::this_thread::sleep_for(5ms);
    time = sender.spawn(ask).get();
  }
  return time;
}

double hosted_turn() {
  gyre::HostLoop loop;
  const gyre::Runtime runtime{{.loops = 1, .per_loop = {{.host = &loop}}}};
  return microseconds_each(20'000, [&] { loop.run_turn(); });
}

double snapshot(bool renders) {
  const gyre::Runtime runtime;
  return microseconds_each(1000, [&] {
    const gyre::Metrics metrics = runtime.metrics();
    if (renders) static_cast<void>(gyre::to_prometheus(metrics));
  });
}

double log_line(bool is_buffered) {
  std::optional<gyre::log::BufferedSink> buffered;
  if (is_buffered) buffered.emplace();
  const gyre::Runtime runtime{{.loops = 1}};
  const auto write = [] { return microseconds_each(5000, [] { gyre::log::info("Request #{}", 12'345); }); };
  return runtime.get_or_create_context().spawn(write).get();
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string_view, std::function<double()>> probes{
      {"start-up", start_up},
      {"hosted-start-up", hosted_start_up},
      {"idle-cpu", idle_cpu},
      {"first-message", [] { return message(false, 0); }},
      {"first-warm-message", [] { return message(true, 0); }},
      {"later-message", [] { return message(false, 5); }},
      {"hosted-turn", hosted_turn},
      {"snapshot", [] { return snapshot(false); }},
      {"prometheus", [] { return snapshot(true); }},
      {"log", [] { return log_line(false); }},
      {"buffered-log", [] { return log_line(true); }},
  };
  const auto probe = probes.find(argc == 2 ? argv[1] : "");
  if (probe == probes.end()) return 2;
  fmt::print("{}\n", probe->second());
}
