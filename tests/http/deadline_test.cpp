// The server's deadlines, at their defaults, on a manual clock.

#include <tests/http/site.hpp>

using namespace support;
using namespace std::chrono_literals;

namespace {

void deliver(Client& client, std::string_view bytes) {
  client.send(bytes);
  client.wait_until_taken();
}

/// Moves the clock by `time`, and checks that nothing happens to the client before its last moment.
void run_out(const Site& site, const Client& client, std::chrono::nanoseconds time) {
  site.clock.advance(time - 1ns);
  CHECK(client.is_quiet());
  site.clock.advance(1ns);
}

}  // namespace

TEST_CASE("a connection that sends nothing is closed without a word") {
  const Site site(each_context_kind());
  Client client = site.connect();
  CHECK(site.connect().ask(get("/")).status == 200);  // they are taken up in order
  run_out(site, client, 30s);
  CHECK(client.is_at_end());
}

TEST_CASE("a head has its time from its first byte, however it trickles") {
  const Site site(each_context_kind());
  Client client = site.connect();
  CHECK(client.ask(get("/")).status == 200);
  site.clock.advance(70s);
  deliver(client, "GET / HTTP/1.1\r\n");
  site.clock.advance(20s);
  deliver(client, "Host: test\r\n");
  run_out(site, client, 10s);
  CHECK(ends_with_status(client, 408));
}

TEST_CASE("each request restarts the idle time, and empty lines do not") {
  const Site site(each_context_kind());
  Client client = site.connect();
  for (int round = 0; round < 3; ++round) {
    CHECK(client.ask(get("/")).status == 200);
    site.clock.advance(70s);
  }
  deliver(client, "\r\n");
  run_out(site, client, 5s);
  CHECK(client.is_at_end());
}

TEST_CASE("a handler has no deadline, and neither has what waits behind it") {
  Site site(each_context_kind());
  Client client = site.connect();
  client.send(post("/hold", "unread") + "GET /next HT");
  const gyre::http::Request request = site.held();
  site.clock.advance(24h);
  request.response().end("late");
  CHECK(client.reply().body == "late");
  run_out(site, client, 30s);
  CHECK(ends_with_status(client, 408));
}

TEST_CASE("a body may be slow, but may not stall") {
  const Site site(each_context_kind());
  Client client = site.connect();
  deliver(client, post_head("/echo", 10));
  for (int round = 0; round < 3; ++round) {
    site.clock.advance(59s);
    deliver(client, "a");
  }
  run_out(site, client, 60s);
  CHECK(ends_with_status(client, 408));
}

TEST_CASE("a skipped body that stalls gets no second answer") {
  const Site site(each_context_kind());
  Client client = site.connect();
  CHECK(client.ask(post_head("/skipped", 10)).status == 200);
  run_out(site, client, 60s);
  CHECK(client.is_at_end());
}

TEST_CASE("a response that is not read is given up") {
  const Site site(each_context_kind());
  Client client = site.connect();
  client.send(get("/bytes/" + std::to_string(huge)));
  CHECK(client.read_head().status == 200);
  site.clock.advance(60s - 1ns);
  CHECK(client.is_held());
  // The kernel takes a little more now and then, which counts as progress.
  CHECK(eventually([&] {
    site.clock.advance(60s);
    return !client.is_held();
  }));
  CHECK_THROWS(client.read(huge));
}

TEST_CASE("a slow download that keeps moving is not cut off") {
  const Site site(each_context_kind(), {.idle_timeout = 24h});
  Client client = site.connect();
  client.send(get("/bytes/" + std::to_string(3 * huge)));
  CHECK(client.read_head().status == 200);
  // Each piece is more than the kernel holds, so the server must have written meanwhile.
  for (int piece = 0; piece < 3; ++piece) {
    site.clock.advance(59s);
    client.read(huge);
  }
  CHECK(client.ask(get("/next")).body == "/next");
}

TEST_CASE("a refused client cannot keep its connection by sending on") {
  const Site site(each_context_kind());
  Client client = site.connect();
  client.send("nonsense\r\n");
  CHECK(ends_with_status(client, 400));
  site.clock.advance(5s - 1ns);
  deliver(client, "more");
  CHECK(client.is_held());
  site.clock.advance(1ns);
  CHECK(eventually([&] { return !client.is_held(); }));
}

TEST_CASE("the longest duration means no deadline") {
  const auto never = std::chrono::hours::max();
  const Site site(each_context_kind(),
                  {.head_timeout = never, .idle_timeout = never, .stall_timeout = never});
  Client client = site.connect();
  for (const std::string& piece :
       Lines{get("/"), "POST /echo HTTP/1.1\r\n", "Host: test\r\nContent-Length: 1\r\n\r\n"}) {
    deliver(client, piece);
    site.clock.advance(24h * 365);
  }
  CHECK(client.reply().status == 200);
  CHECK(client.ask("a").body == "a");
}
