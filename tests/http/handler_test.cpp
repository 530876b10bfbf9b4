// What a handler sees of a request, and the ways in which it may answer or fail to.

#include <tests/http/site.hpp>

using namespace support;
using namespace std::chrono_literals;
using gyre::http::Request;

TEST_CASE("the head can be read on any thread, and outlives its connection") {
  Site site(each_context_kind());
  Client client = site.connect();
  client.send(
      "DELETE /hold HTTP/1.1\r\nHost: test\r\nX-Tag: \t one two \r\nEmpty:\r\nx-tag:caf\xc3\xa9\r\n\r\n");
  const Request request = site.held();
  request.response().end();
  CHECK(client.ask(get("/overwrites-the-buffer")).status == 200);
  client.close();

  CHECK(request.method() == "DELETE");
  CHECK(request.target() == "/hold");
  CHECK((request.header("X-TAG") == "one two"));
  CHECK((request.header("empty") == ""));
  CHECK_FALSE(request.header("X-Ta").has_value());
  Lines headers;
  for (const auto& [name, value] : request.headers())
    headers.push_back(std::string(name).append("=").append(value));
  CHECK(headers == Lines{"Host=test", "X-Tag=one two", "Empty=", "x-tag=caf\xc3\xa9"});
  CHECK(request.remote_address().to_string() == "127.0.0.1:" + std::to_string(client.local_port()));
}

TEST_CASE("a handler runs on the server's context") {
  const Site site(each_context_kind());
  Client client = site.connect_to([context = site.context](const Request& request) {
    request.response().end(context.is_current() && gyre::on_worker_thread() == context.is_worker() ? "yes"
                                                                                                   : "no");
  });
  CHECK(client.ask(get("/")).body == "yes");
}

TEST_CASE("headers are replaced or added, and the framing stays the server's") {
  const Site site(ContextKind::loop);
  Client client = site.connect_to([](const Request& request) {
    const gyre::http::Response& response = request.response();
    response.add_header("x-one", "a").add_header("Set-Cookie", "a=1").add_header("X-ONE", "b");
    response.header("X-One", "c").add_header("Set-Cookie", "b=2").header("Date", "today");
    response.header("content-length", "99").header("Transfer-Encoding", "chunked").status(299).end("body");
  });
  CHECK(client.ask(get("/")).head ==
        "HTTP/1.1 299 \r\nSet-Cookie: a=1\r\nX-One: c\r\nSet-Cookie: b=2\r\nDate: today\r\nContent-Length: "
        "4\r\n\r\n");
}

TEST_CASE("no header or status can break out of its line") {
  Site site(ContextKind::loop);
  Client client = site.connect();
  client.send(get("/hold"));
  const gyre::http::Response response = site.held().response();
  for (const std::string& text : Lines{"a\r\nInjected: b", "a\nb", "a\rb", std::string("a\0b", 3), "a\x7f"}) {
    CHECK_THROWS_AS(response.header("Name", text), gyre::Error);
    CHECK_THROWS_AS(response.add_header("Name", text), gyre::Error);
    CHECK_THROWS_AS(response.header(text, "value"), gyre::Error);
  }
  for (const char* name : {"", "a b", "a:b", "caf\xc3\xa9"})
    CHECK_THROWS_AS(response.header(name, "value"), gyre::Error);
  for (const int status : {-1, 100, 199, 600}) CHECK_THROWS_AS(response.status(status), gyre::Error);
  response.header("Date", "a\tb \xc3\xa9").end();
  CHECK(client.reply().head == "HTTP/1.1 200 OK\r\nDate: a\tb \xc3\xa9\r\nContent-Length: 0\r\n\r\n");
}

TEST_CASE("a handler that throws is reported, and the client gets a 500 with no detail") {
  Site site(each_context_kind());
  Client client = site.connect_to([kept = std::optional<Request>()](const Request& request) mutable {
    request.response().header("X-Detail", "secret");
    if (request.target() == "/keep") kept = request;
    if (request.target() == "/answer") request.response().end("answered");
    throw std::runtime_error("secret");
  });
  for (const char* target : {"/", "/keep"}) {
    const Reply reply = client.ask(post(target, "unread"));
    CHECK(reply.status == 500);
    CHECK_FALSE(contains(reply.head + reply.body, "secret"));
  }
  CHECK(client.ask(get("/answer")).body == "answered");
  CHECK(client.ask(get("/")).status == 500);
  CHECK(site.failures.wait_for("secret", 4));
}

