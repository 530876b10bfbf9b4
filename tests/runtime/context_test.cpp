#include <tests/support/support.hpp>

using namespace std::chrono_literals;
using namespace support;
using gyre::Future;

TEST_CASE("a plain thread gets a new context on the next loop each time") {
  gyre::Runtime runtime{{.loops = 3}};
  Lines threads;
  for (int i = 0; i < 4; ++i) {
    const gyre::Context context = runtime.get_or_create_context();
    CHECK(context.loop_index() == i % 3);
    threads.push_back(context.spawn([] { return std::string(gyre::thread_name()); }).get());
  }
  CHECK(threads == Lines{"gyre-loop-0", "gyre-loop-1", "gyre-loop-2", "gyre-loop-0"});
  CHECK(runtime.get_or_create_context() != runtime.get_or_create_context());
}

TEST_CASE("the current context is carried into whatever a handler registers") {
  Journal journal;
  gyre::Runtime runtime{{.loops = 2}};
  gyre::Runtime foreign{{.loops = 1}};
  const gyre::Context context = deploy_context(runtime, each_context_kind());
  const auto check = [&] { journal.add(gyre::Context::current() == context ? "here" : "elsewhere"); };
  context.run_on_context([&] {
    runtime.run_on_context(check);
    runtime.set_timer(0s, check);
    runtime.set_periodic(1ms, [&](const gyre::Timer& timer) {
      if (timer.cancel()) check();
    });
    runtime.execute_blocking([&] { runtime.run_on_context(check); }).then(check);
    foreign.run_on_context([&] { journal.add(context.is_current() ? "wrong" : "foreign"); });
  });
  REQUIRE(journal.wait_for("", 6));
  CHECK(journal.count("elsewhere") == 0);
  CHECK(journal.count("foreign") == 1);
}

TEST_CASE("a thread can ask where it is") {
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context loop = runtime.get_or_create_context();
  const gyre::Context worker = deploy_context(runtime, ContextKind::worker);
  const auto where = [] {
    return std::string(gyre::on_loop_thread() ? "loop " : "") + (gyre::on_worker_thread() ? "worker " : "") +
           (gyre::Context::current() ? "handler" : "beside");
  };
  CHECK(where() == "beside");
  CHECK(loop.spawn(where).get() == "loop handler");
  CHECK(worker.spawn(where).get() == "worker handler");
  CHECK(loop.execute_blocking(where).get() == "worker beside");
  CHECK((!loop.is_worker() && worker.is_worker()));
  CHECK((loop.deployment_id().empty() && !worker.deployment_id().empty()));
}

TEST_CASE("a thread that a handler starts does not pass for its loop") {
  const gyre::Runtime runtime{{.loops = 1}};
  std::string name;
  runtime.get_or_create_context()
      .spawn([&] { std::thread([&] { name = gyre::thread_name(); }).join(); })
      .get();
  CHECK(name == "unnamed");
}

TEST_CASE("context data is typed") {
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context = runtime.get_or_create_context();
  context.put("foo", "bar");
  context.put("count", 1);
  context.put("count", 2);
  CHECK(context.spawn([&] { return context.get<std::string>("foo"); }).get() == "bar");
  CHECK(context.get<int>("count") == 2);
  CHECK(!runtime.get_or_create_context().get<int>("count"));
  CHECK_THROWS_WITH(static_cast<void>(context.get<double>("count")),
                    "context data \"count\" has the type int, not double");
  CHECK(context.remove("count"));
  CHECK(!context.remove("count"));
  CHECK(!context.get<int>("count"));
}

TEST_CASE("an exception goes to the context's handler, else the runtime's, else the log") {
  CapturedLog log;
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context = deploy_context(runtime, each_context_kind());
  const auto raise = [&](const char* text) {
    context.run_on_context([text] { throw std::runtime_error(text); });
    catch_up(context);
  };
  raise("one");
  runtime.on_exception([](const gyre::Error& error) { gyre::log::info("runtime got {}", error.what()); });
  raise("two");
  context.on_exception([&](const gyre::Error& error) {
    context.on_exception([](const gyre::Error&) { throw std::logic_error("again"); });
    gyre::log::info("context got {} {}", error.what(), context.is_current());
  });
  raise("three");
  raise("four");
  CHECK(log.lines().size() == 4);
  CHECK(log.count("Unhandled failure in support::Scripted (deployment 1): one") == 1);
  CHECK(log.count("runtime got two") == 1);
  CHECK(log.count("context got three true") == 1);
  CHECK(log.count("threw \"again\" while it handled: four") == 1);
}

TEST_CASE("a context with no verticle ends when nothing refers to it, and not before") {
  std::atomic<int> data = 0;
  gyre::ManualClock clock;
  gyre::Runtime runtime{{.loops = 2, .clock = clock}};
  std::optional<gyre::Context> context = runtime.get_or_create_context();
  context->put("data", Tracked(data));
  const auto current = [] { return *gyre::Context::current(); };
  SUBCASE("a timer") {
    context->set_timer(1s, [] {});
  }
  SUBCASE("a coroutine") {
    context->spawn([=]() -> Future<> { co_await current().sleep(1s); });
  }
  SUBCASE("tasks that lead to a timer") {
    context->run_on_context([=] { current().run_on_context([=] { current().set_timer(1s, [] {}); }); });
  }
  SUBCASE("another context's handle") {
    runtime.set_timer(1s, [kept = *context] {});
  }
  SUBCASE("a future that it made, held elsewhere") {
    auto held = context->spawn([=] { return std::make_shared<Future<>>(current().sleep(0s)); }).get();
    runtime.set_timer(1s, [held = std::move(held)] {});
  }
  context.reset();
  clock.advance(999ms);
  CHECK(data == 1);
  clock.advance(1ms);
  CHECK(data == 0);
}

TEST_CASE("a handle that was moved from says so") {
  gyre::Runtime runtime{{.loops = 1}};
  gyre::Context context = runtime.get_or_create_context();
  const gyre::Context moved = std::move(context);
  // NOLINTNEXTLINE(bugprone-use-after-move): that is the test
  CHECK_THROWS_WITH(context.run_on_context([] {}), "this Context has been moved from");
}

TEST_CASE("the default limits are those of the manual") {
  const gyre::RuntimeOptions options;
  CHECK(options.workers == 20);
  CHECK(options.max_waiting_jobs == 1'048'576);
  CHECK(options.grace.count() == gyre::Duration(10s).count());
  CHECK(options.deadline.count() == gyre::Duration(30s).count());
}

TEST_CASE("options that make no sense are refused by name") {
  CHECK_THROWS_WITH(gyre::Runtime({.loops = 0}), doctest::Contains("loops"));
  CHECK_THROWS_WITH(gyre::Runtime({.workers = -1}), doctest::Contains("workers"));
  CHECK_THROWS_WITH(gyre::Runtime({.checker = {.interval = 0s}}), doctest::Contains("interval"));
  CHECK_THROWS_WITH(gyre::Runtime({.deadline = 0s}), doctest::Contains("deadline"));
  CHECK(gyre::Runtime().loop_count() == 2 * gyre::usable_cores());
}

TEST_CASE("a handler has megabytes of stack, whatever the system's default") {
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context = deploy_context(runtime, each_context_kind());
  const auto fill_stack = [] {
    std::array<volatile char, 4UZ << 20U> bytes;
    int pages = 0;
    for (std::size_t at = bytes.size(); at > 0; at -= 4096) {
      bytes[at - 1] = 1;
      pages += bytes[at - 1];
    }
    return pages;
  };
  CHECK(context.spawn(fill_stack).get() == 1024);
}
