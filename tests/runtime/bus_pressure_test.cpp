// Back-pressure, and the end of a consumer with messages waiting.

#include <tests/support/support.hpp>

using namespace std::chrono_literals;
using namespace support;
using gyre::Address;
using gyre::Errc;
using gyre::Future;
using gyre::Message;

namespace {

const Address<int> numbers{"numbers"};

struct WithSlowConsumer {
  gyre::ManualClock clock;
  CapturedLog log;
  Journal journal;
  // A million messages take long on a busy machine.
  gyre::Runtime runtime{
      {.loops = 2, .clock = clock, .checker = {.enabled = false}, .grace = 1s, .deadline = 3 * patience}};
  gyre::Context context = deploy_context(runtime, each_context_kind());
  const gyre::Bus& bus = runtime.bus();

  /// It takes a second for each message.
  gyre::Consumer consume(gyre::ConsumerOptions options = {}) {
    return context.bus().consumer(
        numbers,
        [this](const Message<int>& message) -> Future<> {
          journal.add(std::to_string(message.body()));
          co_await context.sleep(1s);
          message.reply();
        },
        std::move(options));
  }
};

}  // namespace

TEST_CASE_FIXTURE(WithSlowConsumer,
                  "a send is ready below the mark, waits above it, and fails at the limit") {
  const gyre::Consumer consumer = consume({.mark = 2, .limit = 4});
  consumer.pause();
  CHECK((bus.send(numbers, 0).is_ready() && bus.send(numbers, 1).is_ready()));
  Future<> third = bus.send(numbers, 2);
  Future<> fourth = bus.send(numbers, 3);
  CHECK((!third.is_ready() && !fourth.is_ready()));
  CHECK_THROWS_WITH(bus.send(numbers, 4).get(), "send to \"numbers\": the consumer has 4 messages waiting");
  CHECK(failure_of(bus.request(numbers, 4)).code() == Errc::overloaded);

  consumer.resume();
  clock.advance(0s);
  CHECK((third.is_ready() && !fourth.is_ready()));
  clock.advance(1s);
  CHECK(fourth.result().get());
  clock.advance(1min);
  CHECK(journal.lines() == Lines{"0", "1", "2", "3"});
}

TEST_CASE_FIXTURE(WithSlowConsumer,
                  "a wait for room can time out, be cancelled or be dropped, and its message stays") {
  const gyre::Consumer consumer = consume({.mark = 1});
  consumer.pause();
  bus.send(numbers, 0);
  bus.send(numbers, 1);
  Future<> cancelled = bus.send(numbers, 2);
  cancelled.cancel();
  Future<> timed_out = context.spawn([&] { return bus.publish(numbers, 3); });
  clock.advance(30s);
  CHECK(failure_of(std::move(cancelled)).code() == Errc::cancelled);
  CHECK(failure_of(std::move(timed_out)).code() == Errc::timeout);
  consumer.resume();
  clock.advance(1min);
  CHECK(journal.lines() == Lines{"0", "1", "2", "3"});
  CHECK(log.lines().empty());
}

TEST_CASE("a sender that awaits is never far ahead of its consumer") {
  constexpr int messages = 50'000;
  std::atomic<int> received = 0;
  gyre::Runtime runtime{{.loops = 2}};
  const gyre::Context consumer = deploy_context(runtime, each_context_kind());
  const std::size_t mark = consumer.is_worker() ? 8 : 1;
  consumer.bus().consumer(numbers, [&](const Message<int>&) { ++received; },
                          {.mark = mark, .limit = mark + 1});
  const auto send_all = [&]() -> Future<> {
    for (int n = 0; n < messages; ++n) co_await runtime.bus().send(numbers, n);
  };
  CHECK(runtime.get_or_create_context().spawn(send_all).result().get());
  CHECK(eventually([&] { return received == messages; }));
}

TEST_CASE_FIXTURE(WithSlowConsumer,
                  "a publish reaches those with room, and the others are told what they missed") {
  std::atomic<int> by_the_other = 0;
  bus.consumer(numbers, [&](const Message<int>&) { ++by_the_other; });
  const gyre::Consumer full = consume(
      {.limit = 2, .on_missed = [&](std::size_t count) { journal.add("missed " + std::to_string(count)); }});
  full.pause();
  for (int n = 0; n < 2; ++n) bus.publish(numbers, n);
  for (int n = 2; n < 5; ++n) CHECK(failure_of(bus.publish(numbers, n)).code() == Errc::overloaded);
  full.resume();
  clock.advance(1s);  // only the news of the gap is left
  bus.publish(numbers, 5);
  CHECK(failure_of(bus.publish(numbers, 6)).code() == Errc::overloaded);
  clock.advance(1min);
  CHECK(journal.lines() == Lines{"0", "1", "missed 3", "5", "missed 1"});
  CHECK(by_the_other == 7);
}