TEST_CASE("the log names the request that has failed, without its secrets") {
  support::CapturedLog log;
  const Site site(each_context_kind());
  site.context.on_exception({});
  catch_up(site.context);
  Client client = site.connect_to([](const Request& /*request*/) { throw std::runtime_error("broken"); });
  CHECK(client.ask(get("http://me:secret@test/a?key=secret")).status == 500);
  CHECK(log.wait_for("Unhandled failure of GET /a in support::Scripted (deployment 1): broken"));
}

TEST_CASE("dropping the last handle answers 500, with a warning") {
  support::CapturedLog log;
  Site site(each_context_kind());
  CHECK(site.connect_to([](const Request& /*request*/) {}).ask(get("/lost?key=1")).status == 500);
  CHECK(log.wait_for("GET /lost gets a 500"));

  Client client = site.connect();
  client.send(get("/hold") + get("/next"));
  std::optional<gyre::http::Response> response = site.held().response();
  site.settle();
  CHECK(client.is_quiet());
  response.reset();
  CHECK(client.reply().status == 500);
  CHECK(client.reply().body == "/next");
}

TEST_CASE("calls from another thread are copied, and keep their order") {
  Site site(each_context_kind());
  Client client = site.connect();
  client.send(get("/hold"));
  const Request request = site.held();
  Signal go_on;
  site.context.run_on_context([&] { go_on.wait(); });
  std::string text(100, 'a');
  request.response().status(404).status(201).header("X", "first").header("X", text).end(text);
  text.assign(100, 'b');
  go_on.set();
  const Reply reply = client.reply();
  CHECK(reply.status == 201);
  CHECK(reply.values("X") == Lines{std::string(100, 'a')});
  CHECK(reply.body == std::string(100, 'a'));
}

TEST_CASE("only the first answer counts") {
  Site site(each_context_kind());
  Client client = site.connect();
  client.send(get("/hold") + get("/hold"));
  const Request first = site.held();
  std::thread rival([first] { first.response().end("one"); });
  first.response().end("one");
  rival.join();
  const Request second = site.held();
  first.response().status(404).end("again");
  second.response().end("two");
  CHECK(client.reply().body == "one");
  const Reply reply = client.reply();
  CHECK(reply.status == 200);
  CHECK(reply.body == "two");
}

TEST_CASE("an answer to a client that has gone reaches nobody else") {
  Site site(each_context_kind());
  const std::size_t descriptors = open_descriptors();
  Client gone = site.connect();
  gone.send(get("/hold"));
  const Request request = site.held();
  gone.reset();
  REQUIRE(eventually([&] { return open_descriptors() == descriptors; }));

  Client heir = site.connect();  // of its descriptor and its memory
  heir.send(get("/hold"));
  const Request own = site.held();
  request.response().end("stale");
  own.response().end("own");
  CHECK(heir.reply().body == "own");
}

TEST_CASE("a coroutine handler may wait, and may fail") {
  Site site(each_context_kind());
  Client client = site.connect_to([context = site.context](const Request& request) -> gyre::Future<> {
    const std::string body = co_await request.body();
    const std::string doubled = co_await context.execute_blocking([&] { return body + body; });
    if (body == "throw") throw std::runtime_error("secret");
    if (body != "drop") request.response().end(std::string(request.target()) + doubled);
  });
  client.send(post("/", "throw") + post("/", "drop") + post("/", "ab"));
  CHECK(client.reply().status == 500);
  CHECK(client.reply().status == 500);
  CHECK(client.reply().body == "/abab");
  CHECK(site.failures.lines() == Lines{"secret"});
}

TEST_CASE("a coroutine handler's closure and request live until it ends, even past its server") {
  std::atomic<int> living = 0;
  Journal seen;
  const Site site(each_context_kind());
  const std::string text(100, 'x');
  const gyre::http::Server server =
      gyre::http::serve(site.context, {},
                        [&seen, text, context = site.context,
                         tracked = Tracked(living)](const Request& request) -> gyre::Future<> {
                          request.response().end();
                          co_await context.sleep(1h);
                          seen.add(text + std::string(request.target()));
                        })
          .get();
  CHECK(Client(server.port()).ask(get("/target")).status == 200);
  server.close().get();
  site.settle();
  CHECK(living == 1);
  site.clock.advance(1h);
  CHECK(seen.lines() == Lines{text + "/target"});
  CHECK(living == 0);
}
