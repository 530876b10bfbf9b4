// Malformed requests, and the limits on a head.

#include <tests/http/site.hpp>

using namespace support;
using namespace std::string_literals;

namespace {

/// Sends each on a connection of its own, beside one that must come to no harm.
void check_refused(const Site& site, const Lines& requests, int status) {
  Client bystander = site.connect();
  for (const std::string& request : requests) {
    CAPTURE(request);
    bystander.send("GET /bystander HT");
    Client client = site.connect();
    client.send(request);
    CHECK(ends_with_status(client, status));
    CHECK(bystander.ask("TP/1.1\r\nHost: test\r\n\r\n").body == "/bystander");
  }
}

Lines each_between(const std::string& before, Lines middles, const std::string& after) {
  for (std::string& middle : middles) middle.insert(0, before).append(after);
  return middles;
}

std::string padded_to(std::size_t size, const std::string& before, const std::string& after) {
  return before + std::string(size - before.size() - after.size(), 'a') + after;
}

}  // namespace

TEST_CASE("a malformed request line gets 400") {
  const Site site(each_context_kind());
  check_refused(site,
                each_between("",
                             {"GET /",
                              "GET /abc",
                              "GET /a/longer/target",
                              "GET",
                              "GET  / HTTP/1.1",
                              "GET /  HTTP/1.1",
                              " GET / HTTP/1.1",
                              "GET\t/ HTTP/1.1",
                              "GET / HTTP/1.1 ",
                              "GET /a b HTTP/1.1",
                              "GET /\x01 HTTP/1.1",
                              "GET /\xff HTTP/1.1",
                              "GET a HTTP/1.1",
                              "get / HTTP/1.1",
                              "BREW / HTTP/1.1",
                              "QUERY / HTTP/1.1",
                              "GET / http/1.1",
                              "GET / HTTP/1",
                              "GET / HTTP/1.10",
                              "GET / RTSP/1.0",
                              "SOURCE / ICE/1.0",
                              "\x16\x03\x01"},
                             "\r\nHost: test\r\n\r\n"),
                400);
}

TEST_CASE("a request line with no version is refused without waiting for more") {
  check_refused(Site(ContextKind::loop), {"GET /\r\n", "GET /index.html\n"}, 400);
}

TEST_CASE("a line that ends in anything but CRLF gets 400") {
  check_refused(Site(each_context_kind()),
                {"GET / HTTP/1.1\nHost: test\r\n\r\n", "GET / HTTP/1.1\rHost: test\r\n\r\n",
                 "GET / HTTP/1.1\nHost: test\n\n", "GET / HTTP/1.1\r\nHost: test\r\n\n",
                 "GET / HTTP/1.1\r\nHost: test\r\n\rX", get("/", "A: b\nC: d\r\n"),
                 get("/", "A: b\rC: d\r\n"), get("/", "A:\nC: d\r\n")},
                400);
}

TEST_CASE("a malformed header gets 400") {
  const Site site(each_context_kind());
  check_refused(
      site,
      each_between("GET / HTTP/1.1\r\nHost: test\r\n",
                   {"A: b\r\n folded", "A: b\r\n\tfolded", "A:\r\n folded", "A : b", "A B: c", ": no name",
                    "no colon", "A\x80: b", "A: b\0c"s, "A: b\x7f", "Connection : close"},
                   "\r\n\r\n"),
      400);
  check_refused(
      site, {"GET / HTTP/1.1\r\n Host: test\r\n\r\n", "GET / HTTP/1.1\r\n A: b\r\nHost: test\r\n\r\n"}, 400);
}

