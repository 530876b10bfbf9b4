#include <tests/runtime/private_order.hpp>
#include <tests/support/support.hpp>

#include <array>

using namespace std::chrono_literals;
using namespace support;
using gyre::Address;
using gyre::Errc;
using gyre::Future;
using gyre::Message;

namespace {

struct Order {
  long quantity;
};

const Address<int> numbers{"numbers"};
const Address<int, int> squares{"squares"};

struct WithConsumerContext {
  gyre::ManualClock clock;
  Journal journal;
  Journal failures;
  gyre::Runtime runtime{{.loops = 2, .clock = clock}};
  gyre::Context context = deploy_context(runtime, each_context_kind());
  const gyre::Bus& bus = runtime.bus();

  WithConsumerContext() {
    runtime.on_exception([this](const gyre::Error& error) { failures.add(error.what()); });
  }

  gyre::Consumer note_numbers(const std::string& prefix = "") {
    return context.bus().consumer(numbers, [this, prefix](const Message<int>& message) {
      journal.add(prefix + std::to_string(message.body()) + (context.is_current() ? "" : " elsewhere"));
    });
  }

  void settle() const { clock.advance(0s); }
};

}  // namespace

TEST_CASE_FIXTURE(WithConsumerContext, "send goes round the consumers, and skips those that have left") {
  note_numbers("a");
  const gyre::Consumer leaver = note_numbers("b");
  note_numbers("c");
  for (int n = 0; n < 6; ++n) bus.send(numbers, n).get();
  settle();
  CHECK(journal.lines() == Lines{"a0", "b1", "c2", "a3", "b4", "c5"});
  CHECK(leaver.unregister());
  CHECK(!leaver.unregister());
  for (int n = 0; n < 10; ++n) bus.send(numbers, n).get();
  settle();
  CHECK((journal.count("a") == 7 && journal.count("b") == 2 && journal.count("c") == 7));
}

TEST_CASE_FIXTURE(WithConsumerContext, "delivery is never inline, even to the sender's own context") {
  note_numbers();
  context.run_on_context([&] {
    context.bus().send(numbers, 1);
    context.bus().publish(numbers, 2);
    journal.add("sent");
  });
  settle();
  CHECK(journal.lines() == Lines{"sent", "1", "2"});
}

TEST_CASE_FIXTURE(WithConsumerContext,
                  "one sender's order holds across kinds of message, with and without headers") {
  note_numbers();
  Lines expected;
  for (int n = 0; n < 3000; ++n) {
    expected.push_back(std::to_string(n));
    const gyre::SendOptions options{.headers = n % 5 == 0 ? gyre::Headers{{"k", "v"}} : gyre::Headers()};
    if (n % 3 == 0) bus.send(numbers, n, options);
    if (n % 3 == 1) bus.publish(numbers, n, options);
    if (n % 3 == 2) bus.request(numbers, n, options).on_complete([](const gyre::Result<>&) {});
  }
  settle();
  CHECK(journal.lines() == expected);
}

TEST_CASE_FIXTURE(WithConsumerContext, "bodies and replies are moved, whatever their size") {
  using Box = std::unique_ptr<int>;
  const Address<Box, Box> boxes{"boxes"};
  context.bus().consumer(boxes, [](const Message<Box, Box>& message) { message.reply(message.take_body()); });
  Box box = std::make_unique<int>(7);
  const int* original = box.get();
  CHECK(bus.request(boxes, std::move(box)).get().get() == original);

  using Large = std::array<char, 5000>;
  const Address<Large, Large> large{"large"};
  context.bus().consumer(large, [](const Message<Large, Large>& message) { message.reply(message.body()); });
  Large sent{};
  sent.back() = 'z';
  CHECK(bus.request(large, sent).get().back() == 'z');

  bus.publish(boxes, std::make_unique<int>());
  settle();
  CHECK(failures.count("is shared; copy its body() instead") == 1);
}

TEST_CASE_FIXTURE(WithConsumerContext, "publish shares one copy, and succeeds with nobody there") {
  const Address<Tracked> tracked{"tracked"};
  std::atomic<int> bodies = 0;
  CHECK(bus.publish(tracked, Tracked(bodies)).result().get());
  std::vector<Message<Tracked>> kept;
  for (int i = 0; i < 5; ++i)
    context.bus().consumer(tracked, [&](Message<Tracked> message) { kept.push_back(message); });
  bus.publish(tracked, Tracked(bodies));
  settle();
  REQUIRE(kept.size() == 5);
  CHECK(bodies == 1);
  CHECK((kept[0].kind() == gyre::MessageKind::publish && !kept[0].reply()));
  kept.clear();
  CHECK(bodies == 0);
}

