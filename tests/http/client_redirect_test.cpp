#include <tests/http/scripted_server.hpp>

using namespace support;
using namespace std::chrono_literals;
using gyre::Errc;
using HttpClient = gyre::http::Client;

namespace {

std::string redirect(int status, std::string_view location) {
  return response("moved", fmt::format("Location: {}\r\n", location), status);
}

}  // namespace

TEST_CASE("a redirect keeps the method and the body, or becomes a GET, on the same connection") {
  struct Row {
    std::string method;
    int status;
    std::string then;
  };
  const Host host(each_context_kind());
  const ScriptedServer server;
  for (const Row& row : {Row{"POST", 301, "GET"},
                         {"POST", 302, "GET"},
                         {"PUT", 302, "PUT"},
                         {"PUT", 303, "GET"},
                         {"POST", 307, "POST"},
                         {"POST", 308, "POST"}}) {
    CAPTURE(row.status);
    auto call = HttpClient(host.context)
                    .send({.method = row.method, .url = server.url("/a/b"), .body = gyre::Json(7)});
    Peer peer = server.accept_request();
    CHECK(peer.read(1) == "7");
    peer.send(redirect(row.status, "../c?d"));
    const std::string head = answer(peer, response("there"));
    CHECK(head.starts_with(row.then + " /c?d "));
    CHECK(contains(head, "Content-") == (row.then != "GET"));
    if (row.then != "GET") CHECK(peer.read(1) == "7");
    const gyre::http::ClientResponse last = call.get();
    CHECK(last.body() == "there");
    CHECK(last.url() == server.url("/c?d"));
  }
}

TEST_CASE("credentials and cookies follow within an origin, and not to another") {
  const Host host;
  const ScriptedServer server;
  const ScriptedServer other;
  const gyre::http::Headers headers{{"Authorization", "secret"},
                                    {"cookie", "secret"},
                                    {"X-Api-Key", "secret"},
                                    {"Host", "secret"},
                                    {"Accept-Language", "nl"}};
  auto call = HttpClient(host.context).get(server.url(), headers);
  Peer peer = server.accept_request();
  peer.send(redirect(302, "/same"));
  CHECK(contains(answer(peer, redirect(302, other.url())), "Authorization: secret\r\ncookie: secret\r\n"));
  Peer stranger = other.accept();
  const std::string head = answer(stranger, response(""));
  CHECK_FALSE(contains(head, "secret"));
  CHECK(contains(head, "Host: " + other.place()));
  CHECK(contains(head, "Accept-Language: nl"));
  CHECK(call.get().ok());
}

TEST_CASE("redirects have a limit, and share the call's deadline") {
  const Host host;
  const ScriptedServer server;
  const HttpClient client(host.context, {.max_redirects = 2});
  auto call = client.get(server.url());
  Peer peer = server.accept();
  for (int turn = 0; turn < 3; ++turn) answer(peer, redirect(307, "/"));
  CHECK(failure_of(std::move(call)).code() == Errc::limit_exceeded);

  call = client.get(server.url());
  peer = server.accept_request();
  host.clock.advance(59s);
  peer.send(redirect(307, "/"));
  answer(peer, "");
  host.clock.advance(1s);
  CHECK(failure_of(std::move(call)).code() == Errc::timeout);
}

TEST_CASE("a redirect's body is not waited for") {
  const Host host;
  const ScriptedServer server;
  auto call = HttpClient(host.context, {.max_connections = 1}).get(server.url());
  Peer endless = server.accept_request();
  endless.send("HTTP/1.1 302 Found\r\nLocation: /b\r\n\r\n");
  Peer peer = server.accept_request();
  peer.send(response("b"));
  CHECK(call.get().body() == "b");
}

TEST_CASE("a redirect that cannot be followed is the answer, and one to no URL is malformed") {
  const Host host;
  const ScriptedServer server;
  const auto outcome_of = [&](gyre::Future<gyre::http::ClientResponse> call, std::string_view reply) {
    Peer peer = server.accept_request();
    peer.send(reply);
    return call.result().get();
  };
  const auto client = [&](std::size_t most = 16) {
    return HttpClient(host.context, {.max_redirects = most});
  };
  const auto stream = [](const gyre::net::Writer& writer) { writer.write("once"); };
  CHECK(outcome_of(client(0).get(server.url()), redirect(302, "/b")).value().body() == "moved");
  CHECK(outcome_of(client().get(server.url()), response("", "", 302)).value().status() == 302);
  CHECK(outcome_of(client().post(server.url(), stream), redirect(307, "/b")).value().status() == 307);
  CHECK(outcome_of(client().get(server.url()), redirect(302, "mailto:x")).error().code() == Errc::malformed);
}
