// Reading the body of a request, or leaving it.

#include <tests/http/site.hpp>

using namespace support;
using gyre::http::Request;

namespace {

constexpr std::string_view expect_continue = "Expect: 100-Continue\r\n";

/// Asks for the body on the server's context, and returns once that has been done.
gyre::Future<std::string> read_body(const Site& site, const Request& request) {
  gyre::Future<std::string> body = site.context.spawn([request] { return request.body(); });
  catch_up(site.context);
  return body;
}

}  // namespace

TEST_CASE("a body with a length arrives whole") {
  const Site site(each_context_kind());
  Client client = site.connect();
  CHECK(client.ask(get("/echo")).body.empty());
  for (const std::size_t size : {0U, 1U, 65'536U, 3'000'000U}) {
    CAPTURE(size);
    CHECK((client.ask(post("/echo", pattern(size))).body == pattern(size)));
  }
}

TEST_CASE("chunks are joined, and their extensions and trailers dropped") {
  const Site site(each_context_kind());
  Client client = site.connect();
  const std::string head = chunked_head("/echo");
  CHECK(client.ask(head + "0\r\n\r\n").body.empty());
  CHECK(
      client.ask(head + "00a;x;y=z;q=\"a \\\" b\"\r\n0123456789\r\nB\r\n\r\n0\r\n\r\nabcd\r\n0;last\r\n\r\n")
          .body == "0123456789\r\n0\r\n\r\nabcd");
  CHECK((client.ask(head + "30000\r\n" + pattern(0x30000) + "\r\n0\r\n\r\n").body == pattern(0x30000)));
  CHECK(client.ask(head + "1\r\na\r\n0\r\nEmpty:\r\nContent-Length: 9\r\nConnection: close\r\n\r\n").body ==
        "a");
  CHECK(client.ask(get("/next")).body == "/next");
}

TEST_CASE("a body may be asked for long after it was sent") {
  Site site(each_context_kind());
  Client client = site.connect();
  client.send(post("/hold", "kept") + get("/next"));
  const Request request = site.held();
  CHECK(read_body(site, request).get() == "kept");
  request.response().end("done");
  CHECK(read_body(site, request).get() == "kept");
  CHECK(client.reply().body == "done");
  CHECK(client.reply().body == "/next");
}

TEST_CASE("a body that nobody asks for is skipped") {
  const Site site(each_context_kind());
  Client client = site.connect();
  client.send(post("/sized", get("/smuggled") + pattern(500'000)) + chunked_head("/chunked") +
              "3\r\nGET\r\n0\r\n\r\n" + get("/last"));
  for (const std::string body : {"/sized", "/chunked", "/last"}) CHECK(client.reply().body == body);
}

TEST_CASE("a body past the limit is not skipped, and its request is still answered") {
  const Site site(each_context_kind(), {.max_body = 10});
  Client sized = site.connect();
  sized.send(post("/sized", pattern(500'000)) + get("/next"));
  CHECK(ends_with_status(sized, 200));
  Client chunked = site.connect();
  CHECK(chunked.ask(chunked_head("/chunked") + "b\r\nhello world\r\n0\r\n\r\n" + get("/next")).body ==
        "/chunked");
  CHECK(chunked.is_at_end());
}

TEST_CASE("a read that has begun goes on after the response") {
  Site site(each_context_kind());
  Client client = site.connect();
  client.send(post_head("/hold", 6) + "abc");
  const Request request = site.held();
  gyre::Future<std::string> body = read_body(site, request);
  request.response().end("early");
  CHECK(client.reply().body == "early");
  CHECK(client.ask("def" + get("/next")).body == "/next");
  CHECK(body.get() == "abcdef");
}

TEST_CASE("a body cannot be read after the response, or on another thread") {
  Site site(each_context_kind());
  Client client = site.connect();
  client.send(post("/hold", "body"));
  const Request request = site.held();
  CHECK_THROWS_WITH(static_cast<void>(request.body()),
                    "Request::body() must be called on the context of the server");
  request.response().end();
  CHECK(failure_of(read_body(site, request)).code() == gyre::Errc::closed);
}

TEST_CASE("a cancelled read loses nothing") {
  Site site(each_context_kind());
  Client client = site.connect();
  client.send(post_head("/hold", 9) + "one");
  const Request request = site.held();
  for (const std::string_view more : {"two", "six"}) {
    gyre::Future<std::string> body = read_body(site, request);
    site.settle();
    body.cancel();
    CHECK(failure_of(std::move(body)).code() == gyre::Errc::cancelled);
    client.send(more);
    client.wait_until_taken();
  }
  CHECK(read_body(site, request).get() == "onetwosix");
}

TEST_CASE("a read fails if the client goes") {
  Site site(each_context_kind());
  Client client = site.connect();
  client.send(post_head("/hold", 9) + "part");
  gyre::Future<std::string> body = read_body(site, site.held());
  client.reset();
  CHECK(failure_of(std::move(body)).code() == gyre::Errc::closed);
}

TEST_CASE("100 Continue is sent when the body is asked for") {
  Site site(each_context_kind());
  Client client = site.connect();
  client.send(post_head("/hold", 2, expect_continue));
  const Request request = site.held();
  site.settle();
  CHECK(client.is_quiet());
  gyre::Future<std::string> body = read_body(site, request);
  CHECK(client.reply().head == "HTTP/1.1 100 Continue\r\n\r\n");
  client.send("go");
  request.response().end(body.get());
  CHECK(client.reply().body == "go");
  CHECK(client.ask(get("/next")).status == 200);
}

TEST_CASE("an answer in place of 100 Continue closes the connection") {
  const Site site(each_context_kind(), {.max_body = 10});
  Client declined = site.connect();
  declined.send(post_head("/status/403", 2, expect_continue));
  CHECK(ends_with_status(declined, 403));
  Client too_large = site.connect();
  too_large.send(post_head("/echo", 11, expect_continue));
  CHECK(ends_with_status(too_large, 413));
}

TEST_CASE("HTTP/1.0 gets no 100 Continue") {
  const Site site(ContextKind::loop);
  CHECK(
      site.connect().ask("POST /echo HTTP/1.0\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\nhi").body ==
      "hi");
}

TEST_CASE("a body is limited") {
  Site site(each_context_kind(), {.max_body = 10});
  const std::string chunks = chunked_head("/echo") + "5\r\n12345\r\n5\r\n67890\r\n";
  CHECK(site.connect().ask(post("/echo", "1234567890")).status == 200);
  CHECK(site.connect().ask(chunks + "0\r\n\r\n").status == 200);
  for (const std::string& request : {post("/echo", "1234567890!"), chunks + "1\r\n!\r\n0\r\n\r\n"}) {
    Client client = site.connect();
    client.send(request);
    CHECK(ends_with_status(client, 413));
  }
  site.settle();
  CHECK(site.failures.lines().empty());
}

TEST_CASE("a refusal reaches a client that sends all before it reads") {
  const Site site(each_context_kind(), {.max_body = huge, .max_buffered = 100'000});
  for (const auto& [size, status] : {std::pair(huge + 1, 413), std::pair(huge, 503)}) {
    Client client = site.connect();
    client.send(post("/echo", pattern(size)));
    CHECK(ends_with_status(client, status));
  }
}

TEST_CASE("the bodies being read are limited together, and give their room back") {
  const Site site(each_context_kind(), {.max_buffered = 10});
  Client slow = site.connect();
  slow.send(post_head("/echo", 7) + "123456");
  slow.wait_until_taken();
  site.settle();
  CHECK(site.connect().ask(post("/echo", "1234")).status == 200);
  CHECK(site.connect().ask(post("/echo", "12345")).status == 503);
  CHECK(slow.ask("7").body == "1234567");

  slow.send(post_head("/echo", 7) + "123456");
  slow.end_output();
  CHECK(slow.reply().status == 400);
  CHECK(site.connect().ask(post("/echo", "1234567890")).status == 200);
}
