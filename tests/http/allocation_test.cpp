#include <tests/http/frames.hpp>
#include <tests/support/allocations.hpp>
#include <tests/support/held_port.hpp>

using namespace support;

TEST_CASE("a plain request allocates nothing once the server is warm") {
  int depth = 1;
  SUBCASE("one at a time") { depth = 1; }
  SUBCASE("pipelined") { depth = 100; }
  std::string route;
  SUBCASE("through a router") { route = "/a/b"; }
  SUBCASE("through a route with variables") { route = "/:first/*"; }

  std::atomic<long> on_the_loop = 0;
  gyre::Runtime runtime(patient_runtime());
  const auto handler = [&](const gyre::http::Request& request) {
    request.response().header("Content-Type", "text/plain").end(request.param("*"));
    on_the_loop = allocations;
  };
  const auto port_of = [&](auto served) {
    return gyre::http::serve(runtime.get_or_create_context(), {}, served).get().port();
  };
  Client client(route.empty() ? port_of(handler) : port_of(gyre::http::Router().get(route, handler)));
  std::string requests;
  for (int index = 0; index < depth; ++index) requests += get("/a/b", "Connection: keep-alive\r\n");
  const auto count_after = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      client.send(requests);
      for (int index = 0; index < depth; ++index) REQUIRE(client.reply().body.ends_with("b"));
    }
    return on_the_loop.load();
  };

  const long when_warm = count_after(1000);
  CHECK(when_warm > 0);  // the counting works
  CHECK(count_after(1000) == when_warm);
}

TEST_CASE("a WebSocket message allocates nothing once both sides are warm") {
  using gyre::http::WebSocket;
  std::size_t size = 0;
  SUBCASE("within one read") { size = 100; }
  SUBCASE("over several") { size = 100'000; }

  gyre::Runtime runtime(patient_runtime());
  const gyre::Context context = runtime.get_or_create_context();
  const int port = gyre::http::serve(context, {}, gyre::http::websocket(echo)).get().port();
  const WebSocket socket =
      gyre::http::connect_websocket(context, fmt::format("ws://127.0.0.1:{}/", port)).get();
  const std::string text(size, 'x');
  const auto count = [&]() -> gyre::Future<long> {
    const long before = allocations;
    for (int round = 0; round < 500; ++round) {
      co_await socket.send_text(text);
      co_await socket.receive();
    }
    co_return allocations - before;
  };
  context.spawn(count).get();
  CHECK(context.spawn(count).get() == 0);
}

TEST_CASE("a body takes memory for the bytes that have come, whatever length it claims") {
  constexpr std::size_t claimed = 10'000'000;
  constexpr std::size_t little = 500'000;  // room for the buffers of a new loop
  const Site site(ContextKind::loop);
  const auto allocated = [&] { return site.context.spawn([] { return allocated_bytes; }).get(); };
  const auto fetch = [&](std::string_view body) {
    HeldPort server;
    server.listen();
    auto call = gyre::http::Client(site.context).get("http://" + server.place());
    Client peer = server.accept();
    peer.read_through("\r\n\r\n");
    peer.send(fmt::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{}", claimed, body));
    peer.end_output();
    return call.get().body();
  };
  const std::size_t before = allocated();

  SUBCASE("a request that is cut short") {
    Client client = site.connect();
    client.send(post_head("/echo", claimed) + "a few bytes");
    client.end_output();
    CHECK(ends_with_status(client, 400));
    CHECK(allocated() - before < little);
  }
  SUBCASE("a response that is cut short") {
    CHECK_THROWS_WITH(fetch("a few bytes"), doctest::Contains("cut short"));
    CHECK(allocated() - before < little);
  }
  SUBCASE("a whole response is hardly copied") {
    const std::string body = pattern(claimed);
    CHECK(fetch(body) == body);
    CHECK(allocated() - before < claimed + claimed / 7 + little);
  }
}
