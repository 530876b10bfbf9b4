// The client's connections, deadlines and closing.

#include <tests/http/scripted_server.hpp>

using namespace support;
using namespace std::chrono_literals;
using gyre::Errc;
using gyre::Future;
using gyre::http::ClientResponse;
using HttpClient = gyre::http::Client;

namespace {

/// Makes one exchange, whose connection is then idle.
Peer warm_up(const HttpClient& client, const ScriptedServer& server, std::string_view headers = {}) {
  auto call = client.get(server.url());
  Peer peer = server.accept_request();
  peer.send(response("warm", headers));
  CHECK(call.get().body() == "warm");
  return peer;
}

}  // namespace

TEST_CASE("calls past the connections wait in order, and calls past the waiters are refused") {
  const Host host(each_context_kind());
  const ScriptedServer server;
  const HttpClient client(host.context, {.max_connections = 1, .max_waiters = 2});
  std::vector<Future<ClientResponse>> calls;
  for (const char* target : {"/0", "/1", "/2"}) calls.push_back(client.get(server.url(target)));
  CHECK(failure_of(client.get(server.url())).code() == Errc::overloaded);
  warm_up(client, ScriptedServer());  // another origin has connections of its own

  Peer peer = server.accept();
  for (std::size_t turn = 0; turn < calls.size(); ++turn) {
    CHECK(answer(peer, response(std::to_string(turn))).starts_with(fmt::format("GET /{} ", turn)));
    CHECK(calls[turn].get().body() == std::to_string(turn));
  }
  CHECK_FALSE(server.has_caller());
}

TEST_CASE("many calls from several contexts each get their own answer, and leave no descriptor") {
  Host host(each_context_kind());
  const auto reflect = [](const gyre::http::Request& request) { request.response().end(request.target()); };
  const int port = gyre::http::serve(host.context, {}, reflect).get().port();
  const std::size_t descriptors = open_descriptors();
  {
    const HttpClient client(host.context, {.max_connections = 4});
    std::vector<Future<int>> callers;
    callers.reserve(16);
    for (int caller = 0; caller < 16; ++caller) {
      callers.push_back(host.runtime.get_or_create_context().spawn([=]() -> Future<int> {
        int right = 0;
        for (int call = 0; call < 25; ++call) {
          const std::string target = fmt::format("/{}/{}", caller, call);
          right += (co_await client.get(fmt::format("http://127.0.0.1:{}{}", port, target))).body() == target
                       ? 1
                       : 0;
        }
        co_return right;
      }));
    }
    for (Future<int>& caller : callers) CHECK(caller.get() == 25);
  }
  CHECK(eventually([&] { return open_descriptors() == descriptors; }));
}

TEST_CASE("a refused connection fails each waiting call, and names the target") {
  const Host host;
  const HeldPort nobody;
  const std::string url = fmt::format("http://{}/a", nobody.place());
  const HttpClient client(host.context, {.max_connections = 1});
  std::array calls{client.get(url), client.get(url), client.get(url)};
  for (auto& call : calls) {
    const gyre::Error error = failure_of(std::move(call));
    CHECK(error.code() == std::errc::connection_refused);
    CHECK(error.what() == fmt::format("GET {}: connect {}: Connection refused", url, nobody.place()));
  }
}

TEST_CASE("a kept connection that closes as it is used again costs an idempotent request one retry") {
  const Host host(each_context_kind());
  const ScriptedServer server;
  const HttpClient client(host.context);
  Peer stale = warm_up(client, server);
  auto call = client.send({.method = "PUT", .url = server.url(), .body = "again"});
  stale.read_through("again");
  stale.reset();
  Peer fresh = server.accept_request();
  CHECK(fresh.read(5) == "again");
  fresh.send(response("done"));
  CHECK(call.get().body() == "done");

  call = client.get(server.url());
  answer(fresh, "");
  fresh.close();
  server.accept_request().close();
  CHECK(failure_of(std::move(call)).code() == Errc::truncated);
  CHECK_FALSE(server.has_caller());
}

TEST_CASE("a 408 on a kept connection counts as its close") {
  const Host host(each_context_kind());
  const ScriptedServer server;
  const HttpClient client(host.context);
  const std::string farewell = response("idle", "Connection: close\r\n", 408);
  Peer stale = warm_up(client, server);
  auto call = client.get(server.url());
  answer(stale, farewell);
  Peer fresh = server.accept();
  answer(fresh, response("done"));
  CHECK(call.get().body() == "done");
  CHECK(is_closed(stale));

  call = client.get(server.url());
  answer(fresh, farewell);
  fresh = server.accept();
  answer(fresh, farewell);
  CHECK(call.get().status() == 408);

  stale = warm_up(client, server);
  call = client.post(server.url(), "");
  answer(stale, farewell);
  CHECK(call.get().status() == 408);
  CHECK_FALSE(server.has_caller());
}

TEST_CASE("neither a POST nor a request whose answer has begun is sent again") {
  const Host host;
  const ScriptedServer server;
  const HttpClient client(host.context);
  for (const auto& [method, start] : gyre::http::Headers{{"POST", ""}, {"GET", "H"}}) {
    Peer peer = warm_up(client, server);
    auto call = client.send({.method = method, .url = server.url()});
    answer(peer, start);
    peer.close();
    CHECK(failure_of(std::move(call)).code() == Errc::truncated);
    CHECK_FALSE(server.has_caller());
  }
}

