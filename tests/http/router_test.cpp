// Routes, middleware and error handlers.

#include <tests/http/site.hpp>

using namespace support;
using namespace std::chrono_literals;
using gyre::Error;
using gyre::Future;
using gyre::http::failure;
using gyre::http::Next;
using gyre::http::Request;
using gyre::http::Router;

namespace {

/// Answers with its name and these parameters.
auto says(std::string name, Lines parameters = {}) {
  return [name = std::move(name), parameters = std::move(parameters)](const Request& request) {
    std::string text = name;
    for (const std::string& each : parameters) text += fmt::format(" {}={}", each, request.param(each));
    request.response().header("X-Route", name).end(text);
  };
}

auto notes(Journal& journal, std::string line) {
  return [&journal, line = std::move(line)](const Request& /*request*/, const Next& next) {
    journal.add(line);
    next();
  };
}

void throws_secret(const Request& request) {
  request.response().header("X-Detail", "secret");
  throw std::runtime_error("secret");
}

/// `line` is a method and a target.
Reply reply_to(Client& client, std::string_view line, std::string_view headers = {}) {
  client.send(fmt::format("{} HTTP/1.1\r\nHost: test\r\n{}\r\n", line, headers));
  return line.starts_with("HEAD") ? client.read_head() : client.reply();
}

std::string answer_to(Client& client, std::string_view line) {
  const Reply reply = reply_to(client, line);
  return fmt::format("{} {}", reply.status, reply.body);
}

std::string error_of(const gyre::Callback<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace

TEST_CASE("the most specific route for the method answers, in whichever order they were added") {
  const Site site(ContextKind::loop);
  Router router;
  SUBCASE("directly") {}
  SUBCASE("behind middleware") {
    router.use([](const Request& /*request*/, const Next& next) { return next(); });
  }
  router.get("/files/*", says("files", {"*"})).get("/files/:name/info", says("info", {"name"}));
  router.get("/users/:id", says("user", {"id"})).get("/users/me", says("me")).post("/users/new", says("new"));
  router.get("/", says("home")).put("/caf\xc3\xa9 au lait/", says("cafe")).get("/files/a/b", says("ab"));
  router.route("*", "/any", says("any")).get("/any", says("get")).del("/users/:user", says("del", {"user"}));
  router.route("HEAD", "/", says("head"));
  router.patch("/n/:n",
               [](Request request) { request.response().end(std::to_string(request.param<int>("n") + 1)); });
  Client client = site.connect_to(router);

  CHECK(answer_to(client, "GET /") == "200 home");
  CHECK(answer_to(client, "GET /users/me") == "200 me");
  CHECK(answer_to(client, "GET http://test//users/m%65/?a=%") == "200 me");
  CHECK(answer_to(client, "GET /users/a%20b+%2541") == "200 user id=a b+%41");
  CHECK(answer_to(client, "GET /users/new") == "200 user id=new");
  CHECK(answer_to(client, "GET /users/:id") == "200 user id=:id");
  CHECK(answer_to(client, "DELETE /users/me") == "200 del user=me");
  CHECK(answer_to(client, "PUT /caf%C3%A9%20au%20lait") == "200 cafe");
  CHECK(answer_to(client, "GET /files/a/info") == "200 info name=a");
  CHECK(answer_to(client, "GET /files/a/b/c%20d/") == "200 files *=a/b/c d/");
  CHECK(answer_to(client, "GET /files/") == "200 files *=");
  CHECK(answer_to(client, "GET /files") == "200 files *=");
  CHECK(answer_to(client, "PROPFIND /any") == "200 any");
  CHECK(answer_to(client, "PATCH /n/41") == "200 42");
  CHECK(answer_to(client, "PATCH /n/4x").starts_with("400 \"n\" must be an integer"));
  CHECK(reply_to(client, "HEAD /any").value("X-Route") == "get");
  CHECK(reply_to(client, "HEAD /").value("X-Route") == "head");
  CHECK(reply_to(client, "HEAD /users/7").value("Content-Length") == "9");

  for (const char* line :
       {"GET /users", "GET /users/", "GET /users/1/2", "GET /filesx", "GET /Any", "OPTIONS *"})
    CHECK(answer_to(client, line) == "404 Not Found");
  CHECK(answer_to(client, "POST /files/a") == "405 Method Not Allowed");
  CHECK(reply_to(client, "PUT /users/new").value("Allow") == "DELETE, GET, HEAD, POST");
}

TEST_CASE("a malformed or conflicting route is an error when it is added") {
  Router router;
  const auto adding = [&](const char* pattern) { return error_of([&] { router.get(pattern, says("")); }); };
  for (const char* pattern : {"", "a", "/a//b", "/a?b", "/a%20b", "/{id}", "/a/../b", "/\xff", "/a\n",
                              "/:", "/:a.json", "/:a/:a", "/a*", "/*/a"})
    CHECK(adding(pattern).starts_with("the pattern \""));
  router.get("/a/:id", says("")).get("/b/*", says(""));
  CHECK(adding("/a/:name/") == "the route GET /a/:name matches the same requests as GET /a/:id");
  CHECK(contains(adding("/b/*"), "the same requests"));
  CHECK(contains(error_of([&] { router.route("get", "/", says("")); }), "in capitals"));
  CHECK(contains(error_of([&] { router.mount("/c/*", Router()); }), "leave out the *"));
  CHECK(contains(error_of([&] { router.mount("/c", router); }), "itself"));

  Router inner;
  inner.get("/:id", says(""));
  CHECK(contains(error_of([&] { router.mount("/a", inner); }), "the same requests"));
  CHECK(contains(error_of([&] { router.mount("/c/:id", inner); }), "has :id twice"));
  router.mount("/c", inner);
  CHECK(contains(error_of([&] { inner.get("/late", says("")); }), "cannot change"));
}

TEST_CASE("parameters outlive the router") {
  std::optional<Request> kept;
  {
    const Site site(ContextKind::loop);
    Client client =
        site.connect_to(Router().get("/a/:long_enough_for_the_heap/*", [&](const Request& request) {
          kept = request;
          request.response().end();
        }));
    CHECK(client.ask(get("/a/b%20c/d")).status == 200);
  }
  CHECK(kept->param("long_enough_for_the_heap") == "b c");
}

TEST_CASE("middleware runs from the outside in, and can wait, answer and pass data on") {
  Journal journal;
  Site site(each_context_kind());
  Router posts;
  posts.get("/:post", [&](const Request& request) -> Future<> {
    co_await site.context.execute_blocking([] {});
    journal.add("route");
    request.response().end(
        fmt::format("{} {}", request.get<std::string>("user").value(), request.param("post")));
  });
  posts.use([&](const Request& request, const Next& next) -> Future<> {
    request.put("user", co_await site.context.execute_blocking([request] { return request.param("id"); }));
    if (request.param("id") == "eve") request.response().status(403).end("no");
    co_await next();
    journal.add("after");
    request.response().end("late");
  });
  Router router;
  router.mount("/users/:id/posts", posts).use("/users", notes(journal, "users"));
  router.use(notes(journal, "first")).use(notes(journal, "second")).use("/user", notes(journal, "never"));
  Client client = site.connect_to(router);

  CHECK(answer_to(client, "GET /users/ada/posts/7") == "200 ada 7");
  REQUIRE(journal.wait_for("after"));
  CHECK(journal.lines() == Lines{"first", "second", "users", "route", "after"});
  CHECK(answer_to(client, "GET /users/eve/posts/7") == "403 no");
  CHECK(journal.wait_for("after", 2));
  CHECK(journal.count("route") == 1);
}

TEST_CASE("no spelling of a path, and no other route, gets past a prefix's middleware") {
  const Site site(ContextKind::loop);
  Router router;
  router.get("/admin/keys", says("keys")).get("/:id/secret", says("secret")).get("/*", says("rest"));
  router.use("/admin", [](const Request& /*request*/, const Next& /*next*/) { throw failure(401); });
  router.use("/users/:id", [](const Request& request, const Next& /*next*/) {
    throw failure(403, std::string(request.param("id")));
  });
  Client client = site.connect_to(router);
  for (const char* target : {"/admin", "/admin/", "/admin/keys", "//admin//keys", "/%61dmin/keys",
                             "/admin/secret", "/admin/none", "http://test/admin/keys", "/admin?/../"})
    CHECK(client.ask(get(target)).status == 401);
  for (const char* target : {"/x/../admin/keys", "/./admin/keys", "/x/%2e%2e/admin/keys", "/admin%2fkeys",
                             "/%2Fadmin/keys", "/admin%00/keys", "/admin#/keys", "/admin/..", "/%c0%afadmin"})
    CHECK(client.ask(get(target)).status == 400);
  CHECK(answer_to(client, "GET /users/secret") == "403 secret");
  CHECK(answer_to(client, "GET /administrator") == "200 rest");
}

TEST_CASE("next may be called later from another thread, but only once") {
  Journal journal;
  Site site(ContextKind::loop);
  Router router;
  router.route("*", "/*", [&](const Request& request) {
    journal.add(site.context.is_current() ? "route" : "elsewhere");
    request.response().end("ok");
  });
  router.use("/job", [&](const Request& /*request*/, const Next& next) {
    site.context.execute_blocking([next] { next(); });
  });
  router.use("/twice", [](const Request& /*request*/, const Next& next) {
    next();
    next();
  });
  router.use("/never", [](const Request& /*request*/, const Next& /*next*/) {});
  Client client = site.connect_to(router);
  CHECK(answer_to(client, "GET /job") == "200 ok");
  CHECK(answer_to(client, "GET /twice") == "200 ok");
  CHECK(site.failures.wait_for("next() twice"));
  CHECK(client.ask(get("/never")).status == 500);
  CHECK(journal.lines() == Lines{"route", "route"});
}

TEST_CASE("middleware can put a deadline on what is behind it, through other middleware") {
  Signal is_waiting;
  Site site(ContextKind::loop);
  Router router;
  router.use([](Request /*request*/, Next next) -> Future<> {
    if (!co_await next().timeout(5s).result()) throw failure(503);
  });
  router.use(gyre::http::access_log([](const auto& /*record*/) {})).use(gyre::http::cors({.origins = {"*"}}));
  router.get("/", [&](Request /*request*/) -> Future<> {
    is_waiting.set();
    co_await site.context.sleep(1h);
  });
  Client client = site.connect_to(router);
  client.send(get("/"));
  is_waiting.wait();
  site.settle();
  site.clock.advance(5s);
  CHECK(client.reply().status == 503);
}

TEST_CASE("failures go to the error handlers from the inside out, and a fault is never silent") {
  Site site(each_context_kind());
  Router router;
  router.get("/:area/throw", &throws_secret);
  router.get("/:area/later", [&](Request request) -> Future<> {
    co_await site.context.execute_blocking([] {});
    throws_secret(request);
  });
  router.get("/:area/begun", [](const Request& request) {
    request.response().header("Content-Length", "10").write("part");
    throw failure(400);
  });
  router.on_error("/:area", [](const Request& request, const Error& error) {
    const std::string_view area = request.param("area");
    if (area == "mapped") throw failure(409);
    if (area == "broken") throw std::runtime_error("second");
    if (area == "handled") return request.response().status(200).end("fine");
    if (area != "looks") error.raise();
  });
  router.on_error([&](const Request& request, const Error& error) -> Future<> {
    co_await site.context.execute_blocking([] {});
    request.response().end(fmt::format("<{}>", gyre::http::message_of(error)));
  });
  Client client = site.connect_to(router);

  CHECK(answer_to(client, "GET /a/none") == "404 <Not Found>");
  CHECK(answer_to(client, "GET /%") == "400 <the path has a % without two hexadecimal digits>");
  CHECK(reply_to(client, "PUT /a/throw").value("Allow") == "GET, HEAD");
  CHECK(answer_to(client, "GET /looks/none") == "404 Not Found");
  CHECK(answer_to(client, "GET /mapped/throw") == "409 <Conflict>");
  CHECK(answer_to(client, "GET /handled/later") == "200 fine");
  site.settle();
  CHECK(site.failures.lines().empty());

  for (const char* line : {"GET /a/throw", "GET /a/later", "GET /broken/throw"}) {
    const Reply reply = reply_to(client, line);
    CHECK(reply.body == "<Internal Server Error>");
    CHECK_FALSE(contains(reply.head, "secret"));
  }
  REQUIRE(site.failures.wait_for("second"));
  CHECK(site.failures.count("secret") == 3);
  CHECK_THROWS(client.ask(get("/a/begun")));
}

TEST_CASE("CORS answers preflights, and its headers are on errors too") {
  const Site site(ContextKind::loop);
  Router router;
  router.use(
      gyre::http::cors({.origins = {"https://a.test"}, .exposed_headers = {"ETag"}, .credentials = true}));
  router.get("/ok", says("ok")).get("/throw", &throws_secret).get("/drop", [](const Request& /*request*/) {});
  router.post("/body", [](const Request& request) -> gyre::Future<> { co_await request.body(); });
  Client client = site.connect_to(router);
  const std::string listed = "Origin: https://a.test\r\n";
  const std::string other = "Origin: https://a.test.other.test\r\n";
  const std::string asks = "Access-Control-Request-Method: PUT\r\n";

  const Reply preflight = reply_to(client, "OPTIONS /ok", listed + asks);
  CHECK(preflight.status == 204);
  CHECK(preflight.value("Access-Control-Allow-Origin") == "https://a.test");
  CHECK(preflight.value("Access-Control-Allow-Credentials") == "true");
  CHECK(contains(preflight.value("Access-Control-Allow-Methods"), "PUT"));
  CHECK(preflight.value("Access-Control-Allow-Headers") == "Authorization, Content-Type");
  CHECK(preflight.value("Access-Control-Max-Age") == "600");
  CHECK(reply_to(client, "OPTIONS /ok", other + asks).status == 403);
  CHECK(reply_to(client, "OPTIONS /ok", listed).status == 405);
  for (const std::string& headers : Lines{"", other}) {
    const Reply reply = reply_to(client, "GET /ok", headers);
    CHECK(reply.value("Vary") == "Origin");
    CHECK_FALSE(contains(reply.head, "Access-Control"));
  }
  for (const std::string& request :
       {get("/ok", listed), get("/none", listed), get("/..", listed), get("/throw", listed),
        get("/drop", listed), post_head("/body", huge, listed)}) {
    const Reply reply = client.ask(request);
    CHECK(reply.values("Access-Control-Allow-Origin") == Lines{"https://a.test"});
    CHECK(reply.value("Access-Control-Expose-Headers") == "ETag");
    CHECK_FALSE(contains(reply.head, "secret"));
  }

  Client open = site.connect_to(Router().use(gyre::http::cors({.origins = {"*"}})));
  CHECK(reply_to(open, "GET /", other).value("Access-Control-Allow-Origin") == "*");
}

TEST_CASE("CORS options that cannot work are refused") {
  for (const char* origin : {"a.test", "https://a.test/", "https://*.a.test", "https://a.test:443", "null"})
    CHECK_THROWS_AS((void)gyre::http::cors({.origins = {origin}}), Error);
  CHECK_THROWS_AS((void)gyre::http::cors({}), Error);
  CHECK_THROWS_AS((void)gyre::http::cors({.origins = {"*"}, .credentials = true}), Error);
  CHECK_THROWS_AS((void)gyre::http::cors({.origins = {"*"}, .headers = {"A, B"}}), Error);
}

TEST_CASE("the access log has a line for every outcome, without the query") {
  CapturedLog log;
  Signal is_held;
  const Site site(ContextKind::loop);
  Router router;
  router.use(gyre::http::access_log()).get("/ok", says("four")).get("/drop", [](const Request& /*request*/) {
  });
  router.get("/hold", [&](Request request) -> Future<> {
    is_held.set();
    co_await request.response().done();
  });
  Client client = site.connect_to(router);
  for (const char* target : {"/ok?token=secret", "/drop", "/a%0Ab"}) client.ask(get(target));
  client.send(get("/hold"));
  is_held.wait();
  client.reset();
  for (const char* line :
       {"127.0.0.1 GET /ok 200 4 B ", "GET /drop 500 ", "GET /a%0Ab 400 ", "GET /hold gone 0 B"})
    CHECK(log.wait_for(line));
  CHECK(log.count("secret") == 0);
}
