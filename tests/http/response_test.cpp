// Text, JSON, redirects, cookies and server-sent events.

#include <tests/http/site.hpp>

using namespace support;
using namespace std::chrono_literals;
using gyre::http::EventStream;
using gyre::http::Request;
using gyre::http::Response;
using gyre::http::SameSite;

TEST_CASE("text and JSON have a type, unless one was set") {
  Site site(each_context_kind());
  Client client = site.connect();
  held_response(site, client).text("caf\xc3\xa9");
  Reply reply = client.reply();
  CHECK(reply.values("Content-Type") == Lines{"text/plain; charset=utf-8"});
  CHECK(reply.body == "caf\xc3\xa9");

  held_response(site, client).header("X-Other", "1").json(gyre::Json::parse(R"({ "a": [1, "<\n"] })"));
  reply = client.reply();
  CHECK(reply.values("Content-Type") == Lines{"application/json"});
  CHECK(reply.body == R"({"a":[1,"<\n"]})");

  held_response(site, client).header("content-type", "application/problem+json").json(7);
  reply = client.reply();
  CHECK(reply.value("content-type") == "application/problem+json");
  CHECK(reply.values("Content-Type").empty());
  CHECK(reply.body == "7");
}

TEST_CASE("a redirect's location stays a URL") {
  Site site(ContextKind::loop);
  Client client = site.connect();
  const Response response = held_response(site, client);
  CHECK_THROWS_AS(response.redirect("/", 304), gyre::Error);
  response.redirect("/\\caf\xc3\xa9 %20?a=b&c\r\nSet-Cookie: x#top");
  Reply reply = client.reply();
  CHECK(reply.status == 302);
  CHECK(reply.value("Location") == "/%5Ccaf%C3%A9%20%20?a=b&c%0D%0ASet-Cookie:%20x#top");

  held_response(site, client).redirect("https://[::1]:8443/a", 308);
  reply = client.reply();
  CHECK(reply.status == 308);
  CHECK(reply.value("Location") == "https://[::1]:8443/a");
}

TEST_CASE("cookies have safe defaults, and the attributes that are asked for") {
  Site site(ContextKind::loop);
  Client client = site.connect();
  held_response(site, client)
      .cookie("id", "a+b/c=")
      .cookie("theme", "dark; Path=/x",
              {.max_age = 1h,
               .path = "/app",
               .domain = "example.org",
               .http_only = false,
               .same_site = SameSite::strict})
      .cookie("embed", "1", {.same_site = SameSite::none})
      .cookie("__Host-id", "1")
      .clear_cookie("old")
      .end();
  CHECK(client.reply().values("Set-Cookie") ==
        Lines{"id=a+b/c=; Path=/; HttpOnly; SameSite=Lax",
              "theme=dark%3B%20Path=/x; Path=/app; Domain=example.org; Max-Age=3600; SameSite=Strict",
              "embed=1; Path=/; HttpOnly; SameSite=None; Secure",
              "__Host-id=1; Path=/; HttpOnly; SameSite=Lax; Secure",
              "old=; Path=/; Max-Age=0; HttpOnly; SameSite=Lax"});

  held_response(site, client, "X-Forwarded-Proto: https\r\n")
      .cookie("a", "1")
      .cookie("b", "2", {.secure = false})
      .end();
  CHECK(client.reply().values("Set-Cookie") ==
        Lines{"a=1; Path=/; HttpOnly; SameSite=Lax; Secure", "b=2; Path=/; HttpOnly; SameSite=Lax"});
}

TEST_CASE("a cookie's value comes back as it was set, whatever its bytes") {
  Site site(ContextKind::loop);
  Client client = site.connect();
  const std::string value = '"' + pattern(256) + "%41\"";
  held_response(site, client).cookie("all", value).end();
  const std::string field = client.reply().value("Set-Cookie");
  client.send(get("/hold", "Cookie: " + field.substr(0, field.find(';')) + "\r\n"));
  CHECK((site.held().cookie("all") == value));
}

TEST_CASE("a cookie that would break its header, or that browsers drop, is refused") {
  Site site(ContextKind::loop);
  Client client = site.connect();
  const Response response = held_response(site, client);
  CHECK_THROWS_AS(response.cookie("a=b", "1"), gyre::Error);
  CHECK_THROWS_AS(response.cookie("", "1"), gyre::Error);
  CHECK_THROWS_AS(response.cookie("a", std::string(4096, 'x')), gyre::Error);
  CHECK_THROWS_AS(response.cookie("a", "1", {.path = "/;Secure"}), gyre::Error);
  CHECK_THROWS_AS(response.cookie("a", "1", {.domain = "a\r\nb"}), gyre::Error);
  CHECK_THROWS_AS(response.cookie("a", "1", {.secure = false, .same_site = SameSite::none}), gyre::Error);
  CHECK_THROWS_AS(response.cookie("__Host-a", "1", {.path = "/x"}), gyre::Error);
  response.end();
  CHECK(client.reply().values("Set-Cookie").empty());
}

TEST_CASE("an event's data cannot leave its event") {
  Site site(each_context_kind());
  Client client = site.connect();
  const EventStream events = held_response(site, client).events();
  const Reply reply = client.read_head();
  CHECK(reply.value("Content-Type") == "text/event-stream");
  CHECK(reply.value("Cache-Control") == "no-cache");

  events.send(" a\n\nevent: x\r\rid: y\r\n").get();
  CHECK(next_chunk(client) == "data:  a\ndata: \ndata: event: x\ndata: \ndata: id: y\ndata: \n\n");
  CHECK_THROWS_AS(events.send({.name = "a\ndata: b"}), gyre::Error);
  CHECK_THROWS_AS(events.send({.id = "a\r"}), gyre::Error);
  events.send({.data = "", .name = "tick", .id = "7", .retry = 2s}).get();
  CHECK(next_chunk(client) == "event: tick\nid: 7\nretry: 2000\ndata: \n\n");

  events.end();
  CHECK(next_chunk(client).empty());
  CHECK(failure_of(events.send("late")).code() == gyre::Errc::closed);
  CHECK(client.ask(get("/next")).body == "/next");
}

TEST_CASE("comments keep an event stream alive, and find a client that has gone") {
  Site site(each_context_kind());
  Client client = site.connect();
  const EventStream events = held_response(site, client).events({.keep_alive = 100s});
  client.read_head();
  site.settle();
  site.clock.advance(100s);
  CHECK(next_chunk(client) == ":\n\n");

  gyre::Future<> ended = events.ended();
  client.close();
  CHECK(eventually([&] {
    site.clock.advance(100s);
    return ended.is_ready();
  }));
  ended.get();
  CHECK(site.failures.lines().empty());
}

TEST_CASE("an event stream ends when its server closes") {
  Site site(each_context_kind());
  Client client = site.connect();
  const EventStream events = held_response(site, client).events();
  client.read_head();
  gyre::Future<> closed = site.server.close();
  CHECK(next_chunk(client).empty());
  CHECK(client.is_at_end());
  client.close();
  closed.get();
  events.ended().get();
}

TEST_CASE("an event stream ends with its last handle") {
  const Site site(each_context_kind());
  Client client = site.connect_to([](const Request& request) { request.response().events().send("only"); });
  client.send(get("/"));
  client.read_head();
  CHECK(next_chunk(client) == "data: only\n\n");
  CHECK(next_chunk(client).empty());
}
