// The bus's promises, kept between nodes.

#include <tests/nats/servers.hpp>

using namespace support;
using namespace std::chrono_literals;
using gyre::Address;
using gyre::Errc;
using gyre::Message;

namespace {

struct Order {
  std::string item;
  int quantity;
};

struct Secret {};
struct HalfDone {};

const TextAddress echo{"echo"};
const Address<int> numbers{"numbers"};

}  // namespace

template <>
struct gyre::nats::Codec<Order> {
  static std::string encode(const Order& order) {
    return Json::object({{"item", order.item}, {"quantity", order.quantity}}).dump();
  }
  static Order decode(std::string_view bytes) {
    const Json json = Json::parse(bytes);
    return {.item = json.at("item").as<std::string>(), .quantity = json.at("quantity").as<int>()};
  }
};

template <>
struct gyre::nats::Codec<HalfDone> {
  [[maybe_unused]] static std::string encode(HalfDone /*value*/) { return {}; }
};

static_assert(gyre::nats::Portable<Order>);
static_assert(!gyre::nats::Portable<Secret> && !gyre::nats::Portable<HalfDone>);

namespace {

template <class T>
T after_round_trip(Node& server, Node& client, T value) {
  const Address<T, T> address{typeid(T).name()};
  server.cluster.share(address);
  client.cluster.share(address);
  server.consume(address, [](const Message<T, T>& message) { message.reply(message.take_body()); });
  return client.bus.request(address, std::move(value)).get();
}

}  // namespace

TEST_CASE("each kind of body travels there and back") {
  const NatsServer nats;
  Node server(nats);
  Node client(nats);
  std::string every_byte;
  for (int byte = 0; byte < 256; ++byte) every_byte += static_cast<char>(byte);
  const std::vector bytes{std::byte{0}, std::byte{255}};
  const auto json = gyre::Json::parse(R"({"a":[1,2.5,null,"é"]})");

  CHECK(after_round_trip(server, client, every_byte) == every_byte);
  CHECK(client.bus.request(TextAddress(typeid(std::string).name()), "").get().empty());
  CHECK((after_round_trip(server, client, bytes) == bytes));
  CHECK(after_round_trip(server, client, std::vector<unsigned char>()).empty());
  CHECK((after_round_trip(server, client, json) == json));
  CHECK(after_round_trip(server, client, UINT64_MAX) == UINT64_MAX);
  CHECK(after_round_trip(server, client, 0.1 + 0.2) == 0.1 + 0.2);
  CHECK(after_round_trip(server, client, 0.1F) == 0.1F);
  CHECK(after_round_trip(server, client, true));
  CHECK((after_round_trip(server, client, gyre::Unit()) == gyre::Unit()));
  CHECK(after_round_trip(server, client, Order{.item = "tea", .quantity = 3}).quantity == 3);
}

TEST_CASE("a send reaches one consumer and a publish reaches each") {
  constexpr int count = 2000;
  const NatsServer nats;
  std::array<std::atomic<int>, count> sends{};
  std::array<std::atomic<int>, 3> published{};
  std::array<std::atomic<int>, 3> shares{};
  std::atomic<int> finished = 0;
  Node first(nats, numbers);
  Node second(nats, numbers);
  for (const std::size_t index : {0U, 1U, 2U}) {
    (index == 0 ? first : second).consume(numbers, [&, index](const Message<int>& message) {
      if (message.body() < 0) {
        ++finished;
      } else if (message.kind() == gyre::MessageKind::publish) {
        ++published[index];
      } else {
        ++sends[static_cast<std::size_t>(message.body())];
        ++shares[index];
      }
    });
  }

  for (int number = 0; number < count; ++number) {
    first.bus.send(numbers, number);
    first.bus.publish(numbers, number);
  }
  first.bus.publish(numbers, -1);
  REQUIRE(eventually([&] { return finished == 3; }));
  CHECK(std::count(sends.begin(), sends.end(), 1) == count);
  CHECK(std::count(published.begin(), published.end(), count) == 3);
  CHECK(std::count(shares.begin(), shares.end(), 0) == 0);
}

