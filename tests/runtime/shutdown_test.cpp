#include <tests/support/support.hpp>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

using namespace std::chrono_literals;
using namespace support;
using gyre::Errc;
using gyre::Future;
using gyre::Verticle;

namespace {

Scripted::Step noting(Journal& journal, std::string line) {
  return [&journal, line](Verticle&) -> Future<> {
    journal.add(line);
    return {};
  };
}

bool no_runtime_thread_is_left() {
  return eventually([] { return thread_names("gyre-").empty(); });
}

}  // namespace

TEST_CASE("close undeploys newest first, and leaves no thread or descriptor") {
  const std::size_t descriptors = open_descriptors();
  Journal journal;
  gyre::Runtime runtime{{.loops = 2}};
  const gyre::WorkerPool pool = runtime.worker_pool("gyre-named");
  runtime.deploy<Scripted>({}, Scripted::Step(), noting(journal, "first")).get();
  runtime.deploy<Scripted>({.worker = true}, Scripted::Step(), noting(journal, "second")).get();
  runtime.deploy<Scripted>({.worker = true, .pool = pool}, Scripted::Step(), noting(journal, "third")).get();
  runtime.set_periodic(1ms, [] {});
  runtime.close().get();
  CHECK(journal.lines() == Lines{"third", "second", "first"});
  CHECK(open_descriptors() == descriptors);
  CHECK(no_runtime_thread_is_left());
}

TEST_CASE("every call of close shares one outcome") {
  gyre::Runtime runtime{{.loops = 1}};
  runtime
      .deploy<Scripted>({}, Scripted::Step(), [](Verticle&) -> Future<> { throw std::runtime_error("stop"); })
      .get();
  Future<> first = runtime.close();
  CHECK_THROWS_WITH(runtime.close().get(), "stop");
  CHECK_THROWS_WITH(first.get(), "stop");
  CHECK_THROWS_WITH(runtime.close().get(), "stop");
}

TEST_CASE("the destructor logs a failure that nobody could have seen") {
  CapturedLog log;
  gyre::Runtime({.loops = 1})
      .deploy<Scripted>({}, Scripted::Step(), [](Verticle&) -> Future<> { throw std::runtime_error("stop"); })
      .get();
  CHECK(log.count("Unhandled failure: stop") == 1);
}

TEST_CASE("close cancels a start that has not ended") {
  Journal journal;
  gyre::Runtime runtime{{.loops = 1}};
  const auto start = [&](Verticle& self) {
    journal.add("starting");
    return self.context().sleep(1h);
  };
  Future<std::string> deploying = runtime.deploy<Scripted>({}, start, noting(journal, "stopped"));
  REQUIRE(journal.wait_for("starting"));
  runtime.close().get();
  CHECK(failure_of(std::move(deploying)).code() == Errc::closed);
  CHECK(journal.lines() == Lines{"starting"});
}

TEST_CASE("a handler or job may close its runtime, which releases run_until_signal") {
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context = deploy_context(runtime, each_context_kind());
  Future<> in_handler = context.spawn([&] { return runtime.close(); });
  CHECK(runtime.run_until_signal());
  CHECK(failure_of(std::move(in_handler)).code() == Errc::cancelled);
}

TEST_CASE("a handler may destroy its runtime") {
  auto runtime = std::make_unique<gyre::Runtime>(gyre::RuntimeOptions{.loops = 1});
  const gyre::Context context = deploy_context(*runtime, each_context_kind());
  context.spawn([&] { runtime.reset(); }).get();
  CHECK(eventually([&] { return context.has_ended(); }));
  CHECK(no_runtime_thread_is_left());
}

TEST_CASE("one runtime's handler can wait for another to close") {
  gyre::Runtime waiter{{.loops = 1}};
  gyre::Runtime other{{.loops = 1}};
  CHECK(waiter.get_or_create_context().spawn([&] { return other.close(); }).result().get());
}

