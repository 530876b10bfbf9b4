// Gyre's router and its decoding of requests, each beside a bare handler that does the same work.

#include "bench/http/rows.hpp"
#include "bench/server/entries.hpp"

#include <gyre/gyre.hpp>
#include <gyre/http.hpp>

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace bench {
namespace {

using gyre::Future;
using gyre::Json;
using gyre::http::Request;
using gyre::http::Router;

const auto greet = [](const Request& request) {
  request.response().header("Content-Type", "text/plain").end(greeting);
};
const auto greet_in_json = [](const Request& request) {
  request.response().json(Json::object({{"message", greeting}}));
};
const auto echo = [](Request request) -> Future<> { request.response().end(co_await request.body()); };
const auto echo_json = [](Request request) -> Future<> { request.response().json(co_await request.json()); };

/// With about `count` routes, half of which have a parameter.
Router router_of(std::size_t count) {
  Router router;
  router.get("/plaintext", greet).get("/json", greet_in_json).post("/json", echo_json).post("/echo", echo);
  for (std::size_t index = 0; index < (count - 4) / 2; ++index) {
    router.get(fmt::format("/api/things{:03}", index), greet);
    router.get(fmt::format("/api/things{:03}/:id", index), [](const Request& request) {
      benchmark::DoNotOptimize(request.param<int>("id"));
      greet(request);
    });
  }
  return router;
}

/// `make(traffic)` gives the handler.
template <class F>
Server serving(F make) {
  return [make](const Traffic& traffic, const Listening& listening) {
    gyre::Runtime runtime{{.loops = 1}};
    const gyre::http::Server server =
        gyre::http::serve(runtime.get_or_create_context(), {}, make(traffic)).get();
    listening(static_cast<std::uint16_t>(server.port()));
    runtime.run_until_signal();
  };
}

template <class F>
Server bare(F handler) {
  return serving([handler](const Traffic& /*traffic*/) { return handler; });
}

Server routed() {
  return serving([](const Traffic& traffic) { return router_of(traffic.routes); });
}

Server behind_middleware() {
  return serving([](const Traffic& traffic) -> Router {
    return router_of(traffic.routes).use([](const Request& /*request*/, const gyre::http::Next& next) {
      next();
    });
  });
}

Traffic among_routes(std::size_t count) {
  Traffic traffic = http_traffic("GET /api/things002/12345 HTTP/1.1\r\nHost: localhost\r\n\r\n", 64, 16);
  traffic.routes = count;
  return traffic;
}

/// Traffic whose replies have status 200 and `body`.
Traffic expecting(std::string body, std::string request, std::size_t connections, std::size_t depth = 1) {
  const auto is_whole_reply = [body = std::move(body)](std::string_view bytes) {
    const std::size_t head_end = bytes.find("\r\n\r\n");
    if (head_end == std::string_view::npos) return false;
    const std::string_view so_far = bytes.substr(head_end + 4);
    expect(bytes.starts_with("HTTP/1.1 200 "), "a response's status is not 200");
    if (so_far.size() < body.size()) return false;
    expect(so_far == body, "a response's body is wrong");
    return true;
  };
  return {.request = std::move(request),
          .is_whole_reply = is_whole_reply,
          .connections = connections,
          .depth = depth};
}

Traffic echoed(std::string_view path, const std::string& body) {
  return expecting(body,
                   fmt::format("POST {} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n{}", path,
                               body.size(), body),
                   connections_for(body.size()));
}

Traffic echoed_bytes(std::size_t size) { return echoed("/echo", std::string(size, 'x')); }

Traffic echoed_records(std::size_t count) {
  Json records = Json::array();
  for (std::size_t id = 0; id < count; ++id)
    records.push_back(
        Json::object({{"id", id}, {"name", fmt::format("record {}", id)}, {"is_open", id % 2 == 0}}));
  return echoed("/json", records.dump());
}

Traffic json_greetings() {
  return expecting(R"({"message":"Hello, World!"})", "GET /json HTTP/1.1\r\nHost: localhost\r\n\r\n", 64, 16);
}

constexpr Row routes_row{"http/routes", 0, {10, 1'000}};
constexpr Row json_row{"http/json"};
constexpr Row json_echo_row{"http/json_echo", 0, {1, 2'000}};
constexpr Row echo_row{"http/echo", 0, {65'536, 8'388'608}};

const HttpContender on_the_table{"gyre_router", routed(), {HttpRows::rates}};
const Contender on_one_connection{"gyre_router",
                                  {full_load({"http/round_trip"}, routed(), http_traffic(plain_request, 1))}};
const HttpContender with_middleware{"gyre_middleware", behind_middleware(), {HttpRows::rates}};

const Contender through_router{
    "gyre_router",
    {full_load(routes_row, routed(), among_routes), full_load(json_row, routed(), json_greetings()),
     full_load(json_echo_row, routed(), echoed_records), full_load(echo_row, routed(), echoed_bytes)}};
const Contender without_router{"gyre",
                               {full_load(routes_row, bare(greet), among_routes),
                                full_load(json_row, bare(greet_in_json), json_greetings()),
                                full_load(json_echo_row, bare(echo_json), echoed_records),
                                full_load(echo_row, bare(echo), echoed_bytes)}};

}  // namespace
}  // namespace bench
