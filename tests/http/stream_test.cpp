// Bodies as streams, and what a handler can learn of its client.

#include <tests/http/site.hpp>

using namespace std::chrono_literals;
using namespace support;
using gyre::Errc;
using gyre::Future;
using gyre::http::Request;

namespace {

Future<> echo(const Request& request) {
  return gyre::net::pipe(request.body_stream(), request.response().stream());
}

std::string read_chunks(Client& client) {
  const auto read_line = [&] {
    std::string line;
    while (!line.ends_with("\r\n")) line += client.read(1);
    return line;
  };
  std::string body;
  while (const std::size_t size = std::stoul(read_line(), nullptr, 16))
    body += client.read(size + 2).substr(0, size);
  for (std::string trailer = read_line(); trailer != "\r\n"; trailer = read_line()) body += "|" + trailer;
  return body;
}

/// Whether the connection ends, by a close or a reset, with `rest` and nothing more.
bool ends_after(Client& client, std::string_view rest) {
  try {
    return client.read(rest.size()) == rest && client.is_at_end();
  } catch (const std::system_error&) {
    return true;
  }
}

}  // namespace

TEST_CASE("a streamed response goes in chunks, with its trailers, in the order of the requests") {
  Site site(each_context_kind());
  Client client = site.connect();
  client.send(get("/hold") + get("/next"));
  const Request request = site.held();
  request.response().status(201).write("a");
  CHECK(client.read_head().value("Transfer-Encoding") == "chunked");
  CHECK(client.read(6) == "1\r\na\r\n");
  request.response().write("");
  request.response().write(pattern(100'000));
  request.response().status(500).trailer("X-Sum", "7").end("z");
  CHECK(read_chunks(client) == pattern(100'000) + "z|X-Sum: 7\r\n");
  CHECK(client.reply().body == "/next");
  CHECK(failure_of(request.response().write("late")).code() == Errc::closed);
}

TEST_CASE("a stream is framed by its length, by the close for HTTP/1.0, or not at all") {
  const Site site(each_context_kind());
  const auto handler = [](Request request) -> Future<> {
    if (request.target() == "/sized") request.response().header("Content-Length", "3");
    if (request.target() == "/empty") request.response().status(204);
    co_await request.response().write("ab");
    request.response().end("c");
  };
  Client client = site.connect_to(handler);
  CHECK(client.ask(get("/sized")).body == "abc");
  client.send("HEAD /sized HTTP/1.1\r\nHost: test\r\n\r\n" + get("/empty"));
  CHECK(client.read_head().value("Content-Length") == "3");
  CHECK(client.read_head().values("Transfer-Encoding").empty());
  client.send("GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
  CHECK(client.read_head().value("Connection") == "close");
  CHECK(client.read(3) == "abc");
  CHECK(client.is_at_end());
}

TEST_CASE("a stream that cannot be completed never looks complete") {
  Site site(each_context_kind());
  const auto check = [&](auto handler, std::string_view rest, std::string_view reported) {
    Client client = site.connect_to(handler);
    client.send(get("/"));
    client.read_head();
    CHECK(ends_after(client, rest));
    if (!reported.empty()) CHECK(site.failures.wait_for(reported));
  };
  check([](const Request& request) { request.response().write("a"); }, "1\r\na\r\n", "");
  check([](const Request& request) { request.response().header("Content-Length", "2").stream().end("a"); },
        "a", "has 1 bytes, but its Content-Length is 2");
  check([](const Request& request) { request.response().header("Content-Length", "2").write("abc"); }, "",
        "has 3 bytes, but its Content-Length is 2");
  const auto fails = [](Request request) -> Future<> {
    co_await request.response().write("a");
    throw std::runtime_error("midway");
  };
  check(fails, "1\r\na\r\n", "midway");
}

TEST_CASE("a body of any size streams both ways, and its reader sets the pace") {
  const Site site(each_context_kind());
  // Left to itself, the kernel may make room for the whole body.
  const gyre::http::ServerOptions options{.socket = {.receive_buffer = 128 * 1024}, .max_body = 10};
  const int port = gyre::http::serve(site.context, options, echo).get().port();
  Client client(port);
  const std::string body = pattern(2 * huge);
  client.send(post_head("/", body.size()));
  std::size_t sent = 0;
  for (std::size_t more = 1; more > 0; sent += more) {
    site.settle();
    more = client.offer(std::string_view(body).substr(sent));
  }
  CHECK(sent < body.size());
  std::thread sender([&] { client.send(std::string_view(body).substr(sent)); });
  client.read_head();
  CHECK(read_chunks(client) == body);
  sender.join();
}

TEST_CASE("a streamed body is invited, and its trailers follow it") {
  const Site site(each_context_kind());
  Client client = site.connect_to([](Request request) -> Future<> {
    std::string seen = co_await request.body_stream().read_all();
    for (const auto& [name, value] : request.trailers()) seen += fmt::format(" {}={}", name, value);
    request.response().end(seen);
  });
  client.send("POST / HTTP/1.1\r\nHost: test\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n");
  CHECK(client.read_head().status == 100);
  for (const char* piece : {"2\r\nab\r\n0\r\nA: 1\r", "\nB", ": 2\r\n\r", "\n"}) {
    client.send(piece);
    site.settle();
  }
  CHECK(client.reply().body == "ab A=1 B=2");
}

TEST_CASE("the end of a streamed body waits for a slow handler") {
  const Site site(each_context_kind());
  Journal steps;
  Client client = site.connect_to([&](Request request) -> Future<> {
    request.body_stream().on_data([&](std::string_view bytes) -> Future<> {
      steps.add("begun");
      co_await site.context.sleep(1s);
      steps.add(std::string(bytes));
    });
    co_await request.body_stream().ended();
    request.response().end(steps.lines().back());
  });
  client.send(post("/", "piece"));
  REQUIRE(steps.wait_for("begun"));
  site.clock.advance(1s);
  CHECK(client.reply().body == "piece");
}

TEST_CASE("a body that is cut short fails its reader") {
  Site site(each_context_kind());
  Client client = site.connect();
  client.send(post_head("/hold", 10) + "abc");
  const Request request = site.held();
  Future<std::string> body = site.context.spawn([request] { return request.body_stream().read_all(); });
  client.end_output();
  CHECK(failure_of(std::move(body)).code() == Errc::closed);
  CHECK(ends_with_status(client, 400));
}

TEST_CASE("a handler tells a client that has finished from one that has gone") {
  Site site(each_context_kind());
  const auto done_of = [&](const Request& request) {
    return site.context.spawn([request] { return request.response().done(); });
  };
  Client patient = site.connect();
  patient.send(get("/hold"));
  const Request first = site.held();
  Future<gyre::http::Sent> done = done_of(first);
  patient.end_output();
  site.context.spawn([first] { return first.client_finished(); }).get();
  first.response().status(202).end("four");
  CHECK(patient.reply().body == "four");
  const gyre::http::Sent sent = done.get();
  CHECK(sent.status == 202);
  CHECK(sent.body_size == 4);

  Client gone = site.connect();
  gone.send(get("/hold"));
  const Request second = site.held();
  done = done_of(second);
  gone.reset();
  CHECK(failure_of(std::move(done)).code() == Errc::closed);
  CHECK(failure_of(second.response().stream().end("x")).code() == Errc::closed);
}

TEST_CASE("a stream to a client that never reads ends at the stall deadline, or at its limit") {
  Site site(each_context_kind(), {.queue = {.limit = 2 * huge}});
  Client stalled = site.connect();
  stalled.send(get("/hold"));
  const Request first = site.held();
  Future<> room = first.response().write(pattern(huge));
  CHECK(eventually([&] {
    site.clock.advance(60s);
    return room.is_ready();
  }));
  CHECK(failure_of(std::move(room)).code() == Errc::closed);

  Client flooded = site.connect();
  flooded.send(get("/hold"));
  const Request second = site.held();
  second.response().write(pattern(3 * huge));
  site.settle();
  CHECK(failure_of(second.response().write("more")).code() == Errc::overloaded);
  CHECK(eventually([&] { return !flooded.is_held(); }));
}