TEST_CASE("one sender's sends, publishes and requests keep their order") {
  constexpr int count = 9000;
  const NatsServer nats;
  std::vector<int> seen;
  Node server(nats, numbers);
  gyre::nats::Options options = options_for(nats.url());
  options.mark = 2000;
  Node client(options, numbers);
  const gyre::Context home = deploy_context(server.runtime, each_context_kind());
  const auto note = [&](const Message<int>& message) {
    CHECK(home.is_current());
    seen.push_back(message.body());
    message.reply();
  };
  home.bus().consumer(numbers, note).registered().get();

  const auto send_all = [&]() -> gyre::Future<> {
    gyre::Future<> last;
    for (int number = 0; number < count; number += 3) {
      co_await client.bus.send(numbers, number);
      co_await client.bus.publish(numbers, number + 1);
      last = client.bus.request(numbers, number + 2);
    }
    co_await last;
  };
  client.runtime.get_or_create_context().spawn(send_all).get();
  catch_up(home);
  CHECK(seen.size() == count);
  CHECK(std::ranges::is_sorted(seen));
}

TEST_CASE("a request fails as it does in one process") {
  const CapturedLog log;
  const NatsServer nats;
  const TextAddress local{"echo"};
  std::vector<Text> kept;
  const auto handler = [&](const Text& message) {
    if (message.body() == "refuse") message.fail(-422, "no\r\nthanks");
    if (message.body() == "throw") throw gyre::Error(Errc::timeout, "out of tea");
    if (message.body() == "keep") kept.push_back(message);
  };
  gyre::Runtime alone{{.loops = 1}};
  Node server(nats, echo);
  Node client(nats, echo);
  const auto check_both = [&](const std::string& body, Errc code) {
    const gyre::Error here = failure_of(alone.bus().request(local, body));
    const gyre::Error there = failure_of(client.bus.request(echo, body));
    CHECK(there.code() == code);
    CHECK(there.reason() == here.reason());
    CHECK(std::string(there.what()) == here.what());
  };

  check_both("anybody?", Errc::no_handlers);
  alone.bus().consumer(local, handler);
  const gyre::Consumer consumer = server.consume(echo, handler);
  check_both("refuse", Errc::refused);
  check_both("throw", Errc::exception);
  check_both("drop", Errc::abandoned);

  const gyre::Error late = failure_of(client.bus.request(echo, "keep", {.timeout = 20ms}));
  CHECK(std::string(late.what()) == "request to \"echo\": no reply within 20 ms");
  CHECK(late.code() == Errc::timeout);
  gyre::Future<std::string> cancelled = client.bus.request(echo, "keep");
  cancelled.cancel();
  CHECK(failure_of(std::move(cancelled)).code() == Errc::cancelled);

  server.runtime.close().get();
  for (const Text& message : kept) CHECK(message.reply("after the end"));
  CHECK(server.cluster.status().unsent == kept.size());
}

TEST_CASE("a consumer that leaves fails its waiting requests, and one that comes is reached again") {
  const NatsServer nats;
  const TextAddress other{"other"};
  Node server(nats, echo, other);
  Node client(nats, echo, other);
  server.consume(other, echo_back);
  for (int round = 0; round < 5; ++round) {
    const gyre::Consumer consumer = server.consume(echo, echo_back);
    CHECK(client.bus.request(echo, "here").get() == "here");
    consumer.pause();
    gyre::Future<std::string> waiting = client.bus.request(echo, "waits");
    client.bus.request(other, "behind it").get();
    consumer.unregister();
    CHECK(failure_of(std::move(waiting)).code() == Errc::closed);
    CHECK(failure_of(consumer.registered()).code() == Errc::closed);

    // Whether the server has heard yet or not, nothing is left to time out.
    const std::error_code code = failure_of(client.bus.request(echo, "gone")).code();
    CHECK((code == Errc::closed || code == Errc::no_handlers));
  }
}

TEST_CASE("headers arrive as they were sent, and interceptors run once at each end") {
  const NatsServer nats;
  gyre::Headers headers{{"z", "last letter"}, {"empty", ""},     {"", " padded "},
                        {"a: b", "x\r\nPUB"}, {"Status", "503"}, {"Gyre-Headers", std::string("%&=\0é", 6)}};
  std::vector<gyre::Headers::Entry> seen;
  Journal journal;
  Node server(nats, echo);
  Node client(nats, echo);
  for (const Node* node : {&server, &client}) {
    const std::string side = node == &server ? "server " : "client ";
    node->bus.add_interceptor({
        .on_send = [](const gyre::MessageInfo&, gyre::Headers& sent) { sent.set("trace", "7"); },
        .on_deliver = [&, side](const gyre::MessageInfo&) { journal.add(side + "deliver"); },
        .on_reply = [&, side](const gyre::MessageInfo&,
                              const gyre::Result<>&) { journal.add(side + "reply"); },
    });
  }
  server.consume(echo, [&](const Text& message) {
    seen.assign(message.headers().begin(), message.headers().end());
    message.reply(std::string(message.address()));
  });

  CHECK(client.bus.request(echo, "", {.headers = headers}).get() == "echo");
  headers.set("trace", "7");
  CHECK(std::ranges::equal(seen, headers));
  CHECK(journal.lines() == Lines{"server deliver", "client reply"});

  for (int number = 0; number < 256; ++number) headers.set(std::to_string(number), "");
  CHECK(std::string(failure_of(client.bus.send(echo, "", {.headers = headers})).what()) ==
        "send to \"echo\": there are more than 256 headers");
}

