// The wire format of docs/cluster.md, as a plain NATS client sees it.

#include <tests/nats/servers.hpp>

#include <nats/nats.h>

using namespace support;
using gyre::Errc;

namespace {

using OwnedMessage = std::shared_ptr<natsMsg>;
using Fields = std::vector<std::pair<const char*, const char*>>;

constexpr std::int64_t wait_limit = std::chrono::milliseconds(patience).count();

const TextAddress greeter{"greet.v1 *"};
constexpr const char* request_subject = "gyre.test.request.greet%2Ev1%20%2A";

OwnedMessage make_message(const char* subject, const std::string& body, const Fields& fields,
                          const char* reply_subject = nullptr) {
  natsMsg* made = nullptr;
  REQUIRE(natsMsg_Create(&made, subject, reply_subject, body.data(), static_cast<int>(body.size())) ==
          NATS_OK);
  for (const auto& [name, value] : fields) natsMsgHeader_Set(made, name, value);
  return {made, natsMsg_Destroy};
}

std::string body_of(const OwnedMessage& message) {
  return {natsMsg_GetData(message.get()), static_cast<std::size_t>(natsMsg_GetDataLength(message.get()))};
}

std::string field_of(const OwnedMessage& message, const char* name) {
  const char* value = nullptr;
  return natsMsgHeader_Get(message.get(), name, &value) == NATS_OK ? value : "none";
}

class PlainClient {
 public:
  explicit PlainClient(const NatsServer& server) {
    natsConnection* made = nullptr;
    REQUIRE(natsConnection_ConnectTo(&made, server.url().c_str()) == NATS_OK);
    connection_ = {made, natsConnection_Destroy};
  }

  void publish(const char* subject, const std::string& body, const Fields& fields = {},
               const char* reply_subject = nullptr) const {
    REQUIRE(natsConnection_PublishMsg(connection_.get(),
                                      make_message(subject, body, fields, reply_subject).get()) == NATS_OK);
  }

  [[nodiscard]] OwnedMessage request(const std::string& body, const Fields& fields = {}) const {
    natsMsg* reply = nullptr;
    const OwnedMessage message = make_message(request_subject, body, fields);
    REQUIRE(natsConnection_RequestMsg(&reply, connection_.get(), message.get(), wait_limit) == NATS_OK);
    return {reply, natsMsg_Destroy};
  }

  void subscribe(const char* subject) {
    natsSubscription* made = nullptr;
    REQUIRE(natsConnection_QueueSubscribeSync(&made, connection_.get(), subject, "gyre") == NATS_OK);
    subscription_ = {made, natsSubscription_Destroy};
    REQUIRE(natsConnection_Flush(connection_.get()) == NATS_OK);
  }

  [[nodiscard]] OwnedMessage next() const {
    natsMsg* message = nullptr;
    REQUIRE(natsSubscription_NextMsg(&message, subscription_.get(), wait_limit) == NATS_OK);
    return {message, natsMsg_Destroy};
  }

 private:
  std::shared_ptr<natsConnection> connection_;
  std::shared_ptr<natsSubscription> subscription_;
};

}  // namespace

TEST_CASE("a plain client calls a verticle") {
  const CapturedLog log;
  const NatsServer nats;
  Journal journal;
  Node node(nats, greeter);
  node.consume(greeter, [&](const Text& message) {
    journal.add(fmt::format("{} {}", static_cast<int>(message.kind()), message.body()));
    if (message.body().empty()) message.fail(422, "who?");
    std::string reply = "Hello, " + message.body();
    for (const auto& [name, value] : message.headers()) reply += fmt::format(" [{}|{}]", name, value);
    message.reply(reply);
  });
  const PlainClient plain(nats);

  plain.publish("gyre.test.send.greet%2Ev1%20%2A", "sent");
  plain.publish("gyre.test.publish.greet%2Ev1%20%2A", "published");
  plain.publish(request_subject, "no reply wanted");
  const OwnedMessage reply = plain.request("Ada");
  CHECK(body_of(reply) == "Hello, Ada");
  CHECK(field_of(reply, "Gyre-Error") == "none");
  CHECK(journal.lines() == Lines{"0 sent", "1 published", "0 no reply wanted", "2 Ada"});

  CHECK(body_of(plain.request("Ada", {{"b", "2"}, {"a", "1"}, {"Gyre-Headers", "z=x%20y&e="}})) ==
        "Hello, Ada [z|x y] [e|] [a|1] [b|2]");

  const OwnedMessage refusal = plain.request("");
  CHECK(field_of(refusal, "Gyre-Error") == "refused 422");
  CHECK(contains(body_of(refusal), "who?"));

  std::string too_many;
  for (int number = 0; number < 50'000; ++number) too_many += fmt::format("{}=&", number);
  for (const char* malformed : {"a=%", "a=%4", "a=%zz", "a=%-1", "a", too_many.c_str()})
    CHECK(field_of(plain.request("Ada", {{"Gyre-Headers", malformed}}), "Gyre-Error") == "bad_message");
}

TEST_CASE("a reply that is written at once leaves nothing behind if its requester has gone") {
  CapturedLog log;
  const NatsServer nats;
  Node node(nats, greeter);
  node.consume(greeter, echo_back);
  const PlainClient plain(nats);
  for (int round = 0; round < 50; ++round) {
    plain.publish(request_subject, "for nobody", {}, "gone");
    CHECK(body_of(plain.request("Ada")) == "Ada");
  }
  CHECK(node.cluster.status().unsent == 0);
  CHECK(log.count("Cluster") == 0);
}

TEST_CASE("a verticle calls a plain client") {
  const NatsServer nats;
  const Node node(nats, greeter);
  PlainClient plain(nats);
  plain.subscribe(request_subject);
  const auto answered_with = [&](const std::string& body, const Fields& fields) {
    gyre::Future<std::string> reply =
        node.bus.request(greeter, "Ada", {.headers = {{"to", "a b"}, {"n", "1"}}});
    const OwnedMessage request = plain.next();
    CHECK(body_of(request) == "Ada");
    CHECK(field_of(request, "Gyre-Headers") == "to=a%20b&n=1");
    plain.publish(natsMsg_GetReply(request.get()), body, fields);
    plain.publish(natsMsg_GetReply(request.get()), "only the first reply counts");
    return reply.result().get();
  };

  CHECK(answered_with("Hello", {{"other", "header"}}).value() == "Hello");
  const gyre::Error refused = answered_with("not today", {{"Gyre-Error", "refused 7"}}).error();
  CHECK(refused.code() == Errc::refused);
  CHECK(refused.reason() == 7);
  CHECK(std::string(refused.what()) == "not today");
  CHECK(answered_with("?", {{"Gyre-Error", "unheard-of x"}}).error().code() == Errc::exception);
}