TEST_CASE_FIXTURE(WithConsumerContext, "a message carries its headers and address") {
  const Address<int, std::string> echo{std::string("made at ") + "run time"};
  context.bus().consumer(echo, [](const Message<int, std::string>& message) {
    message.reply(std::string(message.address()) + ":" +
                  std::string(message.headers().get("trace").value_or("none")));
  });
  CHECK(bus.request(echo, 1, {.headers = {{"trace", "1"}, {"trace", "2"}}}).get() == "made at run time:2");
  CHECK(bus.request(echo, 1).get() == "made at run time:none");
  CHECK_THROWS_WITH(Address<int>(""), "an address needs a name");
}

TEST_CASE_FIXTURE(WithConsumerContext, "one name with two types is an error") {
  const gyre::Consumer first = note_numbers();
  const Address<double> other_body{"numbers"};
  const Address<int, int> other_reply{"numbers"};
  CHECK(
      std::string(failure_of(bus.send(other_body, 1)).what()) ==
      "send to \"numbers\": the name is in use as gyre::Address<int, void>, not gyre::Address<double, void>");
  CHECK(failure_of(bus.publish(other_body, 1)).code() == Errc::invalid_argument);
  CHECK_THROWS_WITH(bus.send(Address<std::string>("numbers"), "1").get(),
                    doctest::Contains("not gyre::Address<std::string, void>"));
  CHECK(failure_of(bus.request(other_reply, 1)).code() == Errc::invalid_argument);
  CHECK_THROWS_WITH(bus.consumer(other_body, [](const auto&) {}), doctest::Contains("is in use as"));
  first.unregister();
  CHECK_NOTHROW(bus.consumer(other_body, [](const auto&) {}));
}

TEST_CASE_FIXTURE(WithConsumerContext, "each failure of a request is distinct, and needs no time to pass") {
  CHECK(std::string(failure_of(bus.request(squares, 1)).what()) ==
        "request to \"squares\": there is no consumer");
  CHECK(failure_of(bus.send(squares, 1)).code() == Errc::no_handlers);
  context.bus().consumer(squares, [](const Message<int, int>& message) {
    if (message.body() == 1) message.fail(422, "too small");
    if (message.body() == 2) throw gyre::Error(Errc::timeout, "its own trouble");
  });
  const gyre::Error refusal = failure_of(bus.request(squares, 1));
  CHECK((refusal.code() == Errc::refused && refusal.reason() == 422));
  CHECK(std::string(refusal.what()) == "request to \"squares\": too small");
  const gyre::Error thrown = failure_of(bus.request(squares, 2));
  CHECK((thrown.code() == Errc::exception && contains(thrown.what(), "its own trouble")));
  CHECK(failure_of(bus.request(squares, 3)).code() == Errc::abandoned);
  CHECK(failures.lines() == Lines{"its own trouble"});
}

TEST_CASE_FIXTURE(WithConsumerContext,
                  "a request times out after 30 s, and a late or second reply is harmless") {
  std::vector<Message<int, int>> kept;
  context.bus().consumer(squares, [&](Message<int, int> message) { kept.push_back(message); });
  Future<int> late = bus.request(squares, 1);
  Future<int> answered = bus.request(squares, 2, {.timeout = 1h});
  Future<int> outlives_the_runtime = bus.request(squares, 3, {.timeout = 1h});
  clock.advance(30s - 1ns);
  CHECK(!late.is_ready());
  clock.advance(1ns);
  CHECK_THROWS_WITH(late.get(), "request to \"squares\": no reply within 30 s");
  kept[0].reply(1);
  CHECK((kept[1].reply(4) && !kept[1].reply(5) && !kept[1].fail(1, "no")));
  CHECK(answered.get() == 4);
  runtime.close().get();
  kept[2].reply(9);
  CHECK(failure_of(std::move(outlives_the_runtime)).code() == Errc::cancelled);
}

TEST_CASE_FIXTURE(WithConsumerContext, "a reply resumes the requester on its own context") {
  bus.consumer(squares,
               [](const Message<int, int>& message) { message.reply(message.body() * message.body()); });
  CHECK(context
            .spawn([&]() -> Future<bool> {
              co_return co_await bus.request(squares, 3) == 9 && context.is_current();
            })
            .get());
  CHECK(context.execute_blocking([&] { return bus.request(squares, 4).get(); }).get() == 16);
}

