// The decoded parts of a request, and what a client gets for bad input and for a handler's failure.

#include <tests/http/site.hpp>

using namespace support;
using gyre::Future;
using gyre::Json;
using gyre::http::failure;
using gyre::http::Request;

namespace {

constexpr std::string_view as_json = "Content-Type: application/json\r\n";
constexpr std::string_view as_form = "Content-Type: application/x-www-form-urlencoded\r\n";

std::string summary(const Reply& reply) { return fmt::format("{} {}", reply.status, reply.body); }

template <class Pairs>
std::string joined(const Pairs& pairs) {
  std::string text;
  for (const auto& [name, value] : pairs) text += fmt::format("[{}|{}]", name, value);
  return text;
}

}  // namespace

TEST_CASE("the path is decoded once, and one that could be read in two ways is refused") {
  Site site(ContextKind::loop);
  Client client = site.connect_to([](Request request) { request.response().end(request.path()); });
  const auto path_of = [&](std::string_view target) { return summary(client.ask(get(target))); };

  CHECK(path_of("/") == "200 /");
  CHECK(path_of("/a/b/?c=/../%zz") == "200 /a/b/");
  CHECK(path_of("/a%20b+c/caf%C3%a9%3F") == "200 /a b+c/caf\xc3\xa9?");
  CHECK(path_of("/%252e%252e/%252f") == "200 /%2e%2e/%2f");
  CHECK(path_of("//a///b//") == "200 /a/b/");
  CHECK(path_of("/.well-known/.../a..") == "200 /.well-known/.../a..");
  CHECK(path_of("/to/http://a/b") == "200 /to/http:/a/b");
  CHECK(path_of("http://host:1/a?b") == "200 /a");
  CHECK(path_of("http://host?b=/c") == "200 /");
  CHECK(path_of("*") == "200 *");

  for (const char* target : {"/.", "/a/../b", "/a/./b", "/a/%2e%2E", "/a/.%2e/", "http://host/../a"})
    CHECK(path_of(target) == "400 the path has a . or .. segment");
  for (const char* target : {"/%", "/%2", "/%zz", "/%2/a", "/%-1", "/%+1"})
    CHECK(path_of(target) == "400 the path has a % without two hexadecimal digits");
  for (const char* target : {"/%ff", "/%c0%af", "/%ed%a0%80"})
    CHECK(path_of(target) == "400 the path is not UTF-8");
  for (const char* target : {"/a%00", "/a%0d%0ab", "/%7f"})
    CHECK(path_of(target) == "400 the path has a control character");
  CHECK(path_of("/a%2Fb") == "400 the path has an escaped slash");
  CHECK(path_of("/a#b") == "400 the path has a fragment");
  CHECK(site.failures.lines().empty());
}

TEST_CASE("a query and a form are decoded alike") {
  Site site(ContextKind::loop);
  const auto handler = [](Request request) -> Future<> {
    request.response().end(request.method() == "GET" ? joined(request.query())
                                                     : joined(co_await request.form()));
  };
  Client client(gyre::http::serve(site.context, {.max_parameters = 4}, handler).get().port());
  const auto check = [&](const std::string& text, const std::string& expected) {
    CAPTURE(text);
    CHECK(contains(summary(client.ask(get("/?" + text))), expected));
    CHECK(contains(summary(client.ask(post("/", text, as_form))), expected));
  };
  check("a=1&a=2&b+c=x+y%2Bz&%C3%A9=%26%3D%0A", "200 [a|1][a|2][b c|x y+z][\xc3\xa9|&=\n]");
  check("&&flag&=v&e=&a=b=c;d?&&", "200 [flag|][|v][e|][a|b=c;d?]");
  check("a=100%", "has a % without two hexadecimal digits");
  check("%e9=1", "is not UTF-8");
  check("a&b&c&d&e", "has more than 4 parameters");
  CHECK(summary(client.ask(get("/"))) == "200 ");
  CHECK(client.ask(get("/?%")).status == 400);
  CHECK(client.ask(post("/", "%", as_form)).status == 400);
  CHECK(client.ask(post("/", "a=1", "Content-Type: multipart/form-data; boundary=x\r\n")).status == 415);
  CHECK(site.failures.lines().empty());
}

TEST_CASE("decoded parts and stored values are there for any thread") {
  Site site(ContextKind::loop);
  std::optional<Request> kept;
  Signal has_come;
  Client client = site.connect_to([&](const Request& request) {
    kept = request;
    has_come.set();
  });
  client.send(get("/a%20b?n=-7&n=8&big=256",
                  "Cookie: a=1; junk;b=\"x y\" ; e=\r\ncookie: a=2;t=Y+==;p=%3B%20;q=5%\r\n"));
  has_come.wait();
  const Request request = *kept;
  const auto views = [&] { return std::pair(request.path().data(), &request.query()); };
  Future<decltype(views())> on_loop = site.context.spawn(views);
  const auto here = views();
  CHECK(on_loop.get() == here);

  CHECK(request.path() == "/a b");
  CHECK(request.param("*") == "a b");
  CHECK_THROWS_WITH((void)request.param("id"), "the request's route has no parameter \"id\"");
  CHECK((request.query<int>("n") == -7));
  CHECK((request.query().all("n") == std::vector<std::string_view>{"-7", "8"}));
  CHECK_FALSE(request.query<int>("N").has_value());
  CHECK_THROWS_WITH((void)request.query<std::uint8_t>("big"), "\"big\" must be an integer from 0 to 255");
  CHECK(joined(request.cookies()) == "[a|1][b|x y][e|][a|2][t|Y+==][p|; ][q|5%]");
  CHECK((request.cookie("a") == "1"));
  CHECK_FALSE(request.cookie("A").has_value());

  request.put("user", 1);
  request.put("user", "ada");
  CHECK((request.get<std::string>("user") == "ada"));
  CHECK_FALSE(request.get<int>("other").has_value());
  CHECK_THROWS_AS((void)request.get<int>("user"), gyre::Error);

  request.fail(failure(409));
  CHECK(summary(client.reply()) == "409 Conflict");
}

