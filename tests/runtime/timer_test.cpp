#include <tests/support/support.hpp>

#include <pthread.h>

#include <csignal>
#include <map>
#include <random>

using namespace std::chrono_literals;
using namespace support;
using gyre::Errc;
using gyre::Future;

namespace {

struct OnManualClock {
  gyre::ManualClock clock;
  Journal journal;
  gyre::Runtime runtime{{.loops = 2, .clock = clock}};
  gyre::Context context = deploy_context(runtime, each_context_kind());

  /// Notes the time in milliseconds.
  void note(const std::string& what) {
    journal.add(what + "@" + std::to_string(clock.now().time_since_epoch() / 1ms));
  }
};

}  // namespace

TEST_CASE_FIXTURE(OnManualClock, "a timer fires once, exactly at its deadline") {
  const gyre::Timer timer =
      context.set_timer(200us, [&] { journal.add(context.is_current() ? "here" : "elsewhere"); });
  clock.advance(200us - 1ns);
  CHECK(journal.lines().empty());
  clock.advance(1ns);
  CHECK(journal.lines() == Lines{"here"});
  clock.advance(1h);
  CHECK(journal.lines() == Lines{"here"});
  CHECK(!timer.cancel());
}

TEST_CASE_FIXTURE(OnManualClock, "advancing stops at each deadline, across contexts") {
  const gyre::Context other = runtime.get_or_create_context();
  context.set_periodic(10ms, 40ms, [&] { note("tick"); });
  context.run_on_context([&]() -> Future<> {
    co_await context.sleep(20ms);
    co_await other.spawn([&] { return other.sleep(25ms); });
    note("slept");
  });
  clock.advance(95ms);
  CHECK(journal.lines() == Lines{"tick@10", "slept@45", "tick@50", "tick@90"});
}

TEST_CASE_FIXTURE(OnManualClock, "timers follow a sorted list through seeded random operations") {
  std::mt19937 random(7);
  std::vector<gyre::Timer> timers;
  std::multimap<gyre::TimePoint, std::size_t> model;
  Lines expected;
  for (int operation = 0; operation < 600; ++operation) {
    const std::chrono::nanoseconds span(std::int64_t{1} << (10 + random() % 30));
    if (const auto choice = random() % 4; choice < 2) {
      model.emplace(clock.now() + span, timers.size());
      timers.push_back(
          context.set_timer(span, [&, number = timers.size()] { journal.add(std::to_string(number)); }));
    } else if (choice == 2 && !timers.empty()) {
      const std::size_t number = random() % timers.size();
      const bool was_pending =
          std::erase_if(model, [&](const auto& entry) { return entry.second == number; }) > 0;
      REQUIRE(timers[number].cancel() == was_pending);
    } else {
      clock.advance(span);
      for (; !model.empty() && model.begin()->first <= clock.now(); model.erase(model.begin())) {
        expected.push_back(std::to_string(model.begin()->second));
      }
      REQUIRE(journal.lines() == expected);
    }
  }
}

TEST_CASE_FIXTURE(OnManualClock, "the first of two timers that are due together can cancel the second") {
  gyre::Timer second;
  context.run_on_context([&] {
    context.set_timer(1s, [&] { journal.add(second.cancel() ? "cancelled" : "too late"); });
    second = context.set_timer(1s, [&] { journal.add("second"); });
  });
  clock.advance(2s);
  CHECK(journal.lines() == Lines{"cancelled"});
}

TEST_CASE_FIXTURE(OnManualClock, "a periodic timer that cancels itself keeps its closure until it returns") {
  std::atomic<int> closures = 0;
  const gyre::Timer kept =
      context.set_periodic(1s, [&, tracked = Tracked(closures)](const gyre::Timer& timer) {
        const bool was_cancelled = timer.cancel() && !timer.cancel();
        journal.add(was_cancelled && closures == 1 ? "fine" : "wrong");
      });
  clock.advance(5s);
  CHECK(journal.lines() == Lines{"fine"});
  CHECK(closures == 0);
}

