// What happens on one connection: persistence, pipelining, split input, and how it ends.

#include <tests/http/site.hpp>

#include <csignal>
#include <random>

using namespace support;

TEST_CASE("a connection serves one request after another") {
  const Site site(each_context_kind());
  Client client = site.connect();
  for (const std::string target : {"/first", "/second?q=a%20b", "http://test/third"}) {
    const Reply reply = client.ask(get(target));
    CHECK(reply.head.starts_with("HTTP/1.1 200 OK\r\n"));
    CHECK(reply.body == target);
    CHECK(reply.values("Connection").empty());
    CHECK(reply.value("Date").size() == 29);
    CHECK(reply.value("Date").ends_with(" GMT"));
  }
  CHECK(client.ask("\r\n" + get("/after-an-empty-line")).status == 200);
}

TEST_CASE("nothing is served behind a request that asks to close") {
  const Site site(each_context_kind());
  Client client = site.connect();
  client.send(get("/last", "Connection: TE, Close\t\r\n") + get("/ignored"));
  CHECK(ends_with_status(client, 200));
  CHECK(site.handled == 1);
}

TEST_CASE("HTTP/1.0 needs no Host, and is kept alive only if it asks") {
  const Site site(each_context_kind());
  Client client = site.connect();
  CHECK(client.ask("GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n").value("Connection") == "keep-alive");
  client.send("GET / HTTP/1.0\r\n\r\n");
  CHECK(ends_with_status(client, 200));
}

TEST_CASE("HEAD, 204, 205 and 304 have no body") {
  const Site site(each_context_kind());
  Client client = site.connect();
  client.send("HEAD /bytes/50000 HTTP/1.1\r\nHost: test\r\n\r\n" + get("/status/204") + get("/status/205") +
              get("/status/304") + get("/status/404"));
  CHECK(client.read_head().value("Content-Length") == "50000");
  CHECK(client.read_head().values("Content-Length").empty());
  CHECK(client.read_head().value("Content-Length") == "0");
  CHECK(client.read_head().values("Content-Length").empty());
  const Reply last = client.reply();
  CHECK(last.head.starts_with("HTTP/1.1 404 Not Found\r\n"));
  CHECK(last.body == "text");
}

TEST_CASE("an offer to upgrade is passed over") {
  const Site site(ContextKind::loop);
  Client client = site.connect();
  const std::string offer = "Connection: Upgrade\r\nUpgrade: h2c\r\n";
  client.send(post("/echo", "kept", offer) + get("/next", offer) + get("/last"));
  for (const std::string body : {"kept", "/next", "/last"}) CHECK(client.reply().body == body);
}

TEST_CASE("a thousand pipelined requests are answered in order") {
  const Site site(each_context_kind());
  Client client = site.connect();
  bool has_bodies = false;
  for (int round = 0; round < 2; ++round, has_bodies = true) {
    std::string requests;
    const auto text = [](int index) { return "/" + std::to_string(index); };
    for (int index = 0; index < 1000; ++index)
      requests += has_bodies ? post("/echo", text(index)) : get(text(index));
    client.send(requests);
    for (int index = 0; index < 1000; ++index) REQUIRE(client.reply().body == text(index));
  }
}

TEST_CASE("pipelined requests wait behind one that is answered later") {
  Site site(each_context_kind());
  Client client = site.connect();
  CHECK(client.ask(get("/before") + get("/hold") + get("/after")).body == "/before");
  const gyre::http::Request request = site.held();
  site.settle();
  CHECK(site.handled == 2);
  request.response().end("late");
  CHECK(client.reply().body == "late");
  CHECK(client.reply().body == "/after");
}

TEST_CASE("a client that does not read stops being served, and goes on when it does") {
  constexpr int requests = 400;
  const Site site(each_context_kind());
  Client client = site.connect();
  std::string pipeline;
  for (int index = 0; index < requests; ++index) pipeline += get("/bytes/65000");
  client.send(pipeline);
  client.wait_until_taken();
  site.settle();
  CHECK(site.handled < requests / 2);
  CHECK(site.connect().ask(get("/other")).status == 200);
  const std::string expected = pattern(65000);
  for (int index = 0; index < requests; ++index) REQUIRE((client.reply().body == expected));
}

