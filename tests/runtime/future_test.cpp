#include <tests/support/support.hpp>

using namespace std::chrono_literals;
using namespace support;
using gyre::Errc;
using gyre::Future;
using gyre::Promise;
using gyre::Result;

namespace {

struct OnContext {
  Journal failures;
  gyre::Runtime runtime{{.loops = 2}};
  gyre::Context context = deploy_context(runtime, each_context_kind());
  gyre::Context other = runtime.get_or_create_context();

  OnContext() {
    runtime.on_exception([this](const gyre::Error& error) { failures.add(error.what()); });
  }
};

gyre::Error refusal(const char* text = "no") { return {Errc::overloaded, text}; }

Future<int> twice(int number) { co_return 2 * number; }

Future<int> plus_one(Future<int> input) { co_return co_await input + 1; }

}  // namespace

TEST_CASE("a Result holds a value or an error") {
  Result<std::string> result = "text";
  CHECK(result.value() == "text");
  CHECK_THROWS_AS(static_cast<void>(result.error()), gyre::Error);
  result = refusal();
  CHECK(!result);
  CHECK(result.value_or("other") == "other");
  CHECK_THROWS_WITH(result.value(), "no");
  CHECK(*Result<std::unique_ptr<int>>(std::make_unique<int>(3)).value() == 3);
}

TEST_CASE("futures that are ready need no runtime") {
  CHECK(twice(21).get() == 42);
  CHECK(twice(1).then(twice).then([](int n) { return std::to_string(n); }).get() == "4");
  CHECK(Future<int>(refusal()).recover([](const gyre::Error&) { return 5; }).get() == 5);
  const auto sum = []() -> Future<int> {
    int total = 0;
    for (int i = 0; i < 1000; ++i) total += co_await twice(1);
    co_return total;
  };
  CHECK(sum().get() == 2000);
}

TEST_CASE("a future has one consumer") {
  Future<int> future = 1;
  CHECK(future.get() == 1);
  CHECK(future.result().get().error().code() == Errc::invalid_argument);
}

TEST_CASE_FIXTURE(OnContext, "a user's exception comes back as itself") {
  const auto thrower = [&]() -> Future<int> {
    co_await context.sleep(0s);
    throw std::out_of_range("Tada");
  };
  CHECK_THROWS_AS(context.spawn(thrower).get(), std::out_of_range);
  const gyre::Error error = failure_of(context.spawn(thrower).then([](int n) { return n; }));
  CHECK(error.code() == Errc::exception);
  CHECK(std::string(error.what()) == "Tada");
  CHECK(context
            .spawn([&]() -> Future<bool> {
              try {
                co_await thrower();
              } catch (const std::out_of_range&) {
                co_return true;
              }
              co_return false;
            })
            .get());
}

TEST_CASE_FIXTURE(OnContext, "then, recover, on_complete and finally take the path of the outcome") {
  Journal journal;
  const auto run = [&](Result<int> input) {
    return context.spawn([input] { return input; })
        .then([&](int n) {
          journal.add("then");
          return std::make_unique<int>(n);
        })
        .recover([&](const gyre::Error& error) {
          journal.add(error.what());
          return std::make_unique<int>(-1);
        })
        .finally([&] { journal.add("finally"); })
        .on_complete([](Result<std::unique_ptr<int>> result) { return *result.value(); })
        .get();
  };
  CHECK(run(1) == 1);
  CHECK(run(refusal()) == -1);
  CHECK(journal.lines() == Lines{"then", "finally", "no", "finally"});
}

TEST_CASE_FIXTURE(OnContext, "a cleanup's failure replaces a success, and is reported beside a failure") {
  const auto cleanup = [] { throw std::runtime_error("cleanup"); };
  CHECK_THROWS_WITH(context.spawn([] {}).finally(cleanup).get(), "cleanup");
  CHECK(failures.lines().empty());
  CHECK_THROWS_WITH(context.spawn([] { throw refusal(); }).finally(cleanup).get(), "no");
  CHECK(failures.lines() == Lines{"cleanup"});
}

TEST_CASE_FIXTURE(OnContext, "continuations and coroutines resume on their own context") {
  const Promise<int> first(other);
  const Promise<int> second(other);
  Future<bool> resumed = context.spawn([&]() -> Future<bool> {
    Future<bool> chained = first.future().then([&](int) { return context.is_current(); });
    co_await second.future();
    co_return context.is_current() && co_await chained;
  });
  catch_up(context);
  other.run_on_context([&] { first.complete(1); });
  std::thread([&] { second.complete(2); }).join();
  CHECK(resumed.get());
}

TEST_CASE_FIXTURE(OnContext, "what a plain thread chains runs on the future's context, ready or not") {
  const Promise<> early(context);
  const Promise<> late(context);
  early.complete();
  Future<bool> pending = late.future().then([&] { return context.is_current(); });
  late.complete();
  CHECK(early.future().then([&] { return context.is_current(); }).get());
  CHECK(pending.get());
}

TEST_CASE_FIXTURE(OnContext,
                  "a coroutine that a plain thread starts moves to the context of its first wait") {
  const Promise<int> promise(context);
  Future<int> sum = plus_one(promise.future());
  promise.complete(1);
  CHECK(sum.get() == 2);
}

TEST_CASE_FIXTURE(OnContext, "completing a promise runs no continuation inline") {
  Journal journal;
  context
      .spawn([&] {
        const Promise<> promise(context);
        Future<> done = promise.future().then([&] { journal.add("continued"); });
        promise.complete();
        journal.add("completed");
        return done;
      })
      .get();
  CHECK(journal.lines() == Lines{"completed", "continued"});
}

