// The default limits, each reached and then pressed far past, under a cap on memory.

#include <tests/http/frames.hpp>
#include <tests/http/scripted_server.hpp>

#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

using namespace support;
using namespace std::chrono_literals;
using gyre::Errc;
using gyre::Future;

namespace {

constexpr std::size_t mebibyte = 1024UZ * 1024;
constexpr std::size_t usual_cap = 512 * mebibyte;

/// Offers past a limit each hold this many bytes, so keeping them would break the cap.
constexpr std::size_t ballast = 16UZ * 1024;
constexpr std::size_t far_past = 50'000;

/// The size of the process's heap and stacks.
std::size_t data_size() {
  constexpr int data_column = 6;
  std::ifstream counts("/proc/self/statm");
  std::size_t pages = 0;
  for (int column = 0; column < data_column; ++column) counts >> pages;
  return pages * static_cast<std::size_t>(::getpagesize());
}

/// While it lives, an allocation that makes those grow by more than `bytes` fails.
class MemoryCap {
 public:
  explicit MemoryCap(std::size_t bytes = usual_cap) {
    REQUIRE(::getrlimit(RLIMIT_DATA, &previous_) == 0);
    const rlimit capped{.rlim_cur = data_size() + bytes, .rlim_max = previous_.rlim_max};
    REQUIRE(::setrlimit(RLIMIT_DATA, &capped) == 0);
  }
  MemoryCap(const MemoryCap&) = delete;
  MemoryCap& operator=(const MemoryCap&) = delete;
  ~MemoryCap() { ::setrlimit(RLIMIT_DATA, &previous_); }

 private:
  rlimit previous_{};
};

/// Makes `limit` empty offers on the host's context, of which even the last is taken, and then heavy ones,
/// which must all be refused.
template <class F>
void check_limit(const Host& host, std::size_t limit, F offer) {
  const auto count_refusals = [&](std::size_t offers, std::size_t size) -> Future<std::size_t> {
    std::size_t refusals = 0;
    for (std::size_t count = 0; count < offers; ++count) {
      auto outcome = offer(std::string(size, 'x'));
      if (!outcome.is_ready()) continue;
      const auto result = co_await outcome.result();
      if (!result && result.error().code() == Errc::overloaded) ++refusals;
    }
    co_return refusals;
  };
  host.run([&] {
    for (std::size_t count = 1; count < limit; ++count) offer({});
  });
  CHECK(host.run([&] { return count_refusals(1, 0); }) == 0);
  CHECK(host.run([&] { return count_refusals(far_past, ballast); }) == far_past);
}

std::string repeated(std::string_view piece, std::size_t times) {
  std::string text;
  while (times-- > 0) text += piece;
  return text;
}

/// Sends `piece` until that is more than the cap, or the other side has hung up.
void flood(Client& client, std::string_view piece) {
  const std::string batch = repeated(piece, mebibyte / piece.size() + 1);
  try {
    for (std::size_t sent = 0; sent <= usual_cap; sent += batch.size()) client.send(batch);
  } catch (const std::system_error& error) {
    CHECK((error.code() == std::errc::connection_reset || error.code() == std::errc::broken_pipe));
  }
}

}  // namespace

TEST_CASE("blocking jobs that wait") {
  const MemoryCap cap;
  Signal started;
  Signal may_finish;
  const Host host;
  host.context.execute_blocking([&] {
    started.set();
    may_finish.wait();
  });
  started.wait();
  check_limit(host, 1'048'576, [&](std::string load) {
    return host.context.execute_blocking([load = std::move(load)] { return load.size(); });
  });
  may_finish.set();
}

TEST_CASE("messages in a mailbox") {
  const MemoryCap cap;
  const CapturedLog log;
  const Host host;
  const gyre::Address<std::string> texts{"texts"};
  host.context.bus().consumer(texts, [](const gyre::Message<std::string>& /*message*/) {}).pause();
  check_limit(host, 1'048'576,
              [&](std::string load) { return host.context.bus().send(texts, std::move(load)); });
}

TEST_CASE("calls of a client to one origin") {
  const MemoryCap cap;
  const Host host;
  const ScriptedServer server;
  const gyre::http::Client client(host.context);
  check_limit(host, 16 + 1024, [&](std::string load) { return client.post(server.url(), std::move(load)); });
}