TEST_CASE_FIXTURE(WithConsumerContext,
                  "a coroutine consumer takes one message at a time, unless it is given more") {
  const auto handler = [&, text = std::string(100, 'x')](const Message<int, int>& message) -> Future<> {
    journal.add("begin" + std::to_string(message.body()));
    co_await context.sleep(1s);
    if (message.body() == 2) throw std::runtime_error(text);
    message.reply(message.body());
  };
  const gyre::Consumer single = context.bus().consumer(squares, handler);
  Future<int> first = bus.request(squares, 0);
  auto replies = gyre::all(std::move(first), bus.request(squares, 1));
  Future<int> thrown = bus.request(squares, 2);
  clock.advance(1500ms);
  CHECK(journal.lines() == Lines{"begin0", "begin1"});
  clock.advance(1500ms);
  CHECK((replies.get() == std::tuple(0, 1)));
  CHECK(failure_of(std::move(thrown)).code() == Errc::exception);

  single.unregister();
  context.bus().consumer(squares, handler, {.concurrency = 3});
  for (int n = 10; n < 15; ++n) bus.send(squares, n);
  settle();
  CHECK(journal.count("begin") == 3 + 3);
  clock.advance(2s);
  CHECK(journal.count("begin") == 3 + 5);
}

TEST_CASE_FIXTURE(WithConsumerContext, "a paused consumer keeps its messages in order") {
  const gyre::Consumer consumer = note_numbers();
  consumer.pause();
  for (int n = 0; n < 3; ++n) bus.send(numbers, n);
  settle();
  CHECK(journal.lines().empty());
  consumer.resume();
  bus.send(numbers, 3);
  settle();
  CHECK(journal.lines() == Lines{"0", "1", "2", "3"});
}

TEST_CASE_FIXTURE(WithConsumerContext,
                  "a handler that unregisters itself is not called again, and lives until it returns") {
  std::atomic<int> closures = 0;
  gyre::Consumer once;
  bus.on_dead_letter(
      [&](const gyre::DeadLetter& letter) { journal.add("dead " + std::to_string(*letter.body<int>())); });
  context.run_on_context([&] {
    once = context.bus().consumer(numbers, [&, tracked = Tracked(closures)](const Message<int>& message) {
      once.unregister();
      journal.add(std::to_string(message.body()) + " with " + std::to_string(closures));
    });
    bus.send(numbers, 1);
    bus.send(numbers, 2);
  });
  settle();
  CHECK(journal.lines() == Lines{"1 with 1", "dead 2"});
  CHECK(closures == 0);
}

TEST_CASE_FIXTURE(WithConsumerContext, "interceptors see each step, and may add headers or refuse") {
  const auto outcome = [](const gyre::Result<>& result) { return std::string(result ? " ok" : " failed"); };
  const auto trace = [](const gyre::MessageInfo& info) { return std::string(*info.headers.get("trace")); };
  bus.add_interceptor({.on_send = [](const gyre::MessageInfo& info, gyre::Headers& headers) {
    if (info.headers.get("forbidden")) throw std::runtime_error("refused");
    headers.set("trace", std::string(info.address));
  }});
  bus.add_interceptor({
      .on_send = [&](const gyre::MessageInfo& info, gyre::Headers&) { journal.add("send " + trace(info)); },
      .on_deliver = [&](const gyre::MessageInfo& info) { journal.add("deliver " + trace(info)); },
      .on_handled = [&](const gyre::MessageInfo&,
                        const gyre::Result<>& result) { journal.add("handled" + outcome(result)); },
      .on_reply =
          [&](const gyre::MessageInfo& info, const gyre::Result<>& result) {
            journal.add("reply " + trace(info) + outcome(result));
          },
  });
  context.bus().consumer(squares, [](const Message<int, int>& message) { message.fail(1, "no"); });
  CHECK_THROWS_WITH(bus.send(squares, 1, {.headers = {{"forbidden", ""}}}).get(), "refused");
  CHECK(failure_of(context.spawn([&] { return bus.request(squares, 1); })).code() == Errc::refused);
  CHECK(journal.lines() == Lines{"send squares", "deliver squares", "handled ok", "reply squares failed"});
}

TEST_CASE("the runtime's bus gives a plain thread's consumer a context that lasts as long as it does") {
  std::atomic<int> data = 0;
  gyre::Runtime runtime{{.loops = 2}};
  gyre::Consumer consumer = runtime.bus().consumer(numbers, [&](const Message<int>& message) {
    gyre::Context::current()->put("data", Tracked(data));
    message.reply();
  });
  runtime.bus().request(numbers, 1).get();
  CHECK(data == 1);
  CHECK(runtime.get_or_create_context().loop_index() == 1);  // only the consumer took a turn
  std::exchange(consumer, {}).unregister();
  CHECK(eventually([&] { return data == 0; }));
}

