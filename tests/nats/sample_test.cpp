// The `cluster` sample, which also gives these tests a node that they can kill.

#include <tests/nats/servers.hpp>
#include <tests/samples/sample.hpp>

using namespace support;
using namespace std::chrono_literals;

TEST_CASE("two servers share the requests") {
  const NatsServer nats;
  Sample first("cluster", {"--nats", nats.url(), "serve"});
  Sample second("cluster", {"--nats", nats.url(), "serve"});
  first.wait_for("Serving");
  second.wait_for("Serving");

  Sample asker("cluster", {"--nats", nats.url(), "ask", "200"});
  asker.finish();
  CHECK(asker.messages() == Lines{"200 answered"});
  first.interrupt();
  second.interrupt();
  const int share = number_after("Served ", first.text());
  CHECK(share > 0);
  CHECK(share < 200);
  CHECK(number_after("Served ", second.text()) == 200 - share);
}

TEST_CASE("asking fails with the cause") {
  const NatsServer nats;
  const HeldPort closed;
  const auto output_of = [](Lines flags, std::string_view ending) {
    Sample sample("cluster", std::move(flags));
    sample.finish(ending);
    return sample.text();
  };
  CHECK(contains(output_of({"--nats", nats.url(), "ask", "1"}, "exit 1"), "there is no consumer"));
  CHECK(contains(output_of({"--nats", url_of(closed), "ask", "1"}, "exit 1"), closed.place()));
  CHECK(contains(output_of({"--nats", url_of(closed), "ask", "-1"}, "exit 2"), "ask takes"));
  CHECK(contains(output_of({"--nats", url_of(closed)}, "exit 2"), "Usage"));
}

TEST_CASE("a node is killed in the middle of a request") {
  const NatsServer nats;
  const gyre::Address<int, std::int64_t> squares{"squares"};
  gyre::nats::Options options = options_for(nats.url());
  options.name = "sample";
  const Node client(options, squares);
  Sample victim("cluster", {"--nats", nats.url(), "serve"});
  victim.wait_for("Serving");
  CHECK(client.bus.request(squares, 3).get() == 9);

  victim.send(SIGSTOP);
  REQUIRE(eventually([&] { return !client.bus.request(squares, 4, {.timeout = 100ms}).result().get(); }));
  gyre::Future<std::int64_t> cut_off = client.bus.request(squares, 5, {.timeout = 500ms});
  // This has come back from the server, so the request before it has been passed on.
  const TextAddress nobody{"nobody"};
  client.cluster.share(nobody);
  CHECK(failure_of(client.bus.request(nobody, "")).code() == gyre::Errc::no_handlers);
  victim.send(SIGKILL);
  victim.finish("signal 9");
  CHECK(failure_of(std::move(cut_off)).code() == gyre::Errc::timeout);
  CHECK(eventually([&] {
    return failure_of(client.bus.request(squares, 6, {.timeout = 1s})).code() == gyre::Errc::no_handlers;
  }));
}