TEST_CASE_FIXTURE(OnManualClock, "a periodic timer goes on after its handler throws") {
  context.on_exception([&](const gyre::Error& error) { note(error.what()); });
  context.set_periodic(1s, [] { throw std::runtime_error("oops"); });
  clock.advance(2s);
  CHECK(journal.lines() == Lines{"oops@1000", "oops@2000"});
}

TEST_CASE_FIXTURE(OnManualClock, "a coroutine handler never overlaps itself, and outlives a cancel") {
  const gyre::Timer timer = context.set_periodic(10ms, [&, text = std::string(100, 'x')]() -> Future<> {
    note("begin");
    co_await context.sleep(25ms);
    note(text.substr(99));
  });
  clock.advance(50ms);
  CHECK(timer.cancel());
  clock.advance(1s);
  CHECK(journal.lines() == Lines{"begin@10", "x@35", "begin@40", "x@65"});
}

TEST_CASE_FIXTURE(OnManualClock, "extreme delays saturate, and none means the next turn") {
  context.run_on_context([&] {
    context.set_timer(std::chrono::hours::max(), [&] { note("never"); });
    context.set_timer(std::chrono::duration<double>(1e300), [&] { note("never"); });
    context.set_periodic(10ms, std::chrono::hours::max(), [&] { note("once"); });
    context.set_timer(std::chrono::years(10), [&] { journal.add("decade"); });
    context.set_timer(0s, [&] { note("zero"); });
    context.set_timer(std::chrono::hours::min(), [&] { note("negative"); });
    note("armed");
  });
  clock.advance(1s);
  CHECK(journal.lines() == Lines{"armed@0", "zero@0", "negative@0", "once@10"});
  clock.advance(std::chrono::hours::max());
  CHECK(journal.lines() == Lines{"armed@0", "zero@0", "negative@0", "once@10", "decade"});
}

TEST_CASE_FIXTURE(OnManualClock, "a period of zero or less is an error") {
  CHECK_THROWS_WITH_AS(context.set_periodic(0s, [] {}), doctest::Contains("period"), gyre::Error);
  CHECK_THROWS_AS(context.set_periodic(-1s, [] {}), gyre::Error);
}

TEST_CASE_FIXTURE(OnManualClock, "a handler may not advance the clock") {
  CHECK(failure_of(context.spawn([&] { clock.advance(1s); })).code() == Errc::wrong_thread);
}

TEST_CASE("far timers do not disturb a near one on the real clock") {
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context = deploy_context(runtime, each_context_kind());
  const gyre::Timer never = context.set_timer(std::chrono::hours::max(), [] {});
  const gyre::Timer decade = context.set_timer(std::chrono::years(10), [] {});
  for (int i = 0; i < 3; ++i) context.sleep(10ms).get();
  CHECK(never.cancel());
  CHECK(decade.cancel());
}

TEST_CASE("a timer armed late in a long handler is not early") {
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context = deploy_context(runtime, each_context_kind());
  const auto waited = context
                          .spawn([&]() -> Future<std::chrono::nanoseconds> {
                            std::this_thread::sleep_for(50ms);
                            const auto armed = std::chrono::steady_clock::now();
                            co_await context.sleep(20ms);
                            co_return std::chrono::steady_clock::now() - armed;
                          })
                          .get();
  CHECK(waited >= 20ms);
}