TEST_CASE("there must be one valid Host") {
  const Site site(ContextKind::loop);
  const std::string start = "GET / HTTP/1.1\r\nHost: ";
  check_refused(
      site,
      {"GET / HTTP/1.1\r\n\r\n", get("/", "host: test\r\n"), "GET / HTTP/1.0\r\nHost: a\r\nHost: b\r\n\r\n"},
      400);
  check_refused(site,
                each_between(start,
                             {"a b", "a,b", "a/b", "user@a", "a?b", "a#b", "a\\b", "a:http", "a:1:2", "::1",
                              "[::1", "[]", "[::1]x", "\xc3\xa9"},
                             "\r\n\r\n"),
                400);
  Client client = site.connect();
  for (const std::string& request : each_between(
           start,
           {"", "A-1.example.", "my_host:8080", "127.0.0.1:", "[::1]", "[::ffff:127.0.0.1]:80", "\ttest "},
           "\r\n\r\n")) {
    CAPTURE(request);
    CHECK(client.ask(request).status == 200);
  }
}

TEST_CASE("framing that could be read in two ways gets 400, and reaches no handler") {
  const Site site(each_context_kind());
  const Lines requests = each_between("POST /echo HTTP/1.1\r\nHost: test\r\n",
                                      {"Content-Length: 5\r\nTransfer-Encoding: chunked",
                                       "Transfer-Encoding: chunked\r\nContent-Length: 5",
                                       "Content-Length: 5\r\nTransfer-Encoding:",
                                       "Content-Length: 5\r\nContent-Length: 5",
                                       "Content-Length: 5\r\nContent-Length: 0",
                                       "Content-Length: 5, 5",
                                       "Content-Length: +5",
                                       "Content-Length: -5",
                                       "Content-Length: 0x5",
                                       "Content-Length: 5 0",
                                       "Content-Length: 5\t",
                                       "Content-Length:",
                                       "Content-Length : 5",
                                       "Content-Length: 18446744073709551621",
                                       "Transfer-Encoding:",
                                       "Transfer-Encoding: identity",
                                       "Transfer-Encoding: chunkedx",
                                       "Transfer-Encoding: chunked, gzip",
                                       "Transfer-Encoding : chunked",
                                       "Transfer-Encoding:\r\n chunked",
                                       "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked"},
                                      "\r\n\r\n0\r\n\r\n" + get("/smuggled"));
  check_refused(site, requests, 400);
  check_refused(site, {"POST /echo HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"}, 400);
  CHECK(site.handled == static_cast<int>(requests.size()) + 1);  // the bystander's
}

TEST_CASE("a malformed chunk or trailer gets 400") {
  const Site site(each_context_kind());
  const std::string head = chunked_head("/echo");
  check_refused(
      site,
      each_between(head,
                   {"\r\n", "g\r\na\r\n", "-1\r\na\r\n", "0x1\r\na\r\n", " 1\r\na\r\n", "1 \r\na\r\n",
                    "1\na\r\n", "1\ra\r\n", "1\r\na\n", "1\r\na", "1\r\nab\r\n", "10000000000000001\r\na\r\n",
                    "1;a\nb\r\na\r\n", "1;a=\"\r\na\r\n", "1;a=\"\\\"\r\na\r\n", "1;\x01\r\na\r\n"},
                   "0\r\n\r\n"),
      400);
  check_refused(site,
                each_between(head + "0\r\n",
                             {"\n", "\rX", "A: b\n", "A: b\rC: d\r\n", "A: b\r\n folded\r\n", " A: b\r\n",
                              "A : b\r\n", ": b\r\n", "GET / HTTP/1.1\r\n"},
                             "\r\n"),
                400);
}

TEST_CASE("a malformed chunk in a body that was skipped closes with no second answer") {
  const Site site(each_context_kind());
  Client client = site.connect();
  CHECK(client.ask(chunked_head("/skipped") + "x\r\n" + get("/smuggled")).body == "/skipped");
  CHECK(client.is_at_end());
}