TEST_CASE_FIXTURE(WithSlowConsumer, "a limit below the mark still lets a sender wait") {
  consume({.limit = 1});
  Future<> sent = context.spawn([&]() -> Future<> {
    for (int n = 0; n < 5; ++n) co_await bus.send(numbers, n);
  });
  clock.advance(1min);
  CHECK(sent.result().get());
  CHECK(journal.lines().size() == 5);
}

TEST_CASE("a handler that outlasts the grace is waited for only once") {
  Journal journal;
  gyre::Runtime runtime{{.loops = 1, .grace = 2s, .deadline = 3900ms}};
  const gyre::Context context = deploy_context(runtime, ContextKind::loop);
  context.bus().consumer(numbers, [&](const Message<int>&) {
    journal.add("busy");
    return context.sleep(1h);
  });
  runtime.bus().send(numbers, 1);
  REQUIRE(journal.wait_for("busy"));
  CHECK(runtime.undeploy(context.deployment_id()).result().get());
}

TEST_CASE_FIXTURE(WithSlowConsumer, "a paused consumer with a million messages is undeployed") {
  constexpr int limit = support::fewer_if_sanitized(1'048'576);
  consume({.limit = limit}).pause();
  Future<> request = bus.request(numbers, 0);
  for (int n = 2; n < limit; ++n) bus.send(numbers, n);
  Future<> waits_for_room = bus.send(numbers, 0);
  CHECK(!waits_for_room.is_ready());
  CHECK(failure_of(bus.send(numbers, 0)).code() == Errc::overloaded);

  runtime.undeploy(context.deployment_id()).get();
  CHECK_THROWS_WITH(request.get(), "request to \"numbers\": the consumer has gone");
  CHECK(failure_of(std::move(waits_for_room)).code() == Errc::closed);
  CHECK(failure_of(bus.send(numbers, 0)).code() == Errc::no_handlers);
  CHECK(log.lines().size() == 1);
  CHECK(log.count(fmt::format("{} messages to \"numbers\" were not delivered", limit - 1)) == 1);
}

TEST_CASE_FIXTURE(WithSlowConsumer, "an undeploy fails the requests that a slow consumer will not get to") {
  bus.on_dead_letter([&](const gyre::DeadLetter& letter) {
    const bool is_sound =
        letter.info().address == "numbers" && letter.body<double>() == nullptr && context.is_current();
    journal.add("dead " + std::to_string(*letter.body<int>()) + (is_sound ? "" : " wrong"));
  });
  consume();
  Future<> in_hand = bus.request(numbers, 0);
  bus.send(numbers, 1);
  Future<> waiting = bus.request(numbers, 2);
  clock.advance(0s);
  Future<> undeployed = runtime.undeploy(context.deployment_id());
  CHECK(failure_of(std::move(waiting)).code() == Errc::closed);
  undeployed.get();
  CHECK(failure_of(std::move(in_hand)).code() == Errc::closed);
  CHECK(journal.lines() == Lines{"0", "dead 1"});
  CHECK(log.lines().empty());
}

TEST_CASE("an undeploy drains a consumer before stop()") {
  Journal journal;
  gyre::Runtime runtime{{.loops = 1}};
  const auto start = [&](gyre::Verticle& self) -> Future<> {
    self.context().bus().consumer(numbers, [&](const Message<int>& message) -> Future<> {
      co_await self.context().sleep(1ms);
      journal.add(std::to_string(message.body()));
    });
    return {};
  };
  const auto stop = [&](gyre::Verticle& self) -> Future<> {
    journal.add((co_await self.context().bus().send(numbers, 9).result()).error().what());
  };
  const std::string id =
      runtime.deploy<Scripted>({.worker = each_context_kind() == ContextKind::worker}, start, stop).get();
  for (int n = 0; n < 3; ++n) runtime.bus().send(numbers, n);
  runtime.undeploy(id).get();
  CHECK(journal.lines() == Lines{"0", "1", "2", "send to \"numbers\": there is no consumer"});
}

TEST_CASE("an undeploy does not wait behind a flood for a consumer that blocks") {
  constexpr int messages = 200'000;  // half an hour's work
  std::atomic<int> accounted_for = 0;
  gyre::Runtime runtime{{.loops = 1, .grace = 50ms}};
  runtime.bus().on_dead_letter([&](const gyre::DeadLetter&) { ++accounted_for; });
  const gyre::Context worker = deploy_context(runtime, ContextKind::worker);
  worker.bus().consumer(numbers, [&](const Message<int>&) {
    std::this_thread::sleep_for(10ms);
    ++accounted_for;
  });
  for (int n = 0; n < messages; ++n) runtime.bus().send(numbers, n);
  Future<> request = runtime.bus().request(numbers, 0, {.timeout = 1h});
  runtime.undeploy(worker.deployment_id()).get();
  CHECK(failure_of(std::move(request)).code() == Errc::closed);
  CHECK(accounted_for == messages);
}
