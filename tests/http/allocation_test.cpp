#include <tests/http/frames.hpp>
#include <tests/support/allocations.hpp>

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
