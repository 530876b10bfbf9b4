#include <tests/support/support.hpp>

using namespace std::chrono_literals;
using namespace support;
using gyre::Errc;
using gyre::Future;
using gyre::Promise;
using gyre::Result;

namespace {

struct OnManualClock {
  gyre::ManualClock clock;
  Journal journal;
  std::atomic<int> locals = 0;
  gyre::Runtime runtime{{.loops = 2, .clock = clock}};
  gyre::Context context = deploy_context(runtime, each_context_kind());
  gyre::Context other = runtime.get_or_create_context();

  OnManualClock() {
    runtime.on_exception(
        [this](const gyre::Error& error) { journal.add(std::string("unobserved ") + error.what()); });
  }

  /// Gives `outcome` after `delay`, with a local that shows whether it has unwound.
  Future<int> after(gyre::Duration delay, Result<int> outcome) {
    return other.spawn([this, delay, outcome]() -> Future<int> {
      const Tracked local(locals);
      co_await other.sleep(delay);
      co_return outcome;
    });
  }
};

gyre::Error refusal(const char* text) { return {Errc::overloaded, text}; }

}  // namespace

TEST_CASE_FIXTURE(OnManualClock, "a timeout passes on what comes in time") {
  Future<int> value = after(1s, 7).timeout(2s);
  Future<int> failure = after(1s, refusal("own")).timeout(2s);
  clock.advance(1s);
  CHECK(value.get() == 7);
  CHECK_THROWS_WITH(failure.get(), "own");
}

TEST_CASE_FIXTURE(OnManualClock, "work that times out has unwound before its caller goes on") {
  Future<> caller = context.spawn([&]() -> Future<> {
    const Result<int> result = co_await after(1h, 7).timeout(1500ms).result();
    journal.add(result.error().what());
    journal.add(result.error().code() == Errc::timeout && locals == 0 ? "unwound" : "wrong");
  });
  clock.advance(1499ms);
  CHECK(!caller.is_ready());
  clock.advance(1ms);
  CHECK(journal.lines() == Lines{"timed out after 1.5 s", "unwound"});
}

TEST_CASE_FIXTURE(OnManualClock,
                  "the later waits of a cancelled coroutine fail at once, and its value is kept") {
  Future<int> stubborn = context
                             .spawn([&]() -> Future<int> {
                               int cancellations = 0;
                               for (int i = 0; i < 3; ++i) {
                                 const Result<> slept = co_await context.sleep(1h).result();
                                 cancellations += !slept && slept.error().code() == Errc::cancelled ? 1 : 0;
                               }
                               co_return cancellations;
                             })
                             .timeout(1s);
  clock.advance(1s);
  CHECK(stubborn.get() == 3);
}

TEST_CASE_FIXTURE(OnManualClock, "finally is not cancelled, by its future or by an undeploy") {
  for (const bool by_undeploy : {false, true}) {
    Future<int> work = context.spawn([&] {
      return after(1h, 7).finally([&]() -> Future<> {
        co_await context.sleep(1s);
        journal.add("cleaned up");
      });
    });
    clock.advance(0s);
    if (by_undeploy) {
      runtime.undeploy(context.deployment_id());
    } else {
      work.cancel();
    }
    clock.advance(999ms);
    CHECK(!work.is_ready());
    clock.advance(1ms);
    CHECK(failure_of(std::move(work)).code() == Errc::cancelled);
  }
  CHECK(journal.lines() == Lines{"cleaned up", "cleaned up"});
}

TEST_CASE_FIXTURE(OnManualClock, "recover takes a timeout above it, and not a cancellation from below") {
  const auto fallback = [](const gyre::Error&) { return -1; };
  Future<int> above = after(1h, 7).timeout(1s).recover(fallback);
  Future<int> below = after(1h, 7).recover(fallback).timeout(1s);
  clock.advance(1s);
  CHECK(above.get() == -1);
  CHECK(failure_of(std::move(below)).code() == Errc::timeout);
}

TEST_CASE_FIXTURE(OnManualClock, "cancelling a promise's future tells its producer") {
  const Promise<int> promise(context, [&] { journal.add(context.is_current() ? "told" : "told elsewhere"); });
  Future<int> future = promise.future().timeout(1s);
  clock.advance(1s);
  CHECK(failure_of(std::move(future)).code() == Errc::timeout);
  CHECK(!promise.complete(1));
  CHECK(journal.lines() == Lines{"told"});
}