TEST_CASE("bytes for a peer that does not read") {
  const MemoryCap cap;
  Host host;
  const Client stuck(host.listen());
  const gyre::net::Socket socket = host.accepted();
  Future<> closed = socket.closed();
  const std::string piece(mebibyte, 'x');
  const auto write = [&](int pieces) {
    host.run([&] {
      for (int count = 0; count < pieces; ++count) socket.write(piece);
    });
    host.settle();
  };
  write(64);
  CHECK_FALSE(closed.is_ready());
  write(10'000);
  CHECK(failure_of(std::move(closed)).code() == Errc::overloaded);
}

TEST_CASE("bodies that a server buffers") {
  const MemoryCap cap(1536 * mebibyte);
  const Host host;
  const auto measure = [](gyre::http::Request request) -> Future<> {
    request.response().text(std::to_string((co_await request.body()).size()));
  };
  const int port = gyre::http::serve(host.context, {}, measure).get().port();
  const std::string all_but_a_byte = "POST / HTTP/1.1\r\nHost: test\r\nContent-Length: 10485760\r\n\r\n" +
                                     std::string(10 * mebibyte - 1, 'x');
  std::vector<Client> fitting;
  for (int count = 0; count < 102; ++count) {
    fitting.emplace_back(port).send(all_but_a_byte);
    fitting.back().wait_until_taken();
  }
  std::vector<Client> surplus;
  for (int count = 0; count < 100; ++count)
    CHECK(surplus.emplace_back(port).ask(all_but_a_byte).status == 503);
  for (Client& client : fitting) CHECK(client.ask("x").body == "10485760");
}

TEST_CASE("a request's line, head, fields and body") {
  const MemoryCap cap;
  const Site site(ContextKind::loop);
  struct Part {
    std::string at_limit;
    std::string opening;
    std::string endless_piece;
    int refusal;
  };
  const std::string start = "GET / HTTP/1.1\r\nHost: test\r\n";
  const std::size_t line_room = 16UZ * 1024 - std::string_view("GET / HTTP/1.1").size();
  const std::size_t head_room = 64UZ * 1024 - get("/", "A: \r\n").size();
  for (const Part& part :
       {Part{get("/" + std::string(line_room, 'a')), "GET /", "a", 414},
        Part{get("/", "A: " + std::string(head_room, 'a') + "\r\n"), start + "A: ", "a", 431},
        Part{get("/", repeated("A: b\r\n", 255)), start, "A: b\r\n", 431},
        Part{post("/echo", std::string(10 * mebibyte, 'a')), chunked_head("/echo"), "4\r\nabcd\r\n", 413}}) {
    CAPTURE(part.opening);
    CHECK(site.connect().ask(part.at_limit).status == 200);
    Client client = site.connect();
    client.send(part.opening);
    flood(client, part.endless_piece);
    CHECK(ends_with_status(client, part.refusal));
  }
}

TEST_CASE("a response's head and body") {
  const MemoryCap cap;
  const Host host;
  const ScriptedServer server;
  const gyre::http::Client client(host.context);
  const auto ask = [&](std::string_view opening, std::string_view endless_piece = {}) {
    auto call = client.get(server.url());
    Peer peer = server.accept_request();
    peer.send(opening);
    if (!endless_piece.empty()) flood(peer, endless_piece);
    return call.result().get();
  };
  const std::string fields = "Connection: close\r\nA: ";
  const std::size_t head_room = 64UZ * 1024 - response("", fields + "\r\n").size();
  CHECK(ask(response("", fields + std::string(head_room, 'a') + "\r\n")));
  CHECK(ask(response(std::string(10 * mebibyte, 'a'), fields + "b\r\n")));
  CHECK(ask("HTTP/1.1 200 OK\r\nA: ", "a").error().code() == Errc::limit_exceeded);
  CHECK(ask("HTTP/1.1 200 OK\r\n\r\n", "a").error().code() == Errc::limit_exceeded);
}

TEST_CASE("a WebSocket's message") {
  const MemoryCap cap;
  const Site site(ContextKind::loop);
  Client client = open_websocket(site, [](const gyre::http::WebSocket& socket) { echo(socket); });
  const Frame largest{binary_frame, std::string(16 * mebibyte, 'a')};
  client.send(largest.masked());
  CHECK(read_frame(client) == largest);

  const std::string fragment = Frame{0, std::string(mebibyte, 'a')}.masked();
  client.send(Frame{binary_frame - last, "a"}.masked() + repeated(fragment, 16));
  CHECK(read_close_code(client) == 1009);
  flood(client, fragment);
}

TEST_CASE("the depth of JSON") {
  const MemoryCap cap;
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  CHECK(gyre::Json::parse(nested(1024)).dump() == nested(1024));
  CHECK_THROWS_WITH_AS(std::ignore = gyre::Json::parse(nested(5'000'000)), doctest::Contains("1024"),
                       gyre::Error);
}
