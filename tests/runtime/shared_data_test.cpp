#include <tests/support/support.hpp>

using namespace std::chrono_literals;
using namespace support;
using gyre::Errc;
using gyre::Future;
using gyre::LockGuard;

namespace {

struct WithSharedData {
  gyre::ManualClock clock;
  Journal journal;
  gyre::Runtime runtime{{.loops = 2, .clock = clock}};
  gyre::SharedData shared = runtime.shared_data();

  /// Joins the line now, and holds the lock for a second.
  Future<> take_turn(const gyre::Context& context, const std::string& name, gyre::Duration timeout = 10s) {
    Future<> done = context.spawn([this, context, name, timeout]() -> Future<> {
      const LockGuard guard = co_await shared.lock("lock", timeout);
      journal.add(name + (context.is_current() ? "" : " elsewhere"));
      co_await context.sleep(1s);
    });
    clock.advance(0s);
    return done;
  }
};

}  // namespace

TEST_CASE_FIXTURE(WithSharedData, "a map is found by its name, and keeps one type") {
  const auto map = shared.map<std::string>("map");
  map.put("b", "1");
  CHECK(map.put_if_absent("a", "2"));
  CHECK(!map.put_if_absent("a", "3"));
  CHECK(shared.map<std::string>("map").get("a") == "2");
  CHECK(!shared.map<std::string>("other").get("a"));
  CHECK(map.keys() == Lines{"a", "b"});
  CHECK(map.remove("b") == "1");
  CHECK(!map.remove("b"));
  CHECK(map.size() == 1);
  map.clear();
  CHECK(map.size() == 0);
  static_cast<void>(shared.map<int>("numbers"));
  CHECK_THROWS_WITH(static_cast<void>(shared.map<double>("numbers")),
                    "shared map \"numbers\" holds int, not double");
}

TEST_CASE_FIXTURE(WithSharedData, "no update is lost between threads") {
  int guarded = 0;
  std::vector<Future<>> all;
  all.reserve(4);
  for (int i = 0; i < 4; ++i) {
    all.push_back(runtime.execute_blocking([&] {
      for (int n = 0; n < 1000; ++n) {
        shared.counter("counter").add(2);
        shared.map<int>("map").update("key", [](std::optional<int> old) { return old.value_or(0) + 1; });
        const LockGuard guard = shared.lock("lock").get();
        ++guarded;
      }
    }));
  }
  gyre::all(std::move(all)).get();
  CHECK(guarded == 4000);
  CHECK(shared.map<int>("map").get("key") == 4000);
  CHECK(!shared.counter("counter").compare_and_set(0, 1));
  CHECK(shared.counter("counter").compare_and_set(8000, 1));
  CHECK(shared.counter("counter").get() == 1);
}

TEST_CASE_FIXTURE(WithSharedData, "a lock goes first come first served, and past those who gave up") {
  const gyre::Context one = deploy_context(runtime, each_context_kind());
  const gyre::Context two = runtime.get_or_create_context();
  take_turn(one, "first");
  Future<> impatient = take_turn(two, "impatient", 500ms);
  take_turn(two, "second");
  Future<> cancelled = take_turn(one, "cancelled");
  take_turn(one, "third");
  cancelled.cancel();
  CHECK(shared.lock("another").result().get());
  clock.advance(1999ms);
  CHECK(journal.lines() == Lines{"first", "second"});
  clock.advance(1ms);
  CHECK(journal.lines() == Lines{"first", "second", "third"});
  CHECK_THROWS_WITH(impatient.get(), "lock \"lock\": still held after 500 ms");
}

TEST_CASE_FIXTURE(WithSharedData, "a lock whose future is dropped passes on") {
  LockGuard guard = shared.lock("lock").get();
  static_cast<void>(shared.lock("lock"));
  Future<LockGuard> next = shared.lock("lock");
  guard.release();
  CHECK(next.result().get());
}

TEST_CASE_FIXTURE(WithSharedData, "an undeploy releases a lock, but only after the jobs under it") {
  Signal may_return;
  const gyre::Context holder = deploy_context(runtime, each_context_kind());
  LockGuard escaped = holder.spawn([&] { return shared.lock("lock"); }).get();
  holder.execute_blocking([&](const gyre::StopFlag& flag) {
    journal.add("running");
    eventually([&] { return flag.stop_requested(); });
    journal.add("asked");
    may_return.wait();
  });
  REQUIRE(journal.wait_for("running"));
  Future<LockGuard> next = shared.lock("lock");
  Future<> undeployed = runtime.undeploy(holder.deployment_id());
  REQUIRE(journal.wait_for("asked"));
  clock.advance(0s);
  CHECK(!next.is_ready());
  may_return.set();
  const LockGuard held = next.get();

  escaped.release();  // it has no lock to release any more
  Future<LockGuard> third = shared.lock("lock", 1s);
  clock.advance(1s);
  CHECK(failure_of(std::move(third)).code() == Errc::timeout);
}

TEST_CASE("handles of shared data outlive the runtime") {
  auto runtime = std::make_unique<gyre::Runtime>(gyre::RuntimeOptions{.loops = 1});
  const gyre::SharedData shared = runtime->shared_data();
  const gyre::SharedCounter counter = shared.counter("counter");
  shared.map<gyre::Context>("contexts").put("cycle", runtime->get_or_create_context());
  const LockGuard guard = shared.lock("lock").get();
  Future<LockGuard> waiting = shared.lock("lock");
  runtime.reset();
  CHECK(counter.add() == 1);
  CHECK(!waiting.result().get());
  CHECK(failure_of(shared.lock("lock")).code() == Errc::closed);
}
