#include <tests/http/site.hpp>

#include <poll.h>

using namespace support;

TEST_CASE("a server on a host's loop answers, and counts what it did") {
  gyre::HostLoop loop;
  const gyre::Runtime runtime{{.loops = 1, .per_loop = {{.host = &loop}}}};
  const gyre::Context context = runtime.get_or_create_context();
  const auto handler = [&](const gyre::http::Request& request) {
    request.response().end(gyre::to_prometheus(runtime.metrics()));
  };
  const auto port = loop.run_until(gyre::http::serve(context, {}, handler)).port();

  std::string page;
  std::thread visitor([&] {
    Client client(port);
    for (int request = 0; request < 3; ++request) {
      client.send(get("/"));
      page = client.reply().body;
    }
  });
  const auto is_over = [&] {
    const gyre::Metrics metrics = runtime.metrics();
    return metrics.http.requests == 3 && metrics.loops.at(0).connections == 0;
  };
  pollfd watched{.fd = loop.descriptor(), .events = POLLIN, .revents = 0};
  const auto limit = static_cast<int>(std::chrono::milliseconds(patience).count());
  while (!is_over() && ::poll(&watched, 1, limit) == 1) loop.run_turn();
  visitor.join();

  CHECK(is_over());
  for (const std::string_view line :
       {"gyre_http_requests_total 3", R"(gyre_http_responses_total{class="2xx"} 2)",
        R"(gyre_loop_connections{loop="0"} 1)", R"(gyre_loop_accepted_connections_total{loop="0"} 1)"}) {
    CAPTURE(line);
    CHECK(contains(page, fmt::format("\n{}\n", line)));
  }
}
