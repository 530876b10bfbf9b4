#include <tests/support/support.hpp>

#include <csignal>
#include <cstdlib>

using namespace std::chrono_literals;
using namespace support;

namespace exported {

// NOLINTNEXTLINE(misc-use-internal-linkage): without libdw, only an exported function has a name
[[gnu::noinline]] void guilty_function(const std::atomic<bool>& may_return) {
  while (!may_return) {
  }
}

}  // namespace exported

namespace {

constexpr gyre::Duration never = 1h;

/// Holds a thread until it is destroyed, which must be before the runtime is.
class Blocker {
 public:
  Blocker() = default;
  Blocker(const Blocker&) = delete;
  Blocker& operator=(const Blocker&) = delete;
  ~Blocker() { *may_return_ = true; }

  [[nodiscard]] auto handler() const {
    return [may_return = may_return_] { exported::guilty_function(*may_return); };
  }

 private:
  std::shared_ptr<std::atomic<bool>> may_return_ = std::make_shared<std::atomic<bool>>(false);
};

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs while the environment changes
class Variable {
 public:
  Variable(const char* name, const char* value) : name_(name) { ::setenv(name, value, 1); }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { ::unsetenv(name_); }

 private:
  const char* name_;
};
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace

TEST_CASE("a blocked loop is warned of again and again, and traced once") {
  CapturedLog log;
  gyre::Runtime runtime{
      {.loops = 1, .checker = {.interval = 10ms, .loop_limit = 200ms, .trace_after = 250ms}}};
  const gyre::Context context = deploy_context(runtime, ContextKind::loop);
  const Blocker blocker;
  context.run_on_context(blocker.handler());
  REQUIRE(log.wait_for("    at "));
  REQUIRE(log.wait_for("Thread gyre-loop-0 has been blocked for ", log.count("blocked") + 3));
  CHECK(contains(log.lines().front(), "WARN [gyre-supervisor] "));
  CHECK(contains(log.lines().front(), " ms in support::Scripted (deployment 1); the limit is 200 ms"));
  CHECK(log.count("::guilty_function(") == 1);
  struct sigaction action{};
  ::sigaction(SIGURG, nullptr, &action);
  CHECK((action.sa_handler == SIG_DFL));
}

TEST_CASE("a hook takes the place of the log, and a worker is never traced") {
  CapturedLog log;
  Journal journal;
  const auto hook = [&](const gyre::BlockedThread& blocked) {
    const bool is_sound = blocked.blocked_for >= blocked.limit && blocked.stack.empty();
    journal.add(blocked.thread + " " + std::to_string(blocked.limit.count()) + " " + blocked.deployment_id +
                (is_sound ? "" : " wrong"));
  };
  gyre::Runtime runtime{{.loops = 1,
                         .checker = {.interval = 5ms,
                                     .loop_limit = never,
                                     .worker_limit = 20ms,
                                     .trace_after = 1ms,
                                     .on_blocked = hook}}};
  const gyre::Context worker = deploy_context(
      runtime, ContextKind::worker, {.pool = runtime.worker_pool("db", {.size = 1, .time_limit = 30ms})});
  const gyre::Context loop = deploy_context(runtime, ContextKind::loop);
  const Blocker blocker;
  worker.run_on_context(blocker.handler());
  loop.execute_blocking(blocker.handler());
  CHECK(journal.wait_for("db-0 30 1", 2));
  CHECK(journal.wait_for("gyre-worker-0 20 2", 2));
  CHECK(journal.count("wrong") == 0);
  CHECK(log.lines().empty());
}

TEST_CASE("idle loops and workers draw no warning") {
  Journal journal;
  const auto hook = [&](const gyre::BlockedThread& blocked) {
    journal.add(blocked.thread + blocked.deployment_id);
  };
  gyre::Runtime runtime{{.loops = 2,
                         .checker = {.interval = 5ms,
                                     .loop_limit = 20ms,
                                     .worker_limit = 20ms,
                                     .trace_signal = 0,
                                     .on_blocked = hook}}};
  deploy_context(runtime, ContextKind::worker).execute_blocking([] {}).get();
  catch_up(deploy_context(runtime, ContextKind::loop, {.loop = 0}));
  const gyre::Context blocked = deploy_context(runtime, ContextKind::loop, {.loop = 1});
  const Blocker blocker;
  blocked.run_on_context(blocker.handler());
  // On a busy machine the set-up itself may draw a warning, but none that lasts.
  std::size_t seen = 0;
  CHECK(eventually([&] {
    const Lines lines = journal.lines();
    seen = lines.size();
    return seen >= 10 && std::all_of(lines.end() - 10, lines.end(),
                                     [](const auto& line) { return line == "gyre-loop-13"; });
  }));
}

TEST_CASE("a signal that the host handles is left alone") {
  static std::atomic<int> received = 0;
  const auto previous = std::signal(SIGURG, [](int) { ++received; });
  {
    CapturedLog log;
    gyre::Runtime runtime{
        {.loops = 1, .checker = {.interval = 5ms, .loop_limit = 10ms, .trace_after = 10ms}}};
    const Blocker blocker;
    runtime.run_on_context(blocker.handler());
    CHECK(log.wait_for("is the host's; set another trace_signal"));
  }
  CHECK(received == 0);
  std::raise(SIGURG);
  CHECK(received == 1);
  std::signal(SIGURG, previous);
}

TEST_CASE("the environment overrides the options") {
  CapturedLog log;
  const Variable on("GYRE_CHECKER", "on");
  const Variable interval("GYRE_CHECKER_INTERVAL", "5ms");
  const Variable loop_limit("GYRE_CHECKER_LOOP_LIMIT", "15ms");
  const Variable worker_limit("GYRE_CHECKER_WORKER_LIMIT", "25ms");
  const Variable trace_after("GYRE_CHECKER_TRACE_AFTER", "20ms");
  gyre::Runtime runtime{{.loops = 2, .checker = {.enabled = false, .interval = never, .trace_after = never}}};
  const Blocker blocker;
  runtime.run_on_context(blocker.handler());
  runtime.execute_blocking(blocker.handler());
  CHECK(log.wait_for("the limit is 15 ms"));
  CHECK(log.wait_for("the limit is 25 ms"));
  CHECK(log.wait_for("    at "));
}

TEST_CASE("the checker can be switched off") {
  CapturedLog log;
  const Variable off("GYRE_CHECKER", "off");
  gyre::Runtime runtime{{.loops = 1, .checker = {.interval = 1ms, .loop_limit = 1ms}}};
  runtime.get_or_create_context().spawn([] { std::this_thread::sleep_for(50ms); }).get();
  CHECK(log.lines().empty());
}

TEST_CASE("a variable that cannot be read is named") {
  for (const char* value : {"2", "1.5s", "-1s", "0ms", "2 s", "fast", "99999999999999999999s"}) {
    CAPTURE(value);
    const Variable limit("GYRE_CHECKER_LOOP_LIMIT", value);
    CHECK_THROWS_WITH(gyre::Runtime(), doctest::Contains("GYRE_CHECKER_LOOP_LIMIT"));
  }
  const Variable state("GYRE_CHECKER", "maybe");
  CHECK_THROWS_WITH(gyre::Runtime(), "GYRE_CHECKER=\"maybe\": expected on or off");
}
