#include <tests/support/support.hpp>

#include <runtime/os/system.hpp>

#include <future>
#include <latch>

using namespace std::chrono_literals;
using namespace support;
using gyre::Errc;
using gyre::Future;

namespace {

struct WithContext {
  Journal journal;
  Signal may_finish;
  gyre::Runtime runtime{{.loops = 1, .workers = 4, .max_waiting_jobs = 1000}};
  gyre::Context context = deploy_context(runtime, each_context_kind());

  /// A job that has started when this returns, and runs until it may finish.
  Future<> hold_a_thread(gyre::BlockingOptions options = {}) {
    const std::size_t before = journal.count("holding");
    Future<> held = context.execute_blocking(
        [this] {
          journal.add("holding");
          may_finish.wait();
        },
        std::move(options));
    REQUIRE(journal.wait_for("holding", before + 1));
    return held;
  }
};

std::string this_thread_name() { return std::string(gyre::thread_name()); }

}  // namespace

TEST_CASE_FIXTURE(WithContext, "a job's value or exception comes back on the caller's context") {
  CHECK(context
            .spawn([&]() -> Future<bool> {
              const auto name = co_await context.execute_blocking(
                  [] { return std::make_unique<std::string>(this_thread_name()); });
              co_return name->starts_with("gyre-worker-") && context.is_current();
            })
            .get());
  CHECK_THROWS_AS(context.execute_blocking([] { throw std::length_error("long"); }).get(), std::length_error);
}

TEST_CASE_FIXTURE(WithContext, "ordered jobs run one at a time, in order, across pools") {
  const gyre::WorkerPool pool = runtime.worker_pool("other");
  std::vector<int> order;
  std::vector<int> expected;
  std::vector<Future<>> jobs;
  for (int n = 0; n < 500; ++n) {
    expected.push_back(n);
    jobs.push_back(context.execute_blocking([&order, n] { order.push_back(n); },
                                            {.pool = n % 3 == 0 ? pool : gyre::WorkerPool()}));
  }
  gyre::all(std::move(jobs)).get();
  CHECK(order == expected);
}

TEST_CASE_FIXTURE(WithContext, "unordered jobs fill the pool, and no more") {
  const gyre::WorkerPool pool = runtime.worker_pool("three", {.size = 3});
  std::latch together(3);
  std::vector<Future<std::string>> jobs;
  jobs.reserve(30);
  for (int n = 0; n < 30; ++n) {
    jobs.push_back(context.execute_blocking(
        [&together, n] {
          if (n < 3) together.arrive_and_wait();
          return this_thread_name();
        },
        {.ordered = false, .pool = pool}));
  }
  Lines names = gyre::all(std::move(jobs)).get();
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  CHECK(names == Lines{"three-0", "three-1", "three-2"});
}

TEST_CASE_FIXTURE(WithContext, "handlers and other contexts' jobs go on beside a job") {
  Future<> held = hold_a_thread();
  CHECK(context.spawn([] { return 1; }).get() == 1);
  CHECK(runtime.execute_blocking([] { return 2; }).get() == 2);
  may_finish.set();
  held.get();
}

TEST_CASE_FIXTURE(WithContext, "a cancelled job that has not started is removed") {
  const gyre::WorkerPool pool = runtime.worker_pool("one", {.size = 1});
  Future<> held = hold_a_thread({.ordered = false, .pool = pool});
  const auto job = [&](const char* name, bool ordered) {
    return context.execute_blocking([this, name] { journal.add(name); }, {.ordered = ordered, .pool = pool});
  };
  Future<> let_in = job("let in", true);
  Future<> in_line = job("in line", true);
  Future<> kept = job("kept", true);
  Future<> unordered = job("unordered", false);
  for (Future<>* future : {&in_line, &let_in, &unordered}) {
    future->cancel();
    CHECK(failure_of(std::move(*future)).code() == Errc::cancelled);
  }
  may_finish.set();
  kept.get();
  CHECK(journal.lines() == Lines{"holding", "kept"});
}

TEST_CASE_FIXTURE(WithContext, "a cancelled job that is running is asked to stop, and waited for") {
  Future<int> job = context.execute_blocking([&](const gyre::StopFlag& flag) {
    journal.add("running");
    eventually([&] { return flag.stop_requested(); });
    journal.add("asked");
    may_finish.wait();
    return 7;
  });
  REQUIRE(journal.wait_for("running"));
  job = job.timeout(1ms);
  REQUIRE(journal.wait_for("asked"));
  catch_up(context);
  CHECK(!job.is_ready());
  may_finish.set();
  CHECK(failure_of(std::move(job)).code() == Errc::timeout);
}