TEST_CASE_FIXTURE(OnContext, "get() in a handler throws unless the future is ready") {
  CHECK(context.spawn([] { return twice(2).get(); }).get() == 4);
  CHECK(failure_of(context.spawn([&] { context.sleep(1h).get(); })).code() == Errc::wrong_thread);
  CHECK(context.execute_blocking([&] { return other.spawn([] { return 3; }).get(); }).get() == 3);
}

TEST_CASE_FIXTURE(OnContext, "a promise takes one outcome, has one future, and fails when it is dropped") {
  const Promise<int> promise(context);
  CHECK(promise.complete(1));
  CHECK(!promise.complete(2));
  CHECK(!promise.fail(refusal()));
  CHECK(promise.future().get() == 1);
  CHECK(failure_of(promise.future()).code() == Errc::invalid_argument);
  Future<> orphan = Promise<>(context).future();
  CHECK(failure_of(std::move(orphan)).code() == Errc::abandoned);
}

TEST_CASE_FIXTURE(OnContext, "completing, awaiting and dropping may race on any threads") {
  std::atomic<int> values = 0;
  for (int round = 0; round < 2000; ++round) {
    const Promise<Tracked> promise(context);
    Future<Tracked> future = promise.future();
    if (round % 2 == 0)
      context.spawn([&] { future = future.then([](Tracked value) { return value; }); }).get();
    Future<bool> by_other = other.spawn([&values, promise] { return promise.complete(Tracked(values)); });
    const bool by_this = promise.complete(Tracked(values));
    if (round % 3 == 0) other.spawn([&]() -> Future<> { co_await future; }).get();
    if (round % 3 == 1) future.get();
    REQUIRE(by_other.get() != by_this);
  }
  runtime.close().get();
  CHECK(values == 0);
}

TEST_CASE_FIXTURE(OnContext, "a future that was made on a context can be taken away while it is pending") {
  for (int round = 0; round < 1000; ++round) {
    std::optional<Future<int>> taken;
    context.spawn([&] { taken = context.sleep(0s).then([round] { return round; }); }).get();
    REQUIRE((round % 2 == 0 ? taken->get() : other.spawn([&] { return std::move(*taken); }).get()) == round);
  }
}

TEST_CASE_FIXTURE(OnContext, "a million steps do not grow the stack") {
  constexpr int steps = support::fewer_if_sanitized(1'000'000);
  const auto make_chain = [] {
    Future<int> chain = 0;
    for (int step = 0; step < steps; ++step) chain = chain.then([](int n) { return n + 1; });
    return chain;
  };
  CHECK(context.spawn(make_chain).get() == steps);
}

TEST_CASE_FIXTURE(OnContext, "asynchronous recursion does not grow the stack") {
  static Future<int> (*const count_down)(int) = [](int left) {
    return Future<>().then([left] { return left == 0 ? Future<int>(7) : count_down(left - 1); });
  };
  CHECK(context.spawn([] { return count_down(200'000); }).get() == 7);
}

TEST_CASE_FIXTURE(OnContext, "a coroutine lambda's captures and argument live until it has ended") {
  Journal journal;
  const auto make = [&] {
    return [&journal, this, text = std::string(100, 'x')](const auto&... argument) -> Future<> {
      co_await context.sleep(1ms);
      journal.add((text + ... + argument).substr(99, 2));
    };
  };
  context.spawn(make());
  context.run_on_context(make());
  context.set_timer(0s, [handler = make()] { return handler(); });
  context.spawn([] { return std::string(100, 'y'); }).then(make());
  context.spawn([] {}).finally(make());
  REQUIRE(journal.wait_for("x", 5));
  CHECK(journal.count("xy") == 1);
}

TEST_CASE_FIXTURE(OnContext, "a coroutine's parameters are gone before its caller goes on") {
  std::atomic<int> living = 0;
  const auto child = [&](Tracked /*parameter*/) -> Future<> { co_await context.sleep(0s); };
  CHECK(context
            .spawn([&]() -> Future<int> {
              Future<> running = child(Tracked(living));
              co_await running;
              co_return living.load();
            })
            .get() == 0);
}

TEST_CASE_FIXTURE(OnContext, "every failure that nobody observes is reported, but for ordinary endings") {
  context.spawn([] { throw refusal("spawned"); });
  context.run_on_context([] { Future<int> dropped = refusal("ready"); });
  context.run_on_context([&]() -> Future<> {
    co_await context.sleep(0s);
    throw refusal("coroutine");
  });
  Promise<>(context).fail(refusal("never taken"));
  context.spawn([] { throw gyre::Error(Errc::closed, "closed"); });
  context.sleep(1h).cancel();
  static_cast<void>(Promise<>(context));
  CHECK(!context.spawn([] { throw refusal("observed"); }).result().get());
  REQUIRE(failures.wait_for("", 4));
  runtime.close().get();
  Lines seen = failures.lines();
  std::ranges::sort(seen);
  CHECK(seen == Lines{"coroutine", "never taken", "ready", "spawned"});
}

TEST_CASE_FIXTURE(
    OnContext, "a future that is being awaited refuses a second awaiter, and can be cancelled or replaced") {
  Future<> member = context.sleep(1h);
  const auto await_it = [&]() -> Future<> { co_await member; };
  Future<> first = context.spawn(await_it);
  CHECK(failure_of(context.spawn(await_it)).code() == Errc::invalid_argument);
  context.run_on_context([&] {
    member.cancel();
    member = {};
  });
  CHECK(failure_of(std::move(first)).code() == Errc::cancelled);
}

TEST_CASE_FIXTURE(OnContext, "any future converts to one with no value") {
  Future<> succeeded = context.spawn([] { return std::make_unique<int>(); });
  Future<> failed = Future<int>(refusal());
  CHECK(succeeded.result().get());
  CHECK_THROWS_WITH(failed.get(), "no");
}
