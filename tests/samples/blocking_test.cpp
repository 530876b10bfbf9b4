// The samples that hold a thread: a loop, a worker, or one of the pool.

#include <tests/samples/sample.hpp>

#include <set>

using namespace support;

namespace {

bool are_workers(const Lines& threads) {
  return !threads.empty() && std::ranges::all_of(threads, [](const std::string& name) {
    return name.starts_with("gyre-worker-");
  });
}

/// What the checker said while the handler of blocked_loop spun.
struct Stall {
  std::vector<int> warned_at;  ///< The milliseconds blocked.
  std::size_t warnings_up_to_trace = 0;
};

/// Reads on until two warnings are past the time of the trace, so that one has followed it.
Stall watch_stall(Sample& sample, int speed) {
  sample.wait_for("Spinning");
  Stall stall;
  for (int late = 0; late < 2;) {
    const LogLine line = sample.wait_for("");
    if (line.message.starts_with("    at Spinner::hog_the_loop()"))
      stall.warnings_up_to_trace = stall.warned_at.size();
    if (!line.message.starts_with("Thread gyre-loop-0 has been blocked")) continue;
    CHECK(line.level == "WARN");
    CHECK(contains(line.message, "in Spinner"));
    CHECK(number_after("the limit is ", line.message) == 2000 / speed);
    stall.warned_at.push_back(number_after("blocked for ", line.message));
    if (stall.warned_at.back() > 5000 / speed) ++late;
  }
  return stall;
}

/// Whether the two instances of worker slept at once. Fails if one overlapped itself.
bool instances_overlap(const Sample& sample) {
  std::set<int> asleep;
  bool overlap = false;
  for (const std::string& message : sample.messages("Instance")) {
    const int instance = number_after("Instance ", message);
    const bool changed =
        message.ends_with("sleeps") ? asleep.insert(instance).second : asleep.erase(instance) == 1;
    REQUIRE_MESSAGE(changed, sample.text());
    overlap = overlap || asleep.size() == 2;
  }
  return overlap;
}

}  // namespace

TEST_CASE("blocked_loop is warned about at each interval, traced, and never stopped") {
  CHECK(at_some_speed([](int speed) {
    Sample sample("blocked_loop", {"--speed", std::to_string(speed)});
    const Stall stall = watch_stall(sample, speed);
    CHECK(sample.messages() == Lines{"Spinning until Ctrl-C"});
    sample.interrupt();
    INFO(sample.text());
    CHECK(sample.threads("Giving the loop back") == Lines{"gyre-loop-0"});

    // A late check may come just before the next, so the bound lags by one interval.
    int earliest = 1000 / speed;
    for (const int blocked_for : stall.warned_at) {
      CHECK(blocked_for >= std::max(earliest, 2000 / speed));
      earliest += 1000 / speed;
    }
    // A starved checker misses the early warnings, and a starved loop misses its trace.
    if (stall.warnings_up_to_trace < 3) return false;
    CHECK(stall.warned_at[stall.warnings_up_to_trace - 1] >= 5000 / speed);
    return true;
  }));
}

TEST_CASE("worker: the instances overlap each other on pool threads, with no warning") {
  // Each sleep is four times what a loop may take, as at speed 1. A worker's limit stays out of reach.
  Sample sample("worker", {"--speed", "100"}, {"GYRE_CHECKER_INTERVAL=10ms", "GYRE_CHECKER_LOOP_LIMIT=20ms"});
  while (sample.lines("Instance").size() < 12 || !instances_overlap(sample)) sample.wait_for("Instance");
  sample.interrupt();
  CHECK(instances_overlap(sample));
  CHECK(are_workers(sample.threads("Instance")));
  CHECK(sample.lines("Instance").size() % 2 == 0);  // closing let every sleep end
  for (const std::string& warning : sample.messages("Thread")) CHECK_FALSE(contains(warning, "Sleeper"));
}

TEST_CASE("a second SIGINT ends a slow close by its default action") {
  Sample sample("worker", {"--speed", "0.01"});
  sample.wait_for("sleeps");
  sample.begin_closing();
  sample.wait_for("Ctrl-C again");
  sample.send(SIGINT);
  sample.finish(fmt::format("signal {}", SIGINT));
  CHECK_FALSE(contains(sample.text(), "wakes"));
}

TEST_CASE("offload sleeps on a worker, and gets results on its loop in call order, then as they finish") {
  CHECK(at_some_speed([](int speed) {
    Sample sample("offload", {"--speed", std::to_string(speed)});
    sample.finish();
    CHECK(are_workers(sample.threads("Sleeping")));
    for (const char* on_loop : {"tick", "Result", "Ordered", "Unordered"}) {
      CHECK(sample.threads(on_loop) == Lines{"gyre-loop-0"});
    }

    const Lines unordered = sample.messages("Unordered");
    Lines expected;
    for (int tick = 0; tick < 3; ++tick) expected.insert(expected.end(), {"tick", "Sleeping", "Result: Ok!"});
    expected.insert(expected.end(), {"Ordered: job 1", "Ordered: job 2", "Ordered: job 3"});
    expected.append_range(unordered);
    CHECK(sample.messages() == expected);
    return unordered == Lines{"Unordered: job 3", "Unordered: job 2", "Unordered: job 1"};
  }));
}

TEST_CASE("offload gives up its sleep on Ctrl-C") {
  Sample sample("offload", {"--speed", "0.01"});
  sample.wait_for("Sleeping");
  sample.interrupt();
  CHECK(sample.messages() == Lines{"tick", "Sleeping"});
}