TEST_CASE_FIXTURE(WithContext, "an abandoned job holds up neither its waiter nor an undeploy") {
  CHECK(failure_of(hold_a_thread({.abandon = true}).timeout(1ms)).code() == Errc::timeout);
  runtime.undeploy(context.deployment_id()).get();
  may_finish.set();
  CHECK(runtime.close().result().get());
}

TEST_CASE_FIXTURE(WithContext, "a pool refuses jobs past its limit, and recovers") {
  Future<> held = hold_a_thread();
  std::vector<Future<>> waiting;
  waiting.reserve(1000);
  for (int n = 0; n < 1000; ++n) waiting.push_back(context.execute_blocking([] {}));
  CHECK(failure_of(context.execute_blocking([] {})).code() == Errc::overloaded);
  may_finish.set();
  CHECK(gyre::all(std::move(waiting)).result().get());
  CHECK(context.execute_blocking([] {}).result().get());
}

TEST_CASE("the results of ordered jobs come back in order, from whichever pool") {
  const gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context = runtime.get_or_create_context();
  const std::array pools{runtime.worker_pool("even"), runtime.worker_pool("odd")};
  const auto count_overtaken = [&]() -> Future<std::size_t> {
    std::size_t next = 0;
    std::size_t overtaken = 0;
    std::vector<Future<>> jobs;
    jobs.reserve(2000);
    for (std::size_t job = 0; job < 2000; ++job) {
      jobs.push_back(context.execute_blocking([] {}, {.pool = pools[job % 2]}).then([&, job] {
        if (job != next++) ++overtaken;
      }));
    }
    co_await gyre::all(std::move(jobs));
    co_return overtaken;
  };
  CHECK(context.spawn(count_overtaken).get() == 0);
}

TEST_CASE("a job that blocks amid a stream of quick ones does not hold up the next") {
  const gyre::Runtime runtime{{.loops = 1, .workers = 2}};
  const gyre::Context context = runtime.get_or_create_context();
  const auto rounds = [&]() -> gyre::Future<int> {
    int total = 0;
    for (int round = 0; round < 50; ++round) {
      std::promise<int> second;
      std::vector<gyre::Future<int>> jobs;
      const auto add = [&](auto job) { jobs.push_back(context.execute_blocking(job, {.ordered = false})); };
      for (int quick = 0; quick < 200; ++quick) add([] { return 0; });
      add([&] { return second.get_future().get(); });
      add([&] {
        second.set_value(1);
        return 0;
      });
      for (const int value : co_await gyre::all(std::move(jobs))) total += value;
    }
    co_return total;
  };
  CHECK(context.spawn(rounds).get() == 50);
}

TEST_CASE("a worker verticle runs one handler at a time, while its instances overlap") {
  std::latch together(2);
  std::atomic<int> inside = 0;
  int handled = 0;
  bool overlapped = false;
  gyre::Runtime runtime{{.loops = 1, .workers = 4}};
  runtime
      .deploy<Scripted>({.instances = 2, .worker = true},
                        [&](gyre::Verticle&) -> Future<> {
                          together.arrive_and_wait();
                          return {};
                        })
      .get();

  const gyre::Context context = deploy_context(runtime, ContextKind::worker);
  const auto handler = [&] {
    overlapped = ++inside > 1 || overlapped;
    std::this_thread::yield();
    ++handled;
    --inside;
  };
  std::vector<Future<>> senders;
  senders.reserve(3);
  for (int sender = 0; sender < 3; ++sender) {
    senders.push_back(runtime.execute_blocking([&] {
      for (int n = 0; n < 300; ++n) {
        context.run_on_context(handler);
        context.set_timer(0s, handler);
      }
    }));
  }
  gyre::all(std::move(senders)).get();
  CHECK(eventually([&] { return context.spawn([&] { return handled; }).get() == 1800; }));
  CHECK(!overlapped);
}

TEST_CASE("a busy worker context does not starve the others of a one-thread pool") {
  gyre::Runtime runtime{{.loops = 1, .workers = 1}};
  const gyre::Context busy = deploy_context(runtime, ContextKind::worker);
  busy.run_on_context([&busy]() -> Future<> {
    while (true) co_await busy.spawn([] { std::this_thread::sleep_for(1ms); });
  });
  const gyre::Context other = deploy_context(runtime, ContextKind::worker);
  CHECK(other.sleep(1ms).then([&] { return other.execute_blocking([] { return 7; }); }).get() == 7);
  runtime.close().get();
}

