#include <tests/http/site.hpp>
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