TEST_CASE("a signal closes the runtime, and its handler is gone afterwards") {
  const auto action_of_sigterm = [] {
    struct sigaction action{};
    ::sigaction(SIGTERM, nullptr, &action);
    return action.sa_handler;
  };
  const auto before = action_of_sigterm();
  Journal journal;
  gyre::Runtime runtime{{.loops = 1}};
  runtime.deploy<Scripted>({}, Scripted::Step(), noting(journal, "stopped")).get();
  CHECK((action_of_sigterm() == before));
  std::thread sender([&] {
    if (eventually([&] { return action_of_sigterm() != before; })) ::kill(::getpid(), SIGTERM);
  });
  CHECK(runtime.run_until_signal());
  sender.join();
  CHECK(journal.lines() == Lines{"stopped"});
  CHECK((action_of_sigterm() == before));
}

TEST_CASE("handles that outlive the runtime are inert") {
  std::atomic<int> closures = 0;
  auto runtime = std::make_unique<gyre::Runtime>(gyre::RuntimeOptions{.loops = 1});
  const gyre::Context context = deploy_context(*runtime, each_context_kind());
  const gyre::WorkerPool pool = runtime->worker_pool("pool");
  const gyre::Timer timer =
      context.spawn([&] { return context.set_timer(1h, [tracked = Tracked(closures)] {}); }).get();
  const gyre::Promise<int> promise(context);
  Future<> sleeping = context.sleep(1h);
  Future<int> finished = context.spawn([] { return 7; });
  Future<int> chained_later = context.spawn([] { return 7; });
  catch_up(context);

  runtime->close().get();
  CHECK(failure_of(runtime->deploy<Verticle>()).code() == Errc::closed);
  CHECK(failure_of(runtime->undeploy("1")).code() == Errc::closed);
  CHECK(!runtime->run_on_context([] {}));
  runtime.reset();

  CHECK(context.has_ended());
  CHECK(!context.run_on_context([tracked = Tracked(closures)] {}));
  CHECK(!context.set_timer(0s, [tracked = Tracked(closures)] {}).cancel());
  CHECK(!timer.cancel());
  context.put("cycle", context);
  CHECK(!promise.complete(1));
  CHECK(failure_of(promise.future()).code() == Errc::cancelled);
  CHECK(failure_of(std::move(sleeping)).code() == Errc::cancelled);
  CHECK(finished.get() == 7);
  CHECK(chained_later.then([](int n) { return n + 1; }).get() == 8);
  CHECK(failure_of(context.spawn([] {})).code() == Errc::closed);
  CHECK(failure_of(context.sleep(0s)).code() == Errc::closed);
  CHECK(failure_of(context.execute_blocking([] {}, {.pool = pool})).code() == Errc::closed);
  CHECK(failure_of(gyre::Promise<>(context).future()).code() == Errc::closed);
  CHECK(closures == 0);
}

TEST_CASE("an undeploy unwinds every coroutine, after stop() and before the verticle goes") {
  struct Busy : Verticle {
    explicit Busy(Journal& notes) : journal(notes) {}
    ~Busy() override { journal.add("destroyed with " + std::to_string(locals)); }

    Future<> start() override {
      never = gyre::Promise<>(context());
      wait_for([this] { return context().sleep(1h); });
      wait_for([this] { return never->future(); });
      wait_for([this]() -> Future<> {
        std::string local(100, 'x');
        co_await context().execute_blocking([&](const gyre::StopFlag& flag) {
          journal.add("job running");
          eventually([&] { return flag.stop_requested(); });
          journal.add("job used " + local.substr(99));
        });
      });
      return {};
    }

    Future<> stop() override {
      co_await context().sleep(1ms);
      journal.add("stopped with " + std::to_string(locals));
    }

    void wait_for(gyre::Callback<Future<>()> wait) {
      context().spawn([this, wait]() -> Future<> {
        const Tracked local(locals);
        co_await wait();
        journal.add("went on");
      });
    }

    Journal& journal;
    std::atomic<int> locals = 0;
    std::optional<gyre::Promise<>> never;
  };
  Journal journal;
  gyre::Runtime runtime{{.loops = 1}};
  const std::string id =
      runtime.deploy<Busy>({.worker = each_context_kind() == ContextKind::worker}, journal).get();
  REQUIRE(journal.wait_for("job running"));
  runtime.undeploy(id).get();
  CHECK(journal.lines() == Lines{"job running", "stopped with 3", "job used x", "destroyed with 0"});
}