TEST_CASE_FIXTURE(OnManualClock, "work that is cancelled before it starts never does") {
  context
      .spawn([&] {
        Future<> unstarted = context.spawn([&] { journal.add("started"); });
        unstarted.cancel();
        return unstarted.on_complete([&](const Result<>& result) { journal.add(result.error().what()); });
      })
      .get();
  CHECK(journal.lines() == Lines{"cancelled"});
}

TEST_CASE_FIXTURE(OnManualClock, "cancelling a long chain does not grow the stack") {
  const auto make_chain = [&] {
    Future<> link = context.sleep(1h);
    for (int i = 0; i < 200'000; ++i) link = link.then([] {});
    return link;
  };
  Future<> cancelled = context.spawn(make_chain);
  Future<> left_to_close = context.spawn(make_chain);
  catch_up(context);
  cancelled.cancel();
  CHECK(failure_of(std::move(cancelled)).code() == Errc::cancelled);
  runtime.close().get();
  CHECK(failure_of(std::move(left_to_close)).code() == Errc::cancelled);
}

TEST_CASE_FIXTURE(OnManualClock, "all gives the values in order") {
  std::vector<Future<int>> futures;
  for (int n = 3; n >= 1; --n) futures.push_back(after(n * 1s, n));
  futures.emplace_back(0);
  auto listed = gyre::all(std::move(futures));
  auto mixed = gyre::all(after(2s, 5), context.sleep(1s), Future<std::string>("text"));
  clock.advance(3s);
  CHECK(listed.get() == std::vector{3, 2, 1, 0});
  CHECK((mixed.get() == std::tuple(5, gyre::Unit(), std::string("text"))));
}

TEST_CASE_FIXTURE(OnManualClock, "all fails at the first failure, and the others go on") {
  auto group = gyre::all(after(3s, refusal("second")), after(1s, refusal("first")), after(1h, 1));
  clock.advance(1s);
  CHECK_THROWS_WITH(group.get(), "first");
  CHECK(locals == 2);
  clock.advance(2s);
  CHECK(locals == 1);
  runtime.close().get();
  CHECK(locals == 0);
  CHECK(journal.lines() == Lines{"unobserved second"});
}

TEST_CASE_FIXTURE(OnManualClock, "join waits for all, and gives the failure that stands first") {
  auto group = gyre::join(after(3s, 1), after(2s, refusal("listed first")), after(1s, refusal("came first")));
  clock.advance(2s);
  CHECK(!group.is_ready());
  clock.advance(1s);
  CHECK_THROWS_WITH(group.get(), "listed first");
  CHECK(journal.lines() == Lines{"unobserved came first"});
}

TEST_CASE_FIXTURE(OnManualClock, "any gives the first success once the losers have unwound") {
  Future<int> winner = context.spawn([&]() -> Future<int> {
    const int value = co_await gyre::any(after(1h, 1), after(1s, refusal("early")), after(2s, 3));
    co_return locals == 0 ? value : -1;
  });
  clock.advance(2s);
  CHECK(winner.get() == 3);
  CHECK(journal.lines().empty());
}

TEST_CASE_FIXTURE(OnManualClock, "any gives the last failure if all fail") {
  Future<int> group = gyre::any(after(2s, refusal("last")), after(1s, refusal("first")));
  clock.advance(2s);
  CHECK_THROWS_WITH(group.get(), "last");
}

TEST_CASE_FIXTURE(OnManualClock, "a group passes a cancellation on, and waits for all to unwind") {
  Future<int> left = context.spawn([&]() -> Future<int> {
    co_await gyre::all(after(1h, 1), after(1h, 2), context.sleep(1h)).timeout(1s).result();
    co_return locals.load();
  });
  clock.advance(1s);
  CHECK(left.get() == 0);
}

TEST_CASE("groups of no futures, and of futures with no context") {
  CHECK(gyre::all(std::vector<Future<int>>()).get().empty());
  CHECK(gyre::join(std::vector<Future<>>()).result().get());
  CHECK(failure_of(gyre::any(std::vector<Future<int>>())).code() == Errc::invalid_argument);
  CHECK(gyre::any(Future<int>(refusal("no")), Future<int>(2), Future<int>(3)).get() == 2);
  gyre::Runtime first{{.loops = 1}};
  gyre::Runtime second{{.loops = 1}};
  CHECK(gyre::all(first.close(), second.close()).then([](auto) { return 7; }).get() == 7);
}