TEST_CASE("a deployment's pool serves its handlers and its jobs, and ends with its last user") {
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context =
      deploy_context(runtime, ContextKind::worker, {.pool = runtime.worker_pool("db", {.size = 1})});
  CHECK(context.spawn(this_thread_name).get() == "db-0");
  CHECK(context.execute_blocking(this_thread_name).get() == "db-0");
  CHECK_THROWS_WITH(static_cast<void>(runtime.worker_pool("db", {.size = 2})),
                    "worker pool \"db\": it exists with size 1 and time limit 60 s");
  runtime.undeploy(context.deployment_id()).get();
  CHECK(eventually([] { return thread_names("db-").empty(); }));
  CHECK_NOTHROW(static_cast<void>(runtime.worker_pool("db", {.size = 2})));
}

TEST_CASE("pools that make no sense are refused") {
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Runtime other{{.loops = 1}};
  CHECK_THROWS_WITH(static_cast<void>(runtime.worker_pool("p", {.size = 0})), doctest::Contains("size"));
  CHECK_THROWS_WITH(static_cast<void>(runtime.worker_pool("p", {.time_limit = 0s})),
                    doctest::Contains("time limit"));
  CHECK(contains(failure_of(runtime.execute_blocking([] {}, {.pool = other.worker_pool("p")})).what(),
                 "another runtime"));
  CHECK(contains(failure_of(runtime.deploy<gyre::Verticle>({.pool = other.worker_pool("p")})).what(),
                 "another runtime"));
}

TEST_CASE("workers start on demand, with the affinity that the runtime started with") {
  const std::vector<int> original = gyre::detail::thread_affinity();
  gyre::Runtime runtime{{.loops = 1}};
  CHECK(thread_names("gyre-worker").empty());
  const gyre::Context context = runtime.get_or_create_context();
  CHECK(context
            .spawn([&] {
              gyre::detail::set_thread_affinity({original.front()});
              return context.execute_blocking(gyre::detail::thread_affinity);
            })
            .get() == original);
}

TEST_CASE_FIXTURE(WithContext, "an ordered job that waits for one behind it is told so") {
  const auto nested = [&](bool ordered) {
    return runtime.execute_blocking([] { return 7; }, {.ordered = ordered}).get();
  };
  CHECK(context.execute_blocking([&] { return nested(false); }).get() == 7);
  CHECK(failure_of(context.execute_blocking([&] { return nested(true); })).code() == Errc::wrong_thread);
}

TEST_CASE("a worker verticle can be undeployed while its own jobs hold every thread") {
  Journal journal;
  gyre::Runtime runtime{{.loops = 1, .workers = 1, .grace = 10ms}};
  const gyre::Context worker = deploy_context(runtime, ContextKind::worker);
  const auto job = [&](const gyre::StopFlag& flag) {
    journal.add("running");
    eventually([&] { return flag.stop_requested(); });
  };
  worker.run_on_context([&] {
    for (int n = 0; n < 100; ++n) worker.execute_blocking(job, {.ordered = false});
  });
  REQUIRE(journal.wait_for("running"));
  CHECK(runtime.undeploy(worker.deployment_id()).result().get());
  CHECK(journal.lines().size() == 1);
}

TEST_CASE("worker contexts take turns with a backlog of jobs, and after each slow handler") {
  Journal journal;
  Signal may_go_on;
  gyre::Runtime runtime{{.loops = 1, .workers = 1}};
  const gyre::Context busy = deploy_context(runtime, ContextKind::worker);
  const gyre::Context other = deploy_context(runtime, ContextKind::worker);
  const gyre::Context loop = runtime.get_or_create_context();
  const auto slow = [&] {
    journal.add("slow");
    may_go_on.wait();
    std::this_thread::sleep_for(1ms);
  };
  busy.run_on_context([&] {
    for (int n = 0; n < 130; ++n) busy.run_on_context([] {});
    for (int n = 0; n < 50; ++n) busy.run_on_context(slow);
  });
  REQUIRE(journal.wait_for("slow"));
  for (int n = 0; n < 50; ++n) loop.execute_blocking(slow, {.ordered = false});
  catch_up(loop);
  Future<std::size_t> slow_ones_before = other.spawn([&] { return journal.count("slow"); });
  may_go_on.set();
  CHECK(slow_ones_before.get() <= 2);
  runtime.close().get();
}