TEST_CASE("a name is never NATS syntax") {
  const NatsServer nats;
  const Lines names{"a",    "a.b",       "a.*",  "a.>", "*",
                    ">",    ".",         "a..b", "a b", "a%20b",
                    "a\tb", "a\r\nPING", "A",    "é",   std::string("a\0b", 3)};
  Journal journal;
  Node server(nats);
  Node client(nats);
  for (const std::string& name : names) {
    server.cluster.share(TextAddress(name));
    client.cluster.share(TextAddress(name));
    server.consume(TextAddress(name), [&, name](const Text& message) {
      journal.add(message.body() == name ? "right" : "wrong");
      message.reply(name);
    });
  }
  for (const std::string& name : names) client.bus.publish(TextAddress(name), name);
  for (const std::string& name : names) CHECK(client.bus.request(TextAddress(name), name).get() == name);
  CHECK(journal.lines() == Lines(2 * names.size(), "right"));
  CHECK_THROWS_WITH(client.cluster.share(TextAddress(std::string(400, ' '))),
                    doctest::Contains("the limit is 1024"));
}

TEST_CASE("only shared addresses of the same cluster meet") {
  const NatsServer nats;
  gyre::nats::Options elsewhere = options_for(nats.url());
  elsewhere.name = "*";
  Node keeper(nats);
  Node stranger(elsewhere, echo);
  Node client(nats, echo);
  keeper.consume(echo, echo_back);
  stranger.consume(echo, echo_back);

  CHECK(keeper.bus.request(echo, "local").get() == "local");
  CHECK(stranger.bus.request(echo, "own").get() == "own");
  CHECK(failure_of(client.bus.request(echo, "")).code() == Errc::no_handlers);

  client.bus.consumer(echo, echo_back);
  CHECK(client.bus.request(echo, "at once").get() == "at once");
}

TEST_CASE("sharing is all or nothing, and may be repeated") {
  const NatsServer nats;
  Node node(nats, numbers);
  node.cluster.share(numbers, numbers);
  CHECK_THROWS_WITH(node.cluster.share(Address<bool>("numbers")), doctest::Contains("other types"));
  CHECK(failure_of(node.bus.send(Address<bool>("numbers"), true)).code() == Errc::invalid_argument);
  CHECK_THROWS(node.bus.consumer(Address<bool>("numbers"), [](const Message<bool>&) {}));

  const TextAddress innocent{"innocent"};
  node.bus.consumer(echo, echo_back);
  CHECK_THROWS_WITH(node.cluster.share(innocent, echo), doctest::Contains("it has consumers already"));
  CHECK(failure_of(node.bus.send(innocent, "")).code() == Errc::no_handlers);
  CHECK(contains(failure_of(gyre::nats::join(node.runtime, options_for(nats.url()), numbers)).what(),
                 "another cluster"));

  node.runtime.close().get();
  CHECK_THROWS_WITH(node.cluster.share(innocent), "share: the runtime has closed");
}

TEST_CASE("a message may be larger than the limit of the queues") {
  const NatsServer nats;
  gyre::nats::Options options = options_for(nats.url());
  options.limit = 1000;
  Node server(options, echo);
  const Node client(options, echo);
  server.consume(echo, echo_back);
  CHECK(client.bus.request(echo, std::string(1 << 20, 'x')).get().size() == 1 << 20);
}

TEST_CASE("closing a runtime sends what is queued, and what its verticles say as they stop") {
  constexpr int count = 20'000;
  const NatsServer nats;
  std::atomic<int> seen = 0;
  Node listener(nats, numbers);
  listener.consume(numbers, [&](const Message<int>&) { ++seen; });
  const std::size_t descriptors = open_descriptors();
  {
    Node leaver(nats, numbers);
    const auto farewell = [](gyre::Verticle& self) {
      for (int number = 0; number < count; ++number) self.context().bus().publish(numbers, number);
      return gyre::Future<>();
    };
    leaver.runtime.deploy<Scripted>({}, Scripted::Step(), farewell).get();
  }
  CHECK(eventually([&] { return seen == count; }));
  CHECK(open_descriptors() == descriptors);
}