TEST_CASE("handles of the bus outlive the runtime") {
  auto runtime = std::make_unique<gyre::Runtime>(gyre::RuntimeOptions{.loops = 1});
  const gyre::Bus bus = runtime->bus();
  const gyre::Consumer consumer = bus.consumer(numbers, [bus](const Message<int>&) {});
  bus.add_interceptor({.on_deliver = [bus](const gyre::MessageInfo&) {}});
  runtime.reset();
  CHECK(failure_of(bus.send(numbers, 1)).code() == Errc::closed);
  CHECK(failure_of(bus.publish(numbers, 1)).code() == Errc::closed);
  CHECK(failure_of(bus.request(numbers, 1)).code() == Errc::closed);
  consumer.pause();
  consumer.resume();
  CHECK(!consumer.unregister());
  CHECK(!bus.consumer(numbers, [bus](const Message<int>&) {}).unregister());
}

TEST_CASE("many names come and go, and each keeps its own consumer") {
  constexpr int names = 5000;
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Bus bus = runtime.get_or_create_context().bus();
  const auto address = [](int n) { return Address<int, int>("name " + std::to_string(n)); };
  std::vector<gyre::Consumer> consumers;
  consumers.reserve(names);
  for (int n = 0; n < names; ++n)
    consumers.push_back(bus.consumer(address(n), [n](const auto& message) { message.reply(n); }));
  for (int n = 0; n < names; ++n) {
    if (n % 100 != 0) consumers[static_cast<std::size_t>(n)].unregister();
  }
  for (int n = 0; n < names; ++n)
    REQUIRE(bus.request(address(n), 0).result().get().value_or(-1) == (n % 100 == 0 ? n : -1));
}

TEST_CASE_FIXTURE(WithConsumerContext, "two files' private types of one name are two types") {
  use_another_private_order(runtime, context);
  CHECK(failure_of(bus.send(Address<Order>("orders"), {})).code() == Errc::invalid_argument);
  CHECK_THROWS_AS(static_cast<void>(context.get<Order>("order")), gyre::Error);
  CHECK_THROWS_AS(static_cast<void>(runtime.shared_data().map<Order>("orders")), gyre::Error);
}

TEST_CASE_FIXTURE(WithConsumerContext, "a container of move-only values can be taken") {
  using Boxes = std::vector<std::unique_ptr<int>>;
  const Address<Boxes, std::size_t> sizes{"sizes"};
  context.bus().consumer(sizes, [](const auto& message) { message.reply(message.take_body().size()); });
  CHECK(bus.request(sizes, Boxes(3)).get() == 3);
}

TEST_CASE_FIXTURE(WithConsumerContext,
                  "a failure that is returned, or dropped by a plain thread, reaches the handler") {
  const auto refuse = [](const auto&...) {
    return gyre::Result<>(gyre::Error(Errc::overloaded, "returned"));
  };
  bus.send(numbers, 1);
  runtime.deploy("nobody");
  context.bus().consumer(numbers, refuse);
  bus.send(numbers, 1);
  context.run_on_context(refuse);
  context.set_timer(0s, refuse);
  settle();
  CHECK(failures.count("there is no consumer") == 1);
  CHECK(failures.count("nobody") == 1);
  CHECK(failures.count("returned") == 3);
}

TEST_CASE("a job can wait for a reply or a lock on the only thread of its worker verticle's pool") {
  gyre::Runtime runtime{{.loops = 1, .workers = 1}};
  runtime.bus().consumer(squares, [](const Message<int, int>& message) { message.reply(4); });
  const gyre::Context worker = deploy_context(runtime, ContextKind::worker);
  const auto job = [&] {
    const gyre::LockGuard guard = runtime.shared_data().lock("lock").get();
    return worker.bus().request(squares, 2).get();
  };
  CHECK(worker.execute_blocking(job).get() == 4);
}

TEST_CASE("a request from another runtime outlives the one that it went to") {
  gyre::ManualClock clock;
  const gyre::Runtime requester{{.loops = 1, .clock = clock}};
  std::optional<Message<int, int>> kept;
  Future<int> reply = 0;
  {
    const gyre::Runtime asked{{.loops = 1}};
    asked.bus().add_interceptor({});
    asked.bus().consumer(squares, [&](Message<int, int> message) { kept = message; });
    reply = requester.get_or_create_context().spawn([&] { return asked.bus().request(squares, 1); });
    clock.advance(0s);
  }
  clock.advance(30s);
  CHECK(!reply.result().get());
}
