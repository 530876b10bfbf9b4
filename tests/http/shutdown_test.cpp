// Closing a server, by itself or with its verticle or runtime.

#include <tests/http/site.hpp>

using namespace support;
using namespace std::chrono_literals;
using gyre::http::Request;

namespace {

using Ending = gyre::Future<> (*)(Site&);

/// Runs `test` on a new site for each way to end its server, and checks that nothing is left of it.
void for_each_ending(const gyre::Callback<void(Site&, Ending)>& test,
                     const gyre::RuntimeOptions& options = patient_runtime()) {
  const ContextKind kind = each_context_kind();
  const std::array<std::pair<std::string, Ending>, 3> endings{{
      {"Server::close", [](Site& site) { return site.server.close(); }},
      {"undeploy", [](Site& site) { return site.runtime.undeploy(site.context.deployment_id()); }},
      {"Runtime::close", [](Site& site) { return site.runtime.close(); }},
  }};
  for (const auto& ending : endings) {
    INFO(ending.first);
    const std::size_t descriptors = open_descriptors();
    {
      Site site(kind, {}, options);
      test(site, ending.second);
      CHECK(site.failures.lines().empty());
    }
    CHECK(open_descriptors() == descriptors);
  }
}

void wait_until_closing(const Site& site) {
  REQUIRE(eventually([&] { return !listens_on(site.server.port()); }));
}

}  // namespace

TEST_CASE("idle clients do not hold up a close, after which the port is free") {
  for_each_ending([](Site& site, Ending end) {
    Client silent = site.connect();
    Client idle = site.connect();
    CHECK(idle.ask(get("/")).status == 200);
    CHECK(listens_on(site.server.port()));
    end(site).get();
    CHECK_FALSE(listens_on(site.server.port()));
    CHECK(silent.is_at_end());
    CHECK(idle.is_at_end());

    const Site successor(ContextKind::loop, {.port = site.server.port()});
    CHECK(successor.connect().ask(get("/")).status == 200);
  });
}

TEST_CASE("a request with its handler is finished, and is the last") {
  for_each_ending([](Site& site, Ending end) {
    Client client = site.connect();
    client.send(get("/hold") + get("/never"));
    const Request request = site.held();
    gyre::Future<> ended = end(site);
    wait_until_closing(site);
    CHECK_FALSE(ended.is_ready());
    request.response().status(201).end();
    CHECK(ends_with_status(client, 201));
    client.close();
    ended.get();
    CHECK(site.handled == 1);
  });
}

TEST_CASE("a request that is still arriving is finished") {
  for_each_ending([](Site& site, Ending end) {
    Client in_head = site.connect();
    Client in_body = site.connect();
    in_head.send("GET /he");
    in_body.send(post_head("/echo", 4) + "bo");
    in_head.wait_until_taken();
    in_body.wait_until_taken();
    gyre::Future<> ended = end(site);
    wait_until_closing(site);
    CHECK(in_head.ask("ad HTTP/1.1\r\nHost: test\r\n\r\n").body == "/head");
    CHECK(in_body.ask("dy").body == "body");
    in_head.close();
    in_body.close();
    ended.get();
  });
}

TEST_CASE("a response that is still leaving is finished") {
  for_each_ending([](Site& site, Ending end) {
    Client client = site.connect();
    client.send(get("/bytes/" + std::to_string(huge)));
    CHECK(client.read_head().status == 200);
    gyre::Future<> ended = end(site);
    wait_until_closing(site);
    CHECK((client.read(huge) == pattern(huge)));
    CHECK(client.is_at_end());
    client.close();
    ended.get();
  });
}

