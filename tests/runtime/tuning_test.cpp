#include <runtime/os/system.hpp>
#include <tests/support/support.hpp>

using namespace std::chrono_literals;
using namespace support;
using gyre::Errc;
using gyre::Future;

namespace {

std::string refusal_of(gyre::RuntimeOptions options) {
  try {
    const gyre::Runtime runtime(std::move(options));
  } catch (const std::exception& error) {
    return error.what();
  }
  return "it started";
}

}  // namespace

TEST_CASE("each loop has its own way of waiting") {
  std::array<std::atomic<int>, 2> turns{};
  const gyre::Runtime runtime{
      {.loops = 2, .waiting = gyre::Waiting::block, .per_loop = {{.waiting = gyre::Waiting::spin}}}};
  for (std::atomic<int>& count : turns) {
    runtime.get_or_create_context().on_each_turn(
        [&count] {
          ++count;
          return false;
        },
        1h);
  }
  CHECK(eventually([&] { return turns[0] > 10'000 && turns[1] > 0; }));
  CHECK(turns[1] < 10);
}

#if defined(__linux__) || defined(__FreeBSD__)
TEST_CASE("a pinned loop stays on its core, and hands that to no other thread") {
  using gyre::detail::thread_affinity;
  const std::vector<int> cores = thread_affinity();
  const gyre::Runtime runtime{{.loops = 2, .per_loop = {{.core = cores.back()}}}};
  const gyre::Context pinned = runtime.get_or_create_context();
  CHECK(pinned.spawn(thread_affinity).get() == std::vector{cores.back()});
  CHECK(pinned.execute_blocking(thread_affinity).get() == cores);
  CHECK(runtime.get_or_create_context().spawn(thread_affinity).get() == cores);
  CHECK(thread_affinity() == cores);
  CHECK(contains(refusal_of({.loops = 2, .per_loop = {{}, {.core = 1'000'000}}}),
                 "pin gyre-loop-1 to core 1000000"));
}
#endif

TEST_CASE("loop options that make no sense are refused") {
  gyre::HostLoop host;
  CHECK(contains(refusal_of({.loops = 1, .per_loop = {{}, {}}}), "more entries than there are loops"));
  CHECK(contains(refusal_of({.per_loop = {{.core = -1}}}), "must not be negative"));
  CHECK(contains(refusal_of({.per_loop = {{.host = &host, .core = 0}}}), "a hosted loop takes no core"));
}

TEST_CASE("the start hook runs on every thread before its first handler") {
  Journal journal;
  static thread_local bool is_prepared = false;
  const gyre::Runtime runtime{
      {.loops = 2, .on_thread_start = [&](const gyre::ThreadInfo& thread) {
         is_prepared = true;
         journal.add(fmt::format("{} {} {}", thread.name, thread.loop.value_or(-1), thread.is_worker));
       }}};
  Lines started = journal.lines();
  std::ranges::sort(started);
  CHECK(started == Lines{"gyre-futures -1 false", "gyre-loop-0 0 false", "gyre-loop-1 1 false",
                         "gyre-supervisor -1 false"});
  CHECK(runtime.get_or_create_context().spawn([] { return is_prepared; }).get());
  CHECK(runtime.execute_blocking([] { return is_prepared; }).get());
  CHECK(journal.count("gyre-worker-0 -1 true") == 1);
}

TEST_CASE("a start hook that throws fails the constructor, or is logged for a worker") {
  CapturedLog log;
  const std::size_t descriptors = open_descriptors();
  CHECK(refusal_of({.loops = 2, .on_thread_start = [](const gyre::ThreadInfo& thread) {
                      if (thread.loop == 1) throw std::runtime_error("no priority");
                    }}) == "no priority");
  CHECK(open_descriptors() == descriptors);

  const gyre::Runtime runtime{{.loops = 1, .on_thread_start = [](const gyre::ThreadInfo& thread) {
                                 if (thread.is_worker) throw std::runtime_error("no session");
                               }}};
  CHECK(runtime.execute_blocking([] { return 1; }).get() == 1);
  CHECK(log.count("no session") == 1);
}

TEST_CASE("a turn hook finds a feed that wakes nobody, however the loop waits") {
  for (const gyre::Waiting waiting : {gyre::Waiting::adaptive, gyre::Waiting::block, gyre::Waiting::spin}) {
    std::atomic<int> written = 0;
    std::atomic<int> read = 0;
    const gyre::Runtime runtime{{.loops = 1, .waiting = waiting}};
    const gyre::Context context = runtime.get_or_create_context();
    context.on_each_turn([&, context] {
      const bool has_news = context.is_current() && read < written;
      if (has_news) ++read;
      return has_news;
    });
    for (int round = 1; round <= 3; ++round) {
      written = 100 * round;
      CHECK(eventually([&] { return read == written; }));
    }
  }
}

TEST_CASE("a turn hook that finds work keeps the loop awake, and starves nothing") {
  const gyre::Runtime runtime{{.loops = 1, .waiting = gyre::Waiting::block}};
  const gyre::Context context = runtime.get_or_create_context();
  const gyre::Promise<> many(context);
  context.on_each_turn(
      [many, turns = 0]() mutable {
        if (++turns == 10'000) many.complete();
        return true;
      },
      1h);
  many.future().get();
  context.sleep(1ms).get();
}

TEST_CASE("a turn hook ends when it is cancelled or its verticle goes, and survives throwing") {
  std::atomic<int> living = 0;
  std::atomic<int> calls = 0;
  Journal failures;
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context = deploy_context(runtime, ContextKind::loop);
  context.on_exception([&](const gyre::Error& error) { failures.add(error.what()); });
  const gyre::TurnHook hook = context.on_each_turn([&, tracked = Tracked(living)] {
    if (++calls == 1) throw std::runtime_error("torn read");
    return false;
  });
  REQUIRE(eventually([&] { return calls > 2; }));
  CHECK(failures.lines() == Lines{"torn read"});

  SUBCASE("cancelled") { CHECK(hook.cancel()); }
  SUBCASE("undeployed") { runtime.undeploy(context.deployment_id()).get(); }
  CHECK(eventually([&] { return living == 0; }));
  CHECK(!hook.cancel());
}

TEST_CASE("a turn hook needs a loop, and does not hold up a manual clock") {
  const gyre::ManualClock clock;
  int ticks = 0;
  gyre::Runtime runtime{{.loops = 1, .clock = clock}};
  const gyre::Context worker = deploy_context(runtime, ContextKind::worker);
  CHECK_THROWS_AS(worker.on_each_turn([] { return false; }), gyre::Error);
  const gyre::Context context = runtime.get_or_create_context();
  CHECK_THROWS_AS(context.on_each_turn({}), gyre::Error);
  context.on_each_turn([] { return false; });
  context.set_periodic(1s, [&] { ++ticks; });
  clock.advance(1min);
  CHECK(ticks == 60);
}

TEST_CASE("warming up starts the workers of every pool") {
  std::atomic<int> started = 0;
  gyre::Runtime runtime{{.loops = 2, .workers = 5, .on_thread_start = [&](const gyre::ThreadInfo& thread) {
                           started += thread.is_worker ? 1 : 0;
                         }}};
  const gyre::WorkerPool pool = runtime.worker_pool("database", {.size = 2});
  runtime.warm_up({.workers = 3, .memory = 0}).get();
  CHECK(started == 3 + 2);
  runtime.warm_up({.memory = 0}).get();
  CHECK(started == 5 + 2);

  // They all take work: each of these jobs waits for the other four.
  std::atomic<int> running = 0;
  std::vector<Future<bool>> jobs;
  jobs.reserve(5);
  for (int job = 0; job < 5; ++job) {
    jobs.push_back(runtime.execute_blocking([&] {
      ++running;
      return eventually([&] { return running == 5; });
    }));
  }
  for (Future<bool>& job : jobs) CHECK(job.get());
  CHECK(started == 5 + 2);

  CHECK(failure_of(runtime.warm_up({.workers = -1})).code() == Errc::invalid_argument);
  runtime.close().get();
  CHECK(failure_of(runtime.warm_up()).code() == Errc::closed);
}

TEST_CASE("a worker's jobs get their futures completed while they hold every thread") {
  gyre::Runtime runtime{{.loops = 1, .workers = 1}};
  const gyre::Context worker = deploy_context(runtime, ContextKind::worker);
  const auto job = [&] { return runtime.deploy<gyre::Verticle>().timeout(patience).get(); };
  CHECK(!worker.execute_blocking(job).get().empty());
}
