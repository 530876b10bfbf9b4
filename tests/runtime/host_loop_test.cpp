#include <tests/support/support.hpp>

#include <poll.h>

#include <csignal>

using namespace std::chrono_literals;
using namespace support;
using gyre::Errc;
using gyre::Future;
using gyre::HostLoop;

namespace {

gyre::RuntimeOptions hosted_by(HostLoop& loop, int loops = 1) {
  return {.loops = loops, .checker = {.enabled = false}, .per_loop = {{.host = &loop}}};
}

bool is_readable(const HostLoop& loop, std::chrono::milliseconds within) {
  pollfd watched{.fd = loop.descriptor(), .events = POLLIN, .revents = 0};
  return ::poll(&watched, 1, static_cast<int>(within.count())) == 1;
}

/// Drives it as a host does that knows only the descriptor.
void drive_until(HostLoop& loop, const gyre::Callback<bool()>& condition) {
  while (!condition()) {
    REQUIRE(is_readable(loop, patience));
    loop.run_turn();
  }
}

void drive_until_quiet(HostLoop& loop) {
  for (int turns = 0; is_readable(loop, 0ms); ++turns) {
    REQUIRE(turns < 100'000);
    loop.run_turn();
  }
}

std::error_code thrown_by(const gyre::Callback<void()>& call) {
  try {
    call();
  } catch (const gyre::Error& error) {
    return error.code();
  }
  return {};
}

/// A verticle on loop 0 whose `stop` has to wait, and then notes its thread.
Future<std::string> deploy_stopper(gyre::Runtime& runtime, Journal& journal) {
  return runtime.deploy<Scripted>({.loop = 0}, Scripted::Step(),
                                  [&journal](gyre::Verticle& self) -> Future<> {
                                    co_await self.context().sleep(1ms);
                                    journal.add(std::string(gyre::thread_name()));
                                  });
}

}  // namespace

TEST_CASE("handlers run on the host's thread, and only in its turns") {
  const std::size_t descriptors = open_descriptors();
  {
    HostLoop loop;
    const gyre::Runtime runtime(hosted_by(loop));
    const std::string own_name(gyre::thread_name());
    std::thread::id ran_on;
    runtime.run_on_context([&] {
      ran_on = std::this_thread::get_id();
      CHECK(gyre::on_loop_thread());
      CHECK(gyre::thread_name() == "host-loop-0");
    });
    CHECK(ran_on == std::thread::id());
    CHECK(loop.run_turn());
    CHECK(ran_on == std::this_thread::get_id());
    CHECK(!gyre::on_loop_thread());
    CHECK(!gyre::Context::current());
    CHECK(gyre::thread_name() == own_name);
    CHECK(thread_names("gyre-loop").empty());
  }
  CHECK(open_descriptors() == descriptors);
}

TEST_CASE("the descriptor is readable for each kind of work, and then falls quiet") {
  HostLoop loop;
  const gyre::Runtime runtime(hosted_by(loop));
  const gyre::Context context = runtime.get_or_create_context();
  drive_until_quiet(loop);
  int left = 1;
  const auto count = [&] { --left; };
  gyre::Callback<void()> repost;
  std::thread other;

  SUBCASE("a post between turns") { context.run_on_context(count); }
  SUBCASE("a timer") { context.set_timer(3ms, count); }
  SUBCASE("a timer that is sooner than the one before") {
    context.set_timer(1h, [] {});
    drive_until_quiet(loop);
    context.set_timer(3ms, count);
  }
  SUBCASE("a blocking job's result") {
    context.execute_blocking([] {}).then(count);
  }
  SUBCASE("posts from another thread") {
    left = 20'000;
    other = std::thread([&] {
      for (int n = 0; n < 20'000; ++n) context.run_on_context(count);
    });
  }
  SUBCASE("more than fits in a turn") {
    left = 100'000;
    repost = [&] {
      if (--left > 0) context.run_on_context(repost);
    };
    context.run_on_context(repost);
  }
  drive_until(loop, [&] { return left == 0; });
  if (other.joinable()) other.join();
  drive_until_quiet(loop);
}

TEST_CASE("the next deadline is no later than the first timer's") {
  HostLoop loop;
  const gyre::Runtime runtime(hosted_by(loop));
  const gyre::Context context = runtime.get_or_create_context();
  drive_until_quiet(loop);
  CHECK(!loop.next_deadline());

  const gyre::Timer timer = context.set_timer(1h, [] {});
  const gyre::TimePoint latest = context.now() + 1h;
  CHECK(loop.next_deadline().value() <= context.now());  // arming it takes a turn
  drive_until_quiet(loop);
  CHECK(loop.next_deadline().value() > context.now());
  CHECK(loop.next_deadline().value() <= latest);
}

TEST_CASE("a turn waits for work, or for its timeout") {
  HostLoop loop;
  CHECK(loop.run_turn(1ms));  // it has no runtime yet
  const gyre::Runtime runtime(hosted_by(loop));
  drive_until_quiet(loop);
  int turns = 0;
  for (const auto end = std::chrono::steady_clock::now() + 20ms; std::chrono::steady_clock::now() < end;
       ++turns) {
    loop.run_turn(10ms);
  }
  CHECK(turns < 10);

  bool has_run = false;
  std::thread other([&] { runtime.run_on_context([&] { has_run = true; }); });
  while (!has_run) loop.run_turn(std::chrono::hours::max());
  other.join();
}

TEST_CASE("its thread cannot block in get(), and waits by running turns") {
  HostLoop loop;
  gyre::Runtime runtime(hosted_by(loop));
  const gyre::Context context = runtime.get_or_create_context();
  CHECK(thrown_by([&] { context.spawn([] {}).get(); }) == Errc::wrong_thread);
  CHECK(loop.run_until(context.spawn([] { return 7; })) == 7);
  CHECK(loop.run_until(Future<int>(8)) == 8);
  CHECK(thrown_by([&] { loop.run_until(context.sleep(1h).timeout(1ms)); }) == Errc::timeout);

  // What it chains on the runtime's futures comes back to it.
  const auto thread = [](const std::string& /*id*/) { return std::this_thread::get_id(); };
  CHECK(loop.run_until(runtime.deploy<gyre::Verticle>().then(thread)) == std::this_thread::get_id());

  loop.run_until(runtime.close());
  CHECK(!loop.run_turn(1h));
  CHECK(!is_readable(loop, 0ms));
  CHECK(!loop.next_deadline());
  runtime.close().get();
}

TEST_CASE("calls from the wrong place are refused") {
  HostLoop loop;
  const gyre::Runtime runtime(hosted_by(loop));
  const gyre::Context context = runtime.get_or_create_context();
  const auto check_refusals = [&] {
    CHECK(thrown_by([&] { loop.run_turn(); }) == Errc::wrong_thread);
    CHECK(thrown_by([&] { loop.run_until(Future<>()); }) == Errc::wrong_thread);
    CHECK(thrown_by([&] { static_cast<void>(loop.next_deadline()); }) == Errc::wrong_thread);
  };
  std::thread(check_refusals).join();
  loop.run_until(context.spawn(check_refusals));
  CHECK(loop.run_until(context.execute_blocking([] { return thrown_by([] { HostLoop(); }); })) ==
        Errc::wrong_thread);
  CHECK(thrown_by([&] { gyre::Runtime(hosted_by(loop)); }) == Errc::invalid_argument);
  CHECK(loop.run_until(context.spawn([] { return true; })));

  HostLoop twice;
  CHECK(thrown_by([&] { gyre::Runtime({.loops = 2, .per_loop = {{.host = &twice}, {.host = &twice}}}); }) ==
        Errc::invalid_argument);
}

TEST_CASE("every way of ending stops the verticles on the host's thread") {
  Journal journal;
  auto loop = std::make_unique<HostLoop>();
  auto runtime = std::make_unique<gyre::Runtime>(hosted_by(*loop, 2));
  loop->run_until(deploy_stopper(*runtime, journal));
  const gyre::Context context = runtime->get_or_create_context();
  const auto run_to_the_end = [&] {
    while (loop->run_turn(1h)) {
    }
  };

  SUBCASE("the runtime is destroyed") { runtime.reset(); }
  SUBCASE("the loop is destroyed") {
    loop.reset();
    runtime->close().get();
  }
  SUBCASE("close, between turns") {
    Future<> closed = runtime->close();
    run_to_the_end();
    closed.get();
  }
  SUBCASE("close, in a handler") {
    context.run_on_context([&] { runtime->close(); });
    run_to_the_end();
  }
  SUBCASE("the runtime is destroyed in a handler") {
    context.run_on_context([&] { runtime.reset(); });
    run_to_the_end();
  }
  SUBCASE("the runtime is destroyed on another thread") {
    std::thread other([&] { runtime.reset(); });
    run_to_the_end();
    other.join();
  }
  SUBCASE("the runtime is destroyed in another runtime's handler") {
    HostLoop second;
    const gyre::Runtime other(hosted_by(second));
    second.run_until(other.get_or_create_context().spawn([&] { runtime.reset(); }));
    run_to_the_end();
  }
  SUBCASE("a signal") {
    context.run_on_context([] { std::raise(SIGTERM); });
    CHECK(runtime->run_until_signal());
  }
  CHECK(journal.lines() == Lines{"host-loop-0"});
}

TEST_CASE("a thread that exits ends its loop") {
  Journal journal;
  std::unique_ptr<HostLoop> loop;
  std::unique_ptr<gyre::Runtime> runtime;
  std::thread([&] {
    loop = std::make_unique<HostLoop>();
    runtime = std::make_unique<gyre::Runtime>(hosted_by(*loop));
    loop->run_until(deploy_stopper(*runtime, journal));
  }).join();
  CHECK(journal.lines() == Lines{"host-loop-0"});
  runtime->close().get();
}

TEST_CASE("a loop that is destroyed where it cannot take its last turns leaves them to a thread") {
  Journal journal;
  auto loop = std::make_unique<HostLoop>();
  gyre::Runtime runtime(hosted_by(*loop));
  loop->run_until(deploy_stopper(runtime, journal));
  SUBCASE("on another thread") {
    std::thread([&] { loop.reset(); }).join();
  }
  SUBCASE("in its own handler") {
    runtime.run_on_context([&] { loop.reset(); });
    while (loop) loop->run_turn(1h);
  }
  runtime.close().get();
  CHECK(journal.lines() == Lines{"gyre-loop-0"});
}

TEST_CASE("a close that gets no turns fails at its deadline, and says so") {
  const CapturedLog log;
  HostLoop loop;
  gyre::RuntimeOptions options = hosted_by(loop);
  options.deadline = 50ms;
  gyre::Runtime runtime(options);
  std::thread([&] {
    const gyre::Error error = failure_of(runtime.close());
    CHECK(error.code() == Errc::timeout);
    CHECK(contains(error.what(), "host-loop-0 gets no turns from its host"));
  }).join();
}

TEST_CASE("other threads' futures need no turn of loop 0") {
  const gyre::Address<int, int> doubler{"doubler"};
  HostLoop loop;
  gyre::Runtime runtime(hosted_by(loop, 2));
  std::thread([&] {
    const auto start = [&](gyre::Verticle& self) -> Future<> {
      self.context().bus().consumer(doubler, [](const gyre::Message<int, int>& m) { m.reply(2 * m.body()); });
      return {};
    };
    const std::string id = runtime.deploy<Scripted>({.loop = 1}, start).timeout(patience).get();
    CHECK(runtime.bus().request(doubler, 20).then([](int n) { return n + 2; }).get() == 42);
    runtime.shared_data().lock("name").get();
    runtime.undeploy(id).get();
  }).join();
}

TEST_CASE("one thread drives several loops, and several threads one each") {
  const auto hop = [](const gyre::Runtime& runtime) {
    const gyre::Context first = runtime.get_or_create_context();
    const gyre::Context second = runtime.get_or_create_context();
    return first.spawn([second] { return second.spawn([] { return std::string(gyre::thread_name()); }); });
  };
  HostLoop first;
  SUBCASE("one thread") {
    HostLoop second;
    const gyre::Runtime runtime{{.loops = 2, .per_loop = {{.host = &first}, {.host = &second}}}};
    CHECK(first.run_until(hop(runtime)) == "host-loop-1");
  }
  SUBCASE("two threads") {
    std::atomic<HostLoop*> second = nullptr;
    std::thread other([&] {
      HostLoop loop;
      second = &loop;
      while (loop.run_turn(1h)) {
      }
    });
    REQUIRE(eventually([&] { return second != nullptr; }));
    {
      const gyre::Runtime runtime{{.loops = 2, .per_loop = {{.host = &first}, {.host = second}}}};
      CHECK(first.run_until(hop(runtime)) == "host-loop-1");
    }
    other.join();
  }
}

TEST_CASE("a manual clock runs the turns that it needs") {
  const gyre::ManualClock clock;
  HostLoop loop;
  gyre::RuntimeOptions options = hosted_by(loop);
  options.clock = clock;
  const gyre::Runtime runtime(options);
  int ticks = 0;
  runtime.set_periodic(1min, [&] { ++ticks; });
  clock.advance(1h);
  CHECK(ticks == 60);
}

TEST_CASE("the checker warns of a handler that blocks the host") {
  Journal journal;
  HostLoop loop;
  gyre::RuntimeOptions options = hosted_by(loop);
  options.checker = {.interval = 2ms,
                     .loop_limit = 5ms,
                     .on_blocked = [&](const gyre::BlockedThread& blocked) { journal.add(blocked.thread); }};
  const gyre::Runtime runtime(options);
  CHECK(
      loop.run_until(runtime.get_or_create_context().spawn([&] { return journal.wait_for("host-loop-0"); })));
}