TEST_CASE("the grace cuts off what does not finish") {
  CapturedLog log;
  gyre::RuntimeOptions options = patient_runtime();
  options.grace = 20ms;
  for_each_ending(
      [](Site& site, Ending end) {
        Client unanswered = site.connect();
        Client uploading = site.connect();
        unanswered.send(get("/hold"));
        const Request request = site.held();
        uploading.send(post_head("/echo", 4));
        uploading.wait_until_taken();
        end(site).get();
        CHECK(unanswered.is_at_end());
        CHECK(uploading.is_at_end());
        wait_until_closing(site);
        request.response().end("too late");
      },
      options);
  CHECK(log.count("cut off 2 connections") == 3);
}

TEST_CASE("cancelling a close cuts off at once") {
  const CapturedLog log;
  Site site(each_context_kind());
  Client client = site.connect();
  client.send(get("/hold"));
  const Request request = site.held();
  const gyre::Future<> closed = site.server.close();
  wait_until_closing(site);
  closed.cancel();
  CHECK(client.is_at_end());
}

TEST_CASE("a body that only the close would end is cut off with a reset") {
  const CapturedLog log;
  Site site(each_context_kind());
  Client client = site.connect();
  client.send("GET /hold HTTP/1.0\r\n\r\n");
  const gyre::net::Writer body = site.held().response().stream();
  body.write("part");
  client.read_through("part");
  const gyre::Future<> closed = site.server.close();
  wait_until_closing(site);
  closed.cancel();
  CHECK_THROWS(static_cast<void>(client.is_at_end()));
}

TEST_CASE("a server may be closed twice, and from its own handler") {
  std::atomic<int> living = 0;
  gyre::http::Server server;
  const Site site(each_context_kind());
  server = gyre::http::serve(site.context, {}, [&server, tracked = Tracked(living)](const Request& request) {
             server.close();
             request.response().end("bye");
           }).get();
  catch_up(site.context);
  Client client(server.port());
  CHECK(client.ask(get("/")).body == "bye");
  CHECK(client.is_at_end());
  client.close();
  server.close().get();
  server.close().get();
  CHECK(living == 0);
  CHECK(site.connect().ask(get("/")).status == 200);
}

TEST_CASE("a server runs on with no handle to it or its context") {
  gyre::Runtime runtime(patient_runtime());
  const int port = gyre::http::serve(runtime.get_or_create_context(), {},
                                     [](const Request& request) { request.response().end("here"); })
                       .get()
                       .port();
  CHECK(Client(port).ask(get("/")).body == "here");
  runtime.close().get();
  CHECK_FALSE(listens_on(port));
}

TEST_CASE("a coroutine handler that is still waiting unwinds with its verticle") {
  std::atomic<int> living = 0;
  Site site(each_context_kind());
  Client client = site.connect_to([&living, context = site.context](Request request) -> gyre::Future<> {
    const Tracked local(living);
    request.response().end();
    co_await context.sleep(1h);
  });
  CHECK(client.ask(get("/")).status == 200);
  CHECK(living == 1);
  site.runtime.undeploy(site.context.deployment_id()).get();
  CHECK(living == 0);
  CHECK(site.failures.lines().empty());
}

TEST_CASE("handles that outlive the runtime are inert") {
  const CapturedLog log;
  const std::size_t descriptors = open_descriptors();
  gyre::RuntimeOptions options = patient_runtime();
  options.grace = 1ms;
  std::optional<Site> site(std::in_place, each_context_kind(), gyre::http::ServerOptions(), options);
  Client client = site->connect();
  client.send(post("/hold", "body"));
  const Request request = site->held();
  const gyre::http::Server server = site->server;
  const gyre::Context context = site->context;
  site.reset();

  CHECK(client.is_at_end());
  client.close();
  CHECK(open_descriptors() == descriptors);
  CHECK(request.target() == "/hold");
  CHECK(failure_of(request.body()).code() == gyre::Errc::closed);
  request.response().status(201).header("A", "b").end("nobody hears");
  CHECK(server.port() > 0);
  server.close().get();
  CHECK(failure_of(gyre::http::serve(context, {}, [](const Request& /*request*/) {})).code() ==
        gyre::Errc::closed);
}
