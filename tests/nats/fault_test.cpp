// Each fault gives an error or a counted, logged loss.

#include <tests/nats/servers.hpp>

#include <csignal>

using namespace support;
using namespace std::chrono_literals;
using gyre::Address;
using gyre::Errc;
using gyre::Message;
using gyre::nats::Status;

namespace {

const TextAddress echo{"echo"};

/// Its decoding waits for a signal, which stands for being slow.
struct Slow {
  std::string bytes;
};
Signal may_decode;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

bool comes_to_answer(const Node& client) {
  return eventually([&] { return bool(client.bus.request(echo, "", {.timeout = 1s}).result().get()); });
}

/// Whether it has begun to leave its cluster.
bool has_left(const Node& node) try {
  node.cluster.share(echo);
  return false;
} catch (const gyre::Error&) {
  return true;
}

}  // namespace

template <>
struct gyre::nats::Codec<Slow> {
  static std::string_view encode(const Slow& slow) { return slow.bytes; }
  static Slow decode(std::string_view bytes) {
    may_decode.wait();
    return {std::string(bytes)};
  }
};

TEST_CASE("a server restarts") {
  CapturedLog log;
  NatsServer nats;
  const TextAddress held{"held"};
  const TextAddress late{"late"};
  Journal journal;
  std::optional<Text> unanswered;
  Node server(nats, echo, held, late);
  Node client(nats, echo, held);
  server.consume(echo, echo_back);
  server.consume(held, [&](const Text& message) {
    unanswered = message;
    journal.add("held");
  });
  gyre::Future<std::string> cut_off = client.bus.request(held, "");
  REQUIRE(journal.wait_for("held"));

  nats.kill();
  const gyre::Error broken = failure_of(std::move(cut_off));
  CHECK(broken.code() == Errc::closed);
  CHECK(std::string(broken.what()) ==
        "request to \"held\": the connection to NATS broke before the reply came");
  REQUIRE(server.comes_to(&Status::is_connected, false));
  CHECK(log.wait_for("lost its connection to NATS", 2));

  const gyre::Consumer newcomer =
      server.bus.consumer(late, [&](const Text& message) { journal.add(message.body()); });
  gyre::Future<> registered = newcomer.registered();
  server.bus.send(late, "first").get();
  CHECK(failure_of(server.bus.request(late, "stale", {.timeout = 10ms})).code() == Errc::timeout);
  server.bus.send(late, "second").get();
  CHECK(!registered.is_ready());

  nats.start();
  registered.get();
  REQUIRE(journal.wait_for("second"));
  CHECK(journal.lines() == Lines{"held", "first", "second"});
  CHECK(comes_to_answer(client));
  CHECK(client.cluster.status().disconnects == 1);
  CHECK(log.wait_for("is connected again, to " + nats.place(), 2));
}

TEST_CASE("an outage fills the queue, and what is left at the close is counted") {
  CapturedLog log;
  NatsServer nats;
  gyre::nats::Options options = options_for(nats.url());
  options.mark = 1000;
  options.limit = 10'000;
  Node node(options, echo);
  nats.kill();
  REQUIRE(node.comes_to(&Status::is_connected, false));

  const std::string body(2000, 'x');
  node.bus.publish(echo, body).get();
  const gyre::Error no_room = failure_of(node.bus.publish(echo, body, {.timeout = 10ms}));
  CHECK(no_room.code() == Errc::timeout);
  CHECK(contains(no_room.what(), "it is queued for NATS, but there was no room within 10 ms"));
  for (int more = 0; more < 3; ++more) node.bus.send(echo, body);
  const gyre::Error refused = failure_of(node.bus.request(echo, body));
  CHECK(refused.code() == Errc::overloaded);
  CHECK(contains(refused.what(), "there is no connection"));

  gyre::Future<> registered = node.bus.consumer(echo, echo_back).registered();
  node.runtime.close().get();
  CHECK(!registered.result().get());
  CHECK(node.cluster.status().unsent == 5);
  CHECK(log.count("the runtime has closed, with no connection to NATS") >= 1);
}