TEST_CASE("a stop() that never ends fails the undeploy at the deadline, by name") {
  Journal journal;
  gyre::ManualClock clock;
  gyre::Runtime runtime{{.loops = 1, .clock = clock, .deadline = 200ms}};
  const auto stop = [&](Verticle& self) -> Future<> {
    co_await self.context().sleep(1h).result();
    journal.add("released");
  };
  const gyre::Error error =
      failure_of(runtime.undeploy(runtime.deploy<Scripted>({}, Scripted::Step(), stop).get()));
  CHECK(error.code() == Errc::timeout);
  CHECK(contains(error.what(), "did not end within 200 ms: support::Scripted (deployment 1) waits for its"));
  CHECK(journal.wait_for("released"));
  CHECK(runtime.deployments().empty());
}

TEST_CASE("a coroutine that retries through its cancellation yields, and is named at the deadline") {
  const bool is_worker = each_context_kind() == ContextKind::worker;
  Journal journal;
  Signal gives_up;
  gyre::Runtime runtime{{.loops = 1, .workers = 1, .deadline = 500ms}};
  const auto retry = [&](gyre::Context context) -> Future<> {
    while (!gives_up.is_set()) co_await context.sleep(1h).result();
    journal.add("gave up");
  };
  const auto start = [&](Verticle& self) -> Future<> {
    retry(self.context());
    return {};
  };
  const gyre::Error error =
      failure_of(runtime.undeploy(runtime.deploy<Scripted>({.worker = is_worker}, start).get()));
  CHECK(error.code() == Errc::timeout);
  CHECK(contains(error.what(), "support::Scripted (deployment 1) waits for its"));

  // These need the one loop and the one worker.
  runtime.execute_blocking([&] { gives_up.set(); }).get();
  CHECK(journal.wait_for("gave up"));
}

TEST_CASE("a stuck thread fails the close, and is left behind with all that it needs") {
  Journal journal;
  Signal may_go_on;
  {
    gyre::Runtime runtime{{.loops = 2, .grace = 10ms, .deadline = 200ms}};
    runtime.deploy<Scripted>({.loop = 1}, Scripted::Step(), noting(journal, "healthy stopped")).get();
    const auto start = [&](Verticle& self) -> Future<> {
      self.context().set_timer(0s, [&] {
        journal.add("stuck");
        may_go_on.wait();
        journal.add("loops: " + std::to_string(self.runtime().loop_count()));
      });
      return {};
    };
    runtime.deploy<Scripted>({.loop = 0}, start, noting(journal, "late stopped")).get();
    REQUIRE(journal.wait_for("stuck"));
    const gyre::Error error = failure_of(runtime.close());
    CHECK(error.code() == Errc::timeout);
    CHECK(contains(error.what(), "gyre-loop-0 is blocked in support::Scripted (deployment 2)"));
    CHECK(journal.wait_for("healthy stopped"));
  }
  may_go_on.set();
  CHECK(journal.wait_for("late stopped"));
  CHECK(journal.count("loops: 2") == 1);
  CHECK(no_runtime_thread_is_left());
}

TEST_CASE("runtimes come and go in one process, and in a forked child") {
  const auto works = [] { return gyre::Runtime({.loops = 2}).execute_blocking([] { return 7; }).get() == 7; };
  CHECK(works());
  const pid_t child = ::fork();
  if (child == 0) ::_exit(works() ? 0 : 1);
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(works());
}

TEST_CASE("no descriptor of a runtime survives an exec") {
  const auto inheritable = [] {
    int count = 0;
    for (int number = 0; number < 1024; ++number) count += ::fcntl(number, F_GETFD) == 0 ? 1 : 0;
    return count;
  };
  const int before = inheritable();
  const gyre::Runtime runtime{{.loops = 2}};
  CHECK(inheritable() == before);
}

TEST_CASE("a runtime that cannot get its descriptors says so and leaves nothing" *
          doctest::skip(needs_spare_descriptors)) {
  const std::size_t descriptors = open_descriptors();
  rlimit original{};
  ::getrlimit(RLIMIT_NOFILE, &original);
  const rlimit low{.rlim_cur = 64, .rlim_max = original.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &low);
  CHECK_THROWS_WITH(gyre::Runtime({.loops = 100}), doctest::Contains("Too many open files"));
  ::setrlimit(RLIMIT_NOFILE, &original);
  CHECK(open_descriptors() == descriptors);
  CHECK(no_runtime_thread_is_left());
}