TEST_CASE("an idle connection that the server has closed is noticed, even by a context that was busy") {
  const Host host(each_context_kind());
  const ScriptedServer server;
  const HttpClient client(host.context);
  Peer peer = warm_up(client, server);
  peer.end_output();
  CHECK(is_closed(peer));

  peer = warm_up(client, server);
  auto call = host.context.spawn([&] {
    peer.send("HTTP/1.1 408 Request Timeout\r\n\r\n");
    peer.wait_until_delivered();
    return client.post(server.url(), "once");
  });
  Peer fresh = server.accept_request();
  fresh.send(response("done"));
  CHECK(call.get().body() == "done");
}

TEST_CASE("a connection is not kept when either side says so, or when more follows the response") {
  const Host host;
  const ScriptedServer server;
  const HttpClient client(host.context);
  for (const auto& [own, reply] :
       gyre::http::Headers{{"close", response("")},
                           {"keep-alive", response("", "Connection: x, Close\r\n")},
                           {"keep-alive", "HTTP/1.0 204 None\r\n\r\n"},
                           {"keep-alive", response("") + response("stray")}}) {
    auto call = client.get(server.url(), {{"Connection", own}});
    Peer peer = server.accept_request();
    peer.send(reply);
    CHECK(call.get().body().empty());
    CHECK(is_closed(peer));
  }
}

TEST_CASE("an idle connection closes on time, before the server's, or to make room") {
  const Host host;
  const ScriptedServer server;
  const HttpClient client(host.context, {.max_idle = 1});
  for (const auto& [headers, time] : {std::pair{"", 60s}, {"Keep-Alive: timeout=5, max=9\r\n", 4s}}) {
    Peer peer = warm_up(client, server, headers);
    host.clock.advance(time - 1ms);
    CHECK(peer.is_quiet());
    host.clock.advance(1ms);
    CHECK(is_closed(peer));
  }
  Peer oldest = warm_up(client, server);
  const Peer newest = warm_up(client, ScriptedServer());
  CHECK(is_closed(oldest));
  CHECK(newest.is_quiet());
}

TEST_CASE("one deadline covers the wait for a connection and the exchange, however steadily bytes come") {
  const Host host(each_context_kind());
  const ScriptedServer server;
  const HttpClient client(host.context, {.max_connections = 1});
  auto first = client.get(server.url());
  auto second = client.get(server.url("/slow"));
  auto hasty = client.send({.url = server.url(), .timeout = 1s});
  Peer peer = server.accept_request();
  host.clock.advance(40s);
  CHECK(contains(failure_of(std::move(hasty)).what(), "after 1 s while waiting for a free connection"));
  peer.send(response(""));
  first.get();

  answer(peer, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n");
  host.clock.advance(19s);
  peer.send("a");
  peer.wait_until_taken();
  CHECK_FALSE(second.is_ready());
  host.clock.advance(1s);
  const gyre::Error error = failure_of(std::move(second));
  CHECK(error.code() == Errc::timeout);
  CHECK(error.what() == "GET " + server.url("/slow: timed out after 60 s while reading the response"));
  CHECK(is_closed(peer));
}

TEST_CASE("a call may wait for its answer longer than the idle and stall times") {
  const Host host;
  const ScriptedServer server;
  const HttpClient client(host.context);
  Peer peer = warm_up(client, server);
  auto call = client.send({.url = server.url(), .timeout = 1h});
  peer.read_through("\r\n\r\n");
  host.clock.advance(59min);
  peer.send(response("late"));
  CHECK(call.get().body() == "late");
}

TEST_CASE("cancelling frees a place in the queue, or closes the connection") {
  const Host host(each_context_kind());
  const ScriptedServer server;
  const HttpClient client(host.context, {.max_connections = 1});
  std::array calls{client.get(server.url("/0")), client.get(server.url("/1")), client.get(server.url("/2"))};
  Peer peer = server.accept_request();
  for (const std::size_t index : {1U, 0U}) {
    calls[index].cancel();
    CHECK(failure_of(std::move(calls[index])).code() == Errc::cancelled);
  }
  CHECK(is_closed(peer));
  peer = server.accept();
  CHECK(answer(peer, response("")).starts_with("GET /2 "));
  CHECK(calls[2].get().ok());
}

TEST_CASE("closing fails what is under way, and what comes later") {
  const Host host(each_context_kind());
  const ScriptedServer server;
  const HttpClient client(host.context, {.max_connections = 2});
  auto sent = client.get(server.url());
  Peer peer = server.accept_request();
  host.run([&]() -> Future<> {
    std::array connecting_and_waiting{client.get(server.url()), client.get(server.url())};
    co_await client.close();
    for (auto& call : connecting_and_waiting) CHECK((co_await call.result()).error().code() == Errc::closed);
  });
  CHECK(failure_of(std::move(sent)).what() == "GET " + server.url("/: the client has been closed"));
  CHECK(is_closed(peer));
  CHECK(failure_of(client.get(server.url())).code() == Errc::closed);

  const HttpClient unused(host.context);
  unused.close().get();
  CHECK(failure_of(unused.get(server.url())).code() == Errc::closed);
}

TEST_CASE("a client ends with its verticle, and is inert after its runtime") {
  const ScriptedServer server;
  std::optional<HttpClient> client;
  {
    Host host(each_context_kind());
    client.emplace(host.context);
    auto call = client->get(server.url());
    Peer peer = server.accept_request();
    host.runtime.undeploy(host.context.deployment_id()).get();
    CHECK(failure_of(std::move(call)).code() == Errc::closed);
    CHECK(is_closed(peer));
    CHECK(host.failures.lines() == Lines{});
  }
  CHECK(failure_of(client->get(server.url())).code() == Errc::closed);
  CHECK(client->close().result().get());
}