TEST_CASE("input that cannot be handled yet is left with the kernel") {
  Site site(each_context_kind());
  Client client = site.connect();
  client.send(get("/hold"));
  const gyre::http::Request request = site.held();
  std::string more;
  while (more.size() < 100'000) more += get("/more");
  std::size_t sent = 0;
  for (int refusals = 0; refusals < 20 && sent < 4 * huge;) {
    const std::size_t size = client.offer(std::string_view(more).substr(sent % more.size()));
    sent += size;
    refusals = size == 0 ? refusals + 1 : 0;
    site.settle();
  }
  CHECK(sent < 4 * huge);
  client.reset();
  request.response().end();
}

TEST_CASE("input may be split anywhere") {
  const Site site(each_context_kind());
  const std::string input = post("/echo", "sized") + "\r\n" + chunked_head("/echo") +
                            "3;a=\"b\"\r\nin \r\n6\r\nchunks\r\n0\r\nSum: 1\r\n\r\n" +
                            post("/skipped", "GET /") + get("/last");
  const auto send_in_pieces = [&](auto next_size) {
    Client client = site.connect();
    for (std::size_t at = 0, size = 0; at < input.size(); at += size) {
      size = next_size(at);
      client.send(input.substr(at, size));
      client.wait_until_taken();
    }
    for (const char* body : {"sized", "in chunks", "/skipped", "/last"}) REQUIRE(client.reply().body == body);
  };

  for (std::size_t cut = 1; cut < input.size(); ++cut) {
    CAPTURE(cut);
    send_in_pieces([&](std::size_t at) { return at == 0 ? cut : input.size(); });
  }
  send_in_pieces([](std::size_t /*at*/) { return 1UZ; });
  for (unsigned seed = 1; seed <= 10; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    send_in_pieces([&](std::size_t /*at*/) { return 1 + random() % 40; });
  }
}

TEST_CASE("a client that has ended its output still gets every answer") {
  Site site(each_context_kind());
  Client client = site.connect();
  client.send(get("/hold") + post("/echo", "body") + get("/bytes/" + std::to_string(huge)));
  client.end_output();
  site.held().response().end("late");
  CHECK(client.reply().body == "late");
  CHECK(client.reply().body == "body");
  CHECK((client.reply().body == pattern(huge)));
  CHECK(client.is_at_end());
}

TEST_CASE("a request that the end of the input cuts short is refused") {
  const Site site(each_context_kind());
  for (const std::string& part :
       Lines{"GET / HT", post_head("/echo", 5) + "ab", chunked_head("/echo") + "1\r\na\r\n"}) {
    Client client = site.connect();
    client.send(part);
    client.end_output();
    CHECK(ends_with_status(client, 400));
  }
}

TEST_CASE("a request that crosses the server's close does not destroy the last response") {
  Site site(each_context_kind());
  Client client = site.connect();
  client.send(get("/hold"));
  // More than the client's buffer holds, so the rest is still with the server's kernel.
  const std::string body = pattern(600'000);
  site.held().response().header("Connection", "close").add_header("Connection", "other").end(body);
  site.settle();
  client.send(get("/crossing"));
  const Reply reply = client.reply();
  CHECK((reply.body == body));
  CHECK(reply.values("Connection") == Lines{"close"});
  CHECK(client.is_at_end());
}

TEST_CASE("a client that leaves in the middle of a response raises no SIGPIPE") {
  REQUIRE((std::signal(SIGPIPE, SIG_DFL) != SIG_ERR));
  const Site site(each_context_kind());
  const std::size_t descriptors = open_descriptors();
  for (const bool ends_first : {false, true}) {
    Client client = site.connect();
    client.send(get("/bytes/" + std::to_string(huge)));
    if (ends_first) client.end_output();  // after a FIN, a reset makes the next write fail with EPIPE
    CHECK(client.read_head().status == 200);
    client.reset();
    CHECK(eventually([&] { return open_descriptors() == descriptors; }));
  }
  CHECK(site.connect().ask(get("/")).status == 200);
  CHECK((std::signal(SIGPIPE, SIG_DFL) == SIG_DFL));
}