TEST_CASE("JSON that is malformed, or not what the handler reads it as, is the client's mistake") {
  Site site(each_context_kind());
  Client client = site.connect_to([](Request request) -> Future<> {
    const Json order = co_await request.json();
    request.response().end(std::to_string(order.at("n").as<int>()));
  });
  const auto answer_to = [&](std::string_view body, std::string_view headers = as_json) {
    return summary(client.ask(post("/", body, headers)));
  };
  for (const char* type : {"", "Content-Type: Application/JSON ; charset=utf-8\r\n",
                           "Content-Type: application/merge-patch+json\r\n"})
    CHECK(answer_to(R"({"n":7})", type) == "200 7");
  CHECK(answer_to("\xEF\xBB\xBF{\r\n\"n\":7}\r\n") == "200 7");
  CHECK(answer_to(R"({"n":7})" + std::string(300'000, ' ')) == "200 7");

  for (const std::string& body : Lines{"", R"({"n":)", "\"\xff\"", std::string(300'000, '[')})
    CHECK(answer_to(body).starts_with("400 parse JSON: "));
  CHECK(answer_to("{}") == "400 JSON: \"n\" is missing");
  CHECK(answer_to(R"({"n":"7"})") == "400 JSON member \"n\": expected an integer, found a string");
  CHECK(answer_to("[]").starts_with("400 "));
  CHECK(answer_to("{}", as_form) == "415 the body's Content-Type must be application/json");
  CHECK(answer_to(R"({"n":7})", "Origin: http://other\r\n").starts_with("415 "));
  CHECK(answer_to(R"({"n":7})", "Origin: http://other\r\nContent-Type: application/json\r\n") == "200 7");
  CHECK(answer_to("{}", "Content-Encoding: gzip\r\n").starts_with("415 "));
  CHECK(site.failures.lines().empty());
}

TEST_CASE("a mistake in the server's own JSON is a fault") {
  Site site(ContextKind::loop);
  Client client = site.connect_to([](const Request& /*request*/) { (void)Json::object().at("secret"); });
  CHECK(summary(client.ask(get("/"))) == "500 Internal Server Error");
  CHECK(site.failures.wait_for("secret"));
}

TEST_CASE("a mistake is blamed on whoever's JSON it is about") {
  Site site(ContextKind::loop);
  Client client = site.connect_to([](Request request) -> Future<> {
    Json body = co_await request.json();
    for (const char* key : {"a", "b", "c"}) body[key] = 1;
    const Json copy = body;
    const auto first = copy["user"]["name"].as<std::string>() + body["city"].as<std::string>();
    request.response().end(first + Json::object().at("secret").dump());
  });
  for (const char* body : {"{}", R"({"user":"none"})", R"({"user":{"name":1}})", R"({"user":{"name":"a"}})"})
    CHECK(client.ask(post("/", body)).status == 400);
  CHECK(summary(client.ask(post("/", R"({"user":{"name":"a"},"city":"b"})"))) == "500 Internal Server Error");
  CHECK(site.failures.wait_for("secret"));
}

TEST_CASE("bad input gets its status from a chain of callbacks too") {
  Site site(ContextKind::loop);
  Client client = site.connect_to([](const Request& request) {
    request.json().then(
        [request](const Json& /*body*/) { request.response().end(request.query("a").value()); });
  });
  CHECK(summary(client.ask(post("/?a=b", "1"))) == "200 b");
  CHECK(client.ask(post("/?a=b", "{")).status == 400);
  CHECK(client.ask(post("/?a=b", std::string(300'000, '{'))).status == 400);
  CHECK(client.ask(post("/?a=b", "1", as_form)).status == 415);
  CHECK(client.ask(post("/?a=%", "1")).status == 400);
  site.settle();
  CHECK(site.failures.lines().empty());
}

TEST_CASE("a handler may catch bad input and answer in its own way") {
  const Site site(ContextKind::loop);
  Client client = site.connect_to([](Request request) -> Future<> {
    const gyre::Result<Json> body = co_await request.json().result();
    request.response().end(body.error().code() == gyre::Errc::bad_input ? co_await request.body() : "");
  });
  CHECK(summary(client.ask(post("/", "text"))) == "200 text");
}

TEST_CASE("a failure with a status keeps the handler's headers, but for those of another body") {
  Site site(ContextKind::loop);
  Client client = site.connect_to([](Request request) {
    request.response().header("WWW-Authenticate", "Bearer").header("Content-Type", "text/html");
    request.response()
        .header("Content-Encoding", "gzip")
        .header("Content-Length", "1")
        .header("ETag", "\"a\"");
    throw failure(request.query<int>("status").value(), "<who>?");
  });
  const Reply reply = client.ask(get("/?status=401"));
  CHECK(summary(reply) == "401 <who>?");
  CHECK(reply.value("WWW-Authenticate") == "Bearer");
  CHECK(reply.values("Content-Type") == Lines{"text/plain; charset=utf-8"});
  CHECK(reply.value("X-Content-Type-Options") == "nosniff");
  CHECK(reply.value("Content-Encoding") + reply.value("ETag") == "");
  CHECK(summary(client.ask(get("/?status=503"))) == "503 <who>?");
  CHECK(site.failures.lines().empty());

  CHECK(summary(client.ask(get("/?status=200"))) == "500 Internal Server Error");
  CHECK(site.failures.wait_for("from 400 to 599, not 200"));
}