TEST_CASE("timers of a burst, which share readings of the clock, keep their order and are not early") {
  constexpr std::size_t count = 300;
  std::vector<std::size_t> fired;
  std::vector<std::size_t> expected;
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context = runtime.get_or_create_context();
  const auto set = [&](std::size_t index) {
    return context.set_timer(1s, [&fired, index, armed = std::chrono::steady_clock::now()] {
      CHECK(std::chrono::steady_clock::now() - armed >= 1s);
      fired.push_back(index);
    });
  };
  const auto burst = [&]() -> Future<> {
    for (std::size_t index = 0; index < count; ++index) {
      if (index % 100 == 50) std::this_thread::sleep_for(5ms);
      const gyre::Timer timer = set(index);
      if (index % 3 == 0) {
        CHECK(timer.cancel());
      } else {
        expected.push_back(index);
      }
    }
    co_await context.sleep(1s);
    CHECK(fired == expected);
  };
  // Nothing but the end of its turn reads the clock for the last of these.
  const gyre::Context other = runtime.get_or_create_context();
  gyre::Promise<> promise{other};
  Future<> last_fired = promise.future();
  Future<> done = context.spawn(burst);
  other.run_on_context([other, promise = std::move(promise)]() mutable {
    for (int i = 0; i < 20; ++i) other.set_timer(1s, [] {});
    other.set_timer(1s, [promise = std::move(promise)]() mutable { promise.complete(); });
  });
  done.get();
  last_fired.get();
}

TEST_CASE_FIXTURE(OnManualClock, "a thousand ticks do not drift, though each handler takes time") {
  std::vector<gyre::TimePoint> ticks;
  context.set_periodic(10ms, [&] {
    ticks.push_back(context.now());
    return context.sleep(3ms);
  });
  clock.advance(10s);
  REQUIRE(ticks.size() == 1000);
  CHECK(ticks.back() == gyre::TimePoint(10s));
}

TEST_CASE("ticks that were missed are skipped, not made up in a burst") {
  std::vector<gyre::TimePoint> ticks;
  Signal done;
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context = deploy_context(runtime, each_context_kind());
  const gyre::TimePoint start = context.now();
  context.set_periodic(10ms, [&](const gyre::Timer& timer) {
    ticks.push_back(context.now());
    if (ticks.size() == 1) std::this_thread::sleep_for(55ms);
    if (ticks.size() == 4 && timer.cancel()) done.set();
  });
  done.wait();
  CHECK(ticks.back() >= start + 90ms);  // at 10, then 70, 80 and 90
}

TEST_CASE("a cancel from another thread either wins or loses") {
  constexpr std::size_t rounds = 3000;
  std::vector<std::atomic<bool>> fired(rounds);
  std::vector<bool> cancelled(rounds);
  std::atomic<int> closures = 0;
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context = deploy_context(runtime, each_context_kind());
  for (std::size_t round = 0; round < rounds; ++round) {
    const gyre::Timer timer =
        context.set_timer(5us, [&, round, tracked = Tracked(closures)] { fired[round] = true; });
    const gyre::TimePoint when = context.now() + std::chrono::microseconds(round % 40);
    while (context.now() < when) {
    }
    cancelled[round] = timer.cancel();
  }
  REQUIRE(eventually([&] { return closures == 0; }));
  for (std::size_t round = 0; round < rounds; ++round) REQUIRE(fired[round] != cancelled[round]);
}

TEST_CASE("a storm of handled signals neither loses a timer nor makes it early") {
  struct sigaction action{};
  struct sigaction previous{};
  action.sa_handler = [](int) {};
  ::sigaction(SIGUSR1, &action, &previous);
  {
    gyre::Runtime runtime{{.loops = 1}};
    const gyre::Context context = runtime.get_or_create_context();
    const pthread_t loop = context.spawn([] { return ::pthread_self(); }).get();
    const gyre::TimePoint start = context.now();
    Future<gyre::TimePoint> woke = context.sleep(50ms).then([&] { return context.now(); });
    for (; !woke.is_ready(); std::this_thread::sleep_for(1ms)) ::pthread_kill(loop, SIGUSR1);
    CHECK(woke.get() >= start + 50ms);
  }
  ::sigaction(SIGUSR1, &previous, nullptr);
}