TEST_CASE("what is well formed but not supported says so") {
  const Site site(ContextKind::loop);
  check_refused(site, {"GET / HTTP/2.0\r\nHost: test\r\n\r\n", "GET / HTTP/0.9\r\n\r\n"}, 505);
  check_refused(
      site,
      {"CONNECT test:443 HTTP/1.1\r\nHost: test\r\n\r\n", get("/", "Transfer-Encoding: gzip, chunked\r\n")},
      501);
}

TEST_CASE("requests before a malformed one are answered first") {
  Site site(each_context_kind());
  Client client = site.connect();
  client.send(get("/hold") + "nonsense\r\n\r\n" + get("/after"));
  site.held().response().end("first");
  CHECK(client.reply().body == "first");
  CHECK(ends_with_status(client, 400));
}

TEST_CASE("the request line is limited") {
  const Site site(each_context_kind());
  const std::size_t limit = gyre::http::ServerOptions().max_request_line;
  const auto line = [](std::size_t size) { return padded_to(size, "GET /", " HTTP/1.1"); };
  Client client = site.connect();
  client.send(line(limit) + "\r");
  client.wait_until_taken();
  CHECK(client.ask("\nHost: test\r\n\r\n").status == 200);
  check_refused(site,
                {line(limit + 1) + "\r\nHost: test\r\n\r\n", line(limit + 1) + "\r\n",
                 padded_to(limit + 2, "GET /", ""), line(10 * limit)},
                414);
}

TEST_CASE("the head is limited") {
  const Site site(each_context_kind());
  const std::size_t limit = gyre::http::ServerOptions().max_head;
  const std::string start = "GET / HTTP/1.1\r\nHost: test\r\nCookie: ";
  CHECK(site.connect().ask(padded_to(limit, start, "\r\n\r\n") + get("/behind")).status == 200);
  check_refused(site, {padded_to(limit + 1, start, "\r\n\r\n"), padded_to(10 * limit, start, "")}, 431);
}

TEST_CASE("the number of headers is limited") {
  const Site site(ContextKind::loop);
  std::string beside_host;
  for (std::size_t count = 1; count < gyre::http::ServerOptions().max_headers; ++count)
    beside_host += "A: b\r\n";
  CHECK(site.connect().ask(get("/", beside_host)).status == 200);
  std::string far_past = beside_host;
  for (int count = 0; count < 5000; ++count) far_past += "A: b\r\n";
  check_refused(site, {get("/", beside_host + "A: b\r\n"), get("/", far_past)}, 431);
}

TEST_CASE("extensions and trailers are limited like a head") {
  const Site site(ContextKind::loop, {.max_head = 100});
  const auto extended = [](std::size_t size) {
    return chunked_head("/echo") + padded_to(size, "1;", "\r\n") + "a\r\n0\r\n\r\n";
  };
  const auto trailed = [](std::size_t size) {
    return chunked_head("/echo") + padded_to(size, "0\r\nA: ", "\r\n\r\n");
  };
  CHECK(site.connect().ask(extended(100)).status == 200);
  CHECK(site.connect().ask(trailed(100)).status == 200);
  check_refused(site, {extended(101), trailed(101)}, 431);
}

// The other tests take their sizes from the options, or choose small ones.
TEST_CASE("the default limits are those of the manual") {
  const gyre::http::ServerOptions server;
  CHECK(server.max_request_line == 16'384);
  CHECK(server.max_head == 65'536);
  CHECK(server.max_headers == 256);
  CHECK(server.max_body == 10'485'760);
  CHECK(server.max_buffered == 1'073'741'824);
  CHECK(server.queue.mark == 65'536);
  CHECK(server.queue.limit == 67'108'864);
  const gyre::http::ClientOptions client;
  CHECK(client.max_connections == 16);
  CHECK(client.max_waiters == 1024);
  CHECK(client.max_head == 65'536);
  CHECK(client.max_body == 10'485'760);
  CHECK(gyre::http::WebSocketOptions().max_message == 16'777'216);
  CHECK(gyre::http::WebSocketClientOptions().max_message == 16'777'216);
}