TEST_CASE("a server that freezes holds up no loop, and is given up") {
  const CapturedLog log;
  const NatsServer nats;
  gyre::nats::Options options = options_for(nats.url());
  options.server_timeout = 1s;
  Node node(options, echo);
  node.consume(echo, echo_back);
  nats.send(SIGSTOP);

  const gyre::Context context = node.runtime.get_or_create_context();
  const auto flood = [&] {
    for (int more = 0; more < 60; ++more) node.bus.publish(echo, std::string(500'000, 'x'));
    return node.bus.request(echo, "", {.timeout = 10ms});
  };
  CHECK(!context.spawn(flood).result().get());
  CHECK(node.comes_to(&Status::is_connected, false));
  nats.send(SIGCONT);
  CHECK(comes_to_answer(node));
}

TEST_CASE("a cluster of three servers loses one") {
  const CapturedLog log;
  NatsServer first(std::initializer_list<const NatsServer*>{});
  const NatsServer second({&first});
  const NatsServer third({&first, &second});
  Node server(first, echo);
  Node near(second, echo);
  Node far(third, echo);
  server.consume(echo, echo_back);
  REQUIRE(comes_to_answer(near));
  REQUIRE(comes_to_answer(far));

  for (int round = 0; round < 30; ++round) {
    const TextAddress fresh{std::to_string(round)};
    for (const Node* node : {&server, &near, &far}) node->cluster.share(fresh);
    server.consume(fresh, echo_back);
    CHECK((round % 2 == 0 ? near : far).bus.request(fresh, "at once").get() == "at once");
  }

  // The node knew only the first server's URL.
  first.kill();
  REQUIRE(server.comes_to(&Status::disconnects, 1));
  server.consume(echo, echo_back);
  CHECK(near.bus.request(echo, "near").get() == "near");
  CHECK(far.bus.request(echo, "far").get() == "far");
}

TEST_CASE("a registration waits for a server that lags") {
  const NatsServer first(std::initializer_list<const NatsServer*>{});
  const NatsServer second({&first});
  const TextAddress fresh{"fresh"};
  Node server(first, echo, fresh);
  const Node client(second, echo, fresh);
  server.consume(echo, echo_back);
  REQUIRE(comes_to_answer(client));

  second.send(SIGSTOP);
  gyre::Future<> registered = server.bus.consumer(fresh, echo_back).registered();
  for (int round = 0; round < 50; ++round) server.bus.request(fresh, "its own server knows").get();
  CHECK(!registered.is_ready());
  second.send(SIGCONT);
  registered.get();
  CHECK(client.bus.request(fresh, "now").get() == "now");
}

TEST_CASE("a slow consumer's mailbox overflows") {
  CapturedLog log;
  const NatsServer nats;
  std::atomic<std::size_t> missed = 0;
  std::atomic<int> seen = 0;
  Node server(nats, echo);
  const Node client(nats, echo);
  const gyre::Consumer consumer =
      server.consume(echo, [&](const Text&) { ++seen; },
                     {.limit = 10, .on_missed = [&](std::size_t count) { missed += count; }});
  consumer.pause();

  for (int more = 0; more < 1000; ++more) client.bus.send(echo, "");
  for (int more = 0; more < 5; ++more) client.bus.publish(echo, "");
  CHECK(failure_of(client.bus.request(echo, "")).code() == Errc::overloaded);
  CHECK(server.cluster.status().overloaded == 995);
  consumer.resume();
  CHECK(eventually([&] { return seen == 10 && missed == 5; }));

  server.runtime.close().get();
  CHECK(log.count("lost a message: send to \"echo\": the consumer has 10 messages waiting") >= 1);
  CHECK(log.count("Cluster \"test\" lost") < 100);
}

TEST_CASE("messages that arrive faster than they are decoded are counted") {
  constexpr std::uint64_t count = 400;
  CapturedLog log;
  const NatsServer nats("max_payload: 2000");
  const Address<Slow> slow{"slow"};
  std::atomic<std::uint64_t> seen = 0;
  gyre::nats::Options options = options_for(nats.url());
  options.limit = 10'000;
  Node server(options, slow);
  const gyre::Consumer consumer = server.consume(slow, [&](const Message<Slow>&) { ++seen; });
  const Node client(nats, slow);
  for (std::uint64_t more = 0; more < count; ++more) client.bus.publish(slow, {std::string(1000, 'x')});
  // Each of these comes back behind all that its node had sent, or had been sent.
  client.cluster.share(echo);
  client.bus.consumer(echo, echo_back).registered().get();
  consumer.registered().get();

  may_decode.set();
  CHECK(eventually([&] { return seen + server.cluster.status().overloaded == count; }));
  CHECK(seen < 20);
  CHECK(log.wait_for("publish to \"slow\": they arrive faster than they are decoded"));
}

TEST_CASE("a send that finds no consumer fails, or is counted if there was one lately") {
  CapturedLog log;
  const NatsServer nats;
  const Node node(nats, echo);
  node.bus.publish(echo, "").get();
  for (int more = 0; more < 3; ++more) {
    const gyre::Error nobody = failure_of(node.bus.send(echo, ""));
    CHECK(nobody.code() == Errc::no_handlers);
    CHECK(std::string(nobody.what()) == "send to \"echo\": there is no consumer");
  }
  CHECK(node.cluster.status().no_consumer == 0);

  Journal journal;
  Node server(nats, echo);
  server.consume(echo, [&](const Text& message) { journal.add(message.body()); });
  node.bus.send(echo, "checked").get();
  CHECK(node.bus.send(echo, "trusted").is_ready());
  REQUIRE(journal.wait_for("trusted"));
  CHECK(journal.lines() == Lines{"checked", "trusted"});

  server.runtime.close().get();
  node.bus.send(echo, "").get();
  CHECK(node.comes_to(&Status::no_consumer, 1));
  CHECK(log.wait_for("lost a message: send to \"echo\": there is no consumer"));
  CHECK(failure_of(node.bus.send(echo, "")).code() == Errc::no_handlers);
}

TEST_CASE("a send of which no word comes succeeds as queued") {
  const CapturedLog log;
  NatsServer nats;
  const Node node(nats, echo);
  Node server(nats, echo);
  server.consume(echo, [](const Text&) {});
  nats.send(SIGSTOP);
  CHECK(node.bus.send(echo, "", {.timeout = 10ms}).result().get());
  gyre::Future<> cut_off = node.bus.send(echo, "");
  nats.kill();
  // It fails only if the server had gone before it was written.
  if (!cut_off.result().get()) CHECK(node.comes_to(&Status::unsent, 1));
}

TEST_CASE("a close stops waiting for a server that dies") {
  const CapturedLog log;
  for (const bool has_consumer : {false, true}) {
    NatsServer nats;
    gyre::nats::Options options = options_for(nats.url());
    options.server_timeout = 1h;
    Node node(options, echo);
    if (has_consumer) node.consume(echo, echo_back);
    nats.send(SIGSTOP);
    gyre::Future<> closed = node.runtime.close();
    REQUIRE(eventually([&] { return has_left(node); }));
    nats.kill();
    CHECK(closed.result().get());
  }
}

TEST_CASE("a message past the server's limit fails at the call") {
  const NatsServer nats("max_payload: 1000");
  Node node(nats, echo);
  node.consume(echo, [](const Text& message) {
    if (message.body() == "fail") message.fail(1, std::string(5000, 'x'));
    message.reply(message.body() == "long" ? std::string(1001, 'x') : message.body());
  });

  const gyre::Error large = failure_of(node.bus.publish(echo, std::string(1001, 'x')));
  CHECK(large.code() == std::errc::message_size);
  CHECK(std::string(large.what()) ==
        "publish to \"echo\": it has 1001 bytes, and the NATS server's max_payload is 1000");
  const gyre::SendOptions with_header{.headers = {{"a", "b"}}};
  CHECK(failure_of(node.bus.request(echo, std::string(970, 'x'), with_header)).code() ==
        std::errc::message_size);
  CHECK(failure_of(node.bus.request(echo, "long")).code() == std::errc::message_size);
  CHECK(failure_of(node.bus.request(echo, "fail")).code() == Errc::refused);

  CHECK(node.bus.request(echo, std::string(969, 'x'), with_header).get().size() == 969);
  CHECK(node.bus.request(echo, std::string(1000, 'x')).get().size() == 1000);
  CHECK(node.cluster.status().disconnects == 0);
}

TEST_CASE("a payload does not decode or encode") {
  CapturedLog log;
  const NatsServer nats;
  const Address<int, double> halves{"echo"};
  const Address<double, bool> mistaken{"echo"};
  Node server(nats, halves);
  const Node texts(nats, echo);
  const Node client(nats, mistaken);
  server.consume(halves, [](const Message<int, double>& message) {
    message.reply(message.body() != 0 ? message.body() / 2.0 : std::numeric_limits<double>::infinity());
  });

  texts.bus.send(echo, "three");
  texts.bus.publish(echo, "99999999999");
  const gyre::Error body = failure_of(texts.bus.request(echo, "three"));
  CHECK(body.code() == std::errc::bad_message);
  CHECK(contains(body.what(), "request to \"echo\": it does not decode: "));
  CHECK(server.cluster.status().undecodable == 2);
  CHECK(log.count("send to \"echo\": it does not decode") == 1);

  CHECK(contains(failure_of(client.bus.request(mistaken, 3)).what(), "its reply does not decode"));
  CHECK(contains(failure_of(texts.bus.request(echo, "0")).what(), "its reply does not encode"));
  CHECK(failure_of(client.bus.send(mistaken, std::numeric_limits<double>::infinity())).code() ==
        Errc::invalid_argument);
  CHECK(texts.bus.request(echo, "3").get() == "1.5");
}

TEST_CASE("a server that no longer takes the credentials ends the node") {
  CapturedLog log;
  NatsServer nats("authorization { token: old }");
  gyre::nats::Options options = options_for(nats.url());
  options.token = "old";
  Node node(options, echo);
  const gyre::Consumer consumer = node.consume(echo, echo_back);
  nats.kill();
  nats.start("authorization { token: new }");

  REQUIRE(log.wait_for("NATS has ended the connection for good"));
  const gyre::Error ended = failure_of(node.bus.request(echo, ""));
  CHECK(ended.code() == Errc::closed);
  CHECK_MESSAGE(contains(ended.what(), "Authorization Violation"), ended.what());
  CHECK(failure_of(consumer.registered()).code() == Errc::closed);
  CHECK(!node.cluster.status().is_connected);
}
