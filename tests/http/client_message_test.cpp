// What the client sends, and how it reads what comes back.

#include <http/url.hpp>
#include <tests/http/scripted_server.hpp>

#include <zlib.h>

using namespace support;
using gyre::Errc;
using gyre::Json;
using gyre::Result;
using gyre::detail::Url;
using gyre::http::ClientOptions;
using gyre::http::ClientResponse;
using HttpClient = gyre::http::Client;

namespace {

constexpr std::string_view chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
constexpr std::string_view in_gzip = "Content-Encoding: gzip\r\n";

std::string gzip(std::string text) {
  z_stream stream{};
  REQUIRE(deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY) == Z_OK);
  std::string packed(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

/// What a GET comes to, if the server sends `reply` and ends. A failure must name the target.
Result<ClientResponse> outcome_of(const Host& host, std::string_view reply, ClientOptions options = {}) {
  const ScriptedServer server;
  auto call = HttpClient(host.context, std::move(options)).get(server.url("/thing?key=secret"));
  Peer peer = server.accept_request();
  peer.send(reply);
  peer.end_output();
  Result<ClientResponse> outcome = call.result().get();
  if (!outcome) CHECK(std::string(outcome.error().what()).starts_with("GET " + server.url("/thing: ")));
  return outcome;
}

std::error_code code_of(const Result<ClientResponse>& outcome) {
  return outcome ? std::error_code() : outcome.error().code();
}

Url url_of(std::string_view text) { return Url::parse(text, Url::Family::http).value(); }

}  // namespace

TEST_CASE("a GET and a JSON POST are one line each") {
  const Host host(each_context_kind());
  const auto describe = [](gyre::http::Request request) -> gyre::Future<> {
    const std::string body = co_await request.body();
    request.response().end(body.empty() ? std::string(request.target()) : body);
  };
  const std::string url =
      fmt::format("http://127.0.0.1:{}", gyre::http::serve(host.context, {}, describe).get().port());
  host.run([&]() -> gyre::Future<> {
    const ClientResponse page = co_await HttpClient(host.context).get(url + "/caf\xC3\xA9 noir?a=1#top");
    CHECK(page.ok());
    CHECK(page.body() == "/caf%C3%A9%20noir?a=1");
    const Json order = Json::parse(R"({"quantity":7})");
    const ClientResponse echoed = co_await HttpClient(host.context).post(url, order);
    CHECK(echoed.json() == order);
    CHECK_THROWS_WITH(std::ignore = page.json(),
                      doctest::Contains("answered 200 with a body that is not JSON"));
  });
}

TEST_CASE("the client frames a request itself, and adds only the headers that are missing") {
  const Host host;
  const ScriptedServer server;
  const HttpClient client(host.context);
  auto call = client.post(server.url("?q"), Json(1), {{"Content-Length", "99"}, {"Transfer-Encoding", "x"}});
  Peer peer = server.accept();
  CHECK(answer(peer, response("")) ==
        fmt::format("POST /?q HTTP/1.1\r\nHost: {}\r\nContent-Type: application/json\r\nUser-Agent: gyre\r\n"
                    "Accept-Encoding: gzip\r\nContent-Length: 1\r\n\r\n",
                    server.place()));
  CHECK(peer.read(1) == "1");
  call.get();

  call = client.post(server.url(), {}, {{"host", "other"}, {"user-agent", "mine"}, {"Range", "bytes=0-"}});
  CHECK(answer(peer, response("", "A: 1\r\na:  2 \r\n", 404)) ==
        "POST / HTTP/1.1\r\nhost: other\r\nuser-agent: mine\r\nRange: bytes=0-\r\nContent-Length: 0\r\n\r\n");
  const ClientResponse missing = call.get();
  CHECK(missing.status() == 404);
  CHECK_FALSE(missing.ok());
  CHECK(missing.header("a") == "1");
  CHECK(missing.headers().at(1).value == "2");
}

TEST_CASE("text that would leave its place in the head is refused before anything is sent") {
  const Host host;
  const ScriptedServer server;
  const HttpClient client(host.context);
  for (const gyre::http::ClientRequest& request : std::initializer_list<gyre::http::ClientRequest>{
           {.url = server.url("/a\r\nX: y")},
           {.method = "GET /", .url = server.url()},
           {.url = server.url(), .headers = {{"A", "b\r\nX: y"}}},
           {.url = server.url(), .headers = {{"A: b", "c"}}}}) {
    const gyre::Error error = failure_of(client.send(request));
    CHECK(error.code() == Errc::invalid_argument);
    CHECK(contains(error.what(), server.url()));
  }
  CHECK_FALSE(server.has_caller());
}

TEST_CASE("a URL is taken apart, or refused with its fault") {
  const Url url = url_of(" HTTPS://Example.test:443?a=b#c\r\n");
  CHECK(url.to_string() == "https://example.test/?a=b");
  CHECK(url.port == 443);
  CHECK(url_of("http://[::1]:81/").host == "::1");
  CHECK(url_of("http://[::1]:81/").authority == "[::1]:81");
  for (const char* bad : {"", "example.test", "ftp://a/", "ws://a/", "http://", "http:///a", "http://a:0",
                          "http://a:65536", "http://a:8x", "http://a b/", "http://[::1/", "http://[::1]x/",
                          "http://a\\b/", "http://\xC3\xA9.test/", "http://me:secret@a/"}) {
    CAPTURE(std::string(bad));
    const Result<Url> refused = Url::parse(bad, Url::Family::http);
    REQUIRE_FALSE(refused);
    CHECK(refused.error().code() == Errc::invalid_argument);
    CHECK(contains(refused.error().what(), "bad URL"));
    CHECK_FALSE(contains(refused.error().what(), "secret"));
  }
}

TEST_CASE("the error for a bad URL shows no secret, wherever an @ is") {
  const Host host;
  const HttpClient client(host.context);
  for (const char* url : {"htp://127.0.0.1/?to=a@b&key=secret", "htp://127.0.0.1/#secret",
                          "htp://me:secret@127.0.0.1/?secret", "htp://me:secret?secret@127.0.0.1/"}) {
    CAPTURE(url);
    const gyre::Error error = failure_of(client.get(url));
    CHECK(error.code() == Errc::invalid_argument);
    CHECK_FALSE(contains(error.what(), "secret"));
  }
}

TEST_CASE("references resolve as the examples of RFC 3986 do") {
  const Url base = url_of("http://a/b/c/d;p?q");
  for (const auto& [reference, expected] : gyre::http::Headers{{"g", "a/b/c/g"},
                                                               {"./g", "a/b/c/g"},
                                                               {"/g", "a/g"},
                                                               {"//g", "g/"},
                                                               {"?y", "a/b/c/d;p?y"},
                                                               {"#s", "a/b/c/d;p?q"},
                                                               {".", "a/b/c/"},
                                                               {"..", "a/b/"},
                                                               {"../..", "a/"},
                                                               {"../../../g", "a/g"},
                                                               {"g/../h", "a/b/c/h"},
                                                               {"..g", "a/b/c/..g"},
                                                               {"g?y/../x", "a/b/c/g?y/../x"}}) {
    CHECK(base.resolve(reference).value().to_string() == "http://" + expected);
  }
}

TEST_CASE("interim responses are passed over, and a response may come a byte at a time") {
  const Host host(each_context_kind());
  const ScriptedServer server;
  auto call = HttpClient(host.context).get(server.url());
  Peer peer = server.accept_request();
  const std::string reply = fmt::format(
      "HTTP/1.1 100\r\n\r\nHTTP/1.1 103 Hints\r\nLink: a\r\n\r\n{}2;x=y\r\nab\r\n1\r\nc\r\n0\r\nSum: "
      "3\r\n\r\n",
      chunked);
  for (const char byte : reply.substr(0, reply.size() - 1)) {
    peer.send({&byte, 1});
    peer.wait_until_taken();
  }
  peer.send("\n");
  const ClientResponse whole = call.get();
  CHECK(whole.body() == "abc");
  CHECK_FALSE(whole.header("Link"));
  CHECK(whole.trailers().at(0).value == "3");
}

TEST_CASE("a response to HEAD, a 204 and a 304 have no body, whatever length they name") {
  const Host host;
  const ScriptedServer server;
  const HttpClient client(host.context);
  auto call = client.send({.method = "HEAD", .url = server.url()});
  Peer peer = server.accept();
  CHECK_FALSE(contains(answer(peer, "HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n"), "gzip"));
  CHECK(call.get().header("Content-Length") == "99999999999");
  for (const int status : {204, 304}) {
    call = client.get(server.url());
    answer(peer, fmt::format("HTTP/1.1 {} None\r\nContent-Length: 5\r\n\r\n", status));
    CHECK(call.get().status() == status);
  }
}

TEST_CASE("a body with no length ends with its connection, but not with a reset") {
  const Host host(each_context_kind());
  CHECK(outcome_of(host, "HTTP/1.0 200 OK\r\n\r\n" + pattern(300'000)).value().body() == pattern(300'000));
  CHECK(outcome_of(host, "HTTP/1.1 200 OK\r\n\r\n").value().body().empty());

  const ScriptedServer server;
  auto call = HttpClient(host.context).get(server.url());
  Peer peer = server.accept_request();
  peer.send("HTTP/1.1 200 OK\r\n\r\npart");
  peer.wait_until_taken();
  peer.reset();
  CHECK(failure_of(std::move(call)).code() == Errc::truncated);
}

TEST_CASE("a response that is cut short anywhere is truncated") {
  const Host host;
  for (const std::string& whole : {response("abc"), fmt::format("{}3\r\nabc\r\n0\r\n\r\n", chunked)}) {
    for (std::size_t size = 0; size < whole.size(); ++size) {
      CAPTURE(size);
      CHECK(code_of(outcome_of(host, whole.substr(0, size))) == Errc::truncated);
    }
    CHECK(outcome_of(host, whole).value().body() == "abc");
  }
}

TEST_CASE("a fold in a header or a trailer becomes a space") {
  const Host host;
  const ClientResponse folded =
      outcome_of(
          host,
          "HTTP/1.1 200 OK\r\nA: one \r\n \t two\r\n \r\n\tB: three\r\nTransfer-Encoding:\r\n chunked\r\n\r\n"
          "4\r\nbody\r\n0\r\nSum: a\r\n  b\r\nLast: c\r\n\r\n")
          .value();
  CHECK(folded.header("A") == "one two B: three");
  CHECK(folded.headers().size() == 2);
  CHECK(folded.body() == "body");
  REQUIRE(folded.trailers().size() == 2);
  CHECK(folded.trailers().front().value == "a b");
}

TEST_CASE("a response that breaks the protocol is malformed") {
  const Host host;
  for (const std::string& reply : Lines{"SSH-2.0",
                                        "HTTP/2 200\r\n\r\n",
                                        "HTTP/1.1 20 OK\r\n\r\n",
                                        "HTTP/1.1 2000\r\n\r\n",
                                        "HTTP/1.1 200 OK\n\n",
                                        "HTTP/1.1 101 Switching\r\n\r\n",
                                        response("", "No colon\r\n"),
                                        response("", "A : b\r\n"),
                                        response("", " A: b\r\n"),
                                        response("", "A\r\n : b\r\n"),
                                        fmt::format("{}0\r\n A: b\r\n\r\n", chunked),
                                        response("", "A:\r\n b\rc\r\n"),
                                        response("", "A: b\rc\r\n"),
                                        response("a", "Content-Length: 2\r\n"),
                                        response("", "Content-Length: -0\r\n"),
                                        response("", "Transfer-Encoding: chunked\r\n"),
                                        "HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip\r\n\r\n",
                                        fmt::format("{}x\r\n", chunked),
                                        response("not gzip", in_gzip),
                                        response(gzip("a") + "more", in_gzip)}) {
    CAPTURE(reply);
    CHECK(code_of(outcome_of(host, reply)) == Errc::malformed);
  }
}

TEST_CASE("a head or a body past its limit is refused") {
  const Host host;
  const ClientOptions small{.max_head = 100, .max_body = 1000};
  const std::string most(1000, 'a');
  CHECK(outcome_of(host, response(most), small).value().body() == most);
  CHECK(outcome_of(host, response(gzip(most), in_gzip), small).value().body() == most);
  for (const std::string& reply :
       Lines{"HTTP/1.1 200 OK\r\nA: " + most, "HTTP/1.1 200 OK\r\nContent-Length: 1001\r\n\r\n",
             "HTTP/1.1 200 OK\r\n\r\n!" + most, fmt::format("{}1;{}", chunked, most),
             response(gzip(most + '!'), in_gzip)}) {
    CAPTURE(reply);
    CHECK(code_of(outcome_of(host, reply, small)) == Errc::limit_exceeded);
  }
}

TEST_CASE("a length that the server only claims takes no memory") {
  const Host host;
  const std::string_view claim = "HTTP/1.1 200 OK\r\nContent-Length: 18446744073709551615\r\n\r\n";
  CHECK(code_of(outcome_of(host, claim, {.max_body = SIZE_MAX})) == Errc::truncated);
}

TEST_CASE("gzip is inflated, in any framing and of any size") {
  const Host host;
  for (const std::size_t size : {0U, 1U, 65'536U, 131'072U, 1'000'000U}) {
    const ClientResponse inflated = outcome_of(host, response(gzip(pattern(size)), in_gzip)).value();
    CHECK(inflated.body() == pattern(size));
    CHECK(inflated.headers().empty());
  }
  const std::string two_members = gzip("one") + gzip("two");
  CHECK(outcome_of(host, fmt::format("HTTP/1.1 200 OK\r\n{}\r\n{}", in_gzip, two_members)).value().body() ==
        "onetwo");
  CHECK(code_of(outcome_of(host, response(two_members.substr(0, two_members.size() - 1), in_gzip))) ==
        Errc::truncated);

  CHECK(outcome_of(host, response(two_members, in_gzip), {.decompress = false}).value().body() ==
        two_members);
  CHECK(outcome_of(host, response("range", in_gzip, 206)).value().body() == "range");
  CHECK(outcome_of(host, response("other", "Content-Encoding: br\r\n")).value().body() == "other");
}

TEST_CASE("gzip that is streamed comes in bounded pieces, at its reader's pace") {
  const Host host(each_context_kind());
  const ScriptedServer server;
  auto call = HttpClient(host.context).stream({.url = server.url()});
  Peer peer = server.accept_request();
  peer.send(response(gzip(std::string(huge, 'a')), in_gzip));
  const gyre::net::Reader body = call.get().body();
  const std::size_t first = host.read(body).get().size();
  CHECK(first <= 65'536);
  CHECK(host.read_all(body).get().size() == huge - first);
}
