// Reading, writing and closing a socket.

#include <tests/net/host.hpp>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <csignal>

using namespace std::chrono_literals;
using namespace support;
using gyre::Errc;
using gyre::Future;
using gyre::net::Socket;

TEST_CASE("bytes come back whole through each way of reading") {
  Host host(each_context_kind());
  const auto by_handler = [](const Socket& socket) {
    socket.on_data([socket](std::string_view bytes) { return socket.write(bytes); });
  };
  const auto by_coroutine = [](Socket socket) -> Future<> {
    while (const auto bytes = co_await socket.read()) co_await socket.write(*bytes);
  };
  for (const int port : {host.serve(by_handler), host.serve(by_coroutine), host.serve(echo)}) {
    for (const std::size_t size : {0UZ, 1UZ, std::size_t{70'001}, huge}) {
      CHECK(host.exchange(host.connect({.port = port}).get(), pattern(size)).get() == pattern(size));
    }
  }
  CHECK(host.failures.lines() == Lines{});
}

TEST_CASE("the end of the input is not the end of the output") {
  Host host(each_context_kind());
  Client client(host.listen());
  client.send("question");
  client.end_output();
  const Socket socket = host.accepted();
  CHECK(host.read_all(socket).get() == "question");
  socket.end("answer").get();
  CHECK(client.read(6) == "answer");
  CHECK(client.is_at_end());
  socket.closed().get();
  CHECK(failure_of(socket.write("late")).code() == Errc::closed);
}

TEST_CASE("a socket that a handler reads closes after its input, unless it is half-open") {
  Host host(each_context_kind());
  const auto count = [](const Socket& socket) {
    socket.on_data([](std::string_view /*bytes*/) {});
    socket.ended().then([socket] { socket.write("bye"); });
  };
  Client client(host.serve(count));
  client.end_output();
  CHECK(client.read(3) == "bye");
  CHECK(client.is_at_end());

  Client patient(host.listen({.half_open = true}));
  patient.end_output();
  const Socket socket = host.accepted();
  host.run([&] { socket.on_data([](std::string_view /*bytes*/) {}); });
  socket.ended().get();
  host.settle();
  socket.write("later").get();
  CHECK(patient.read(5) == "later");
}

TEST_CASE("what the peer sent before it closed is all read after a pause") {
  Host host(each_context_kind());
  Client client(host.listen());
  const Socket socket = host.accepted();
  std::string got;
  host.run([&] {
    socket.on_data([&](std::string_view bytes) { got += bytes; });
    socket.pause();
  });
  client.send(pattern(50'000));
  client.close();
  host.settle();
  CHECK(host.run([&] { return got.size(); }) == 0);
  host.run([&] { socket.resume(); });
  socket.ended().get();
  CHECK(got == pattern(50'000));
}

TEST_CASE("a cancelled read consumes nothing, and only one may wait") {
  Host host(each_context_kind());
  Client client(host.listen());
  const Socket socket = host.accepted();
  Future<std::string> first = host.read(socket);
  CHECK(failure_of(host.read(socket)).code() == Errc::invalid_argument);
  first.cancel();
  CHECK(failure_of(std::move(first)).code() == Errc::cancelled);
  client.send("x");
  CHECK(host.read(socket).get() == "x");
}

TEST_CASE("reading is refused on another thread, and writes from there keep their order") {
  Host host(each_context_kind());
  Client client(host.listen());
  const Socket socket = host.accepted();
  CHECK_THROWS_WITH(socket.pause(),
                    doctest::Contains("must be called on the context of the socket to 127.0.0.1"));
  std::string sent;
  for (int number = 0; number < 2000; ++number) {
    sent += std::to_string(number);
    socket.write(std::to_string(number));
  }
  socket.close();
  CHECK(client.read(sent.size()) == sent);
  CHECK(client.is_at_end());
}

TEST_CASE("a write waits for room above the mark") {
  Host host(each_context_kind());
  Client client(host.listen());
  const Socket socket = host.accepted();
  CHECK(socket.write("small").is_ready());
  Future<> room = socket.write(pattern(huge));
  CHECK_FALSE(room.is_ready());
  host.settle();
  CHECK_FALSE(room.is_ready());
  CHECK(client.read(5 + huge) == "small" + pattern(huge));
  room.get();
}

TEST_CASE("a client that never reads hits its limit, and another is unaffected") {
  Host host(each_context_kind());
  const int port = host.listen({.queue = {.mark = 1024, .limit = 256 * 1024}});
  Client stuck(port);
  const Socket to_stuck = host.accepted();
  Client reader(port);
  const Socket to_reader = host.accepted();
  const std::string news = pattern(100'000);
  Future<> closed = to_stuck.closed();
  for (std::size_t sent = 0; sent < 4 * huge && !closed.is_ready(); sent += news.size()) {
    host.run([&] {
      to_stuck.write(news);
      to_reader.write(news);
    });
    REQUIRE(reader.read(news.size()) == news);
  }
  CHECK(failure_of(std::move(closed)).code() == Errc::overloaded);
  CHECK_THROWS(stuck.read(4 * huge));
}

TEST_CASE("a peer that leaves mid-write gives a write error, and no signal") {
  const auto before = std::signal(SIGPIPE, SIG_DFL);
  Host host(each_context_kind());
  Client client(host.listen());
  const Socket socket = host.accepted();
  client.close();
  const gyre::Error error = failure_of(host.context.spawn([socket]() -> Future<> {
    while (true) co_await socket.write(pattern(100'000));
  }));
  CHECK(error.code() == Errc::closed);
  CHECK(contains(error.what(), "the connection to 127.0.0.1:"));
  CHECK(failure_of(socket.closed()).code() == Errc::closed);
  CHECK((std::signal(SIGPIPE, before) == SIG_DFL));
}

TEST_CASE("a reset fails a read, and an abort is a reset") {
  Host host(each_context_kind());
  const Socket client = host.connect({.port = host.listen()}).get();
  host.accepted().abort();
  CHECK(failure_of(host.read(client)).code() == Errc::closed);
}

TEST_CASE("closing with unread input still delivers all that was written") {
  Host host(each_context_kind());
  Client client(host.serve([](const Socket& socket) { socket.write(pattern(2'000'000)); }));
  for (std::size_t read = 0; read < 2'000'000; read += 100'000) {
    // Once the rest fits in the client's buffer, the server may close.
    if (read < 1'500'000) client.offer("chatter that nobody reads");
    REQUIRE(client.read(100'000) == pattern(2'000'000).substr(read, 100'000));
  }
  CHECK(client.is_at_end());
  CHECK(eventually([&] { return !client.is_held(); }));
}

TEST_CASE("a dropped socket gives up on a peer that takes nothing") {
  Host host(each_context_kind());
  const Client client(host.listen());
  host.accepted().write(pattern(huge));
  CHECK(eventually([&] {
    host.clock.advance(61s);
    return !client.is_held();
  }));
  CHECK(host.failures.wait_for("was idle for 60 s"));
}

TEST_CASE("an idle socket times out, and a slow download does not") {
  Host host(each_context_kind());
  const int port = host.listen({.idle_timeout = 2s});
  Client idle(port);
  const Socket to_idle = host.accepted();
  Client slow(port);
  const Socket to_slow = host.accepted();
  to_slow.write(pattern(huge));
  for (int step = 0; step < 16; ++step) {
    host.clock.advance(900ms);
    slow.read(huge / 16);
  }
  CHECK(failure_of(to_idle.closed()).code() == Errc::timeout);
  CHECK(idle.is_at_end());
  to_slow.end("!").get();
  CHECK(slow.read(1) == "!");
}

TEST_CASE("writes that only pile up do not keep a socket from timing out") {
  Host host(each_context_kind());
  const Client stuck(host.listen({.idle_timeout = 2s}));
  const Socket socket = host.accepted();
  Future<> closed = socket.closed();
  socket.write(pattern(huge));
  for (int step = 0; step < 1000 && !closed.is_ready(); ++step) {
    host.run([&] { socket.write("heartbeat"); });
    host.clock.advance(1s);
  }
  REQUIRE(closed.is_ready());
  CHECK(failure_of(std::move(closed)).code() == Errc::timeout);
}

TEST_CASE("a handler that fails resets its socket, and is reported once") {
  Host host(each_context_kind());
  Client client(host.serve([](Socket socket) -> Future<> {
    co_await socket.read();
    throw std::runtime_error("bad frame");
  }));
  client.send("x");
  CHECK_THROWS(static_cast<void>(client.is_at_end()));
  Client other(host.serve([](const Socket& socket) {
    socket.on_data([](std::string_view /*bytes*/) { throw std::runtime_error("bad piece"); });
  }));
  other.send("x");
  CHECK_THROWS(static_cast<void>(other.is_at_end()));
  CHECK(host.failures.lines() == Lines{"bad frame", "bad piece"});
}

TEST_CASE("a pipe whose target fails aborts its source, and a cancelled one loses nothing") {
  Host host(each_context_kind());
  const int port = host.listen();
  Client source(port);
  const Socket from = host.accepted();
  Client target(port);
  const Socket to = host.accepted();

  Future<> piping = gyre::net::pipe(from, to);
  source.send("one");
  CHECK(target.read(3) == "one");
  piping.cancel();
  CHECK(failure_of(std::move(piping)).code() == Errc::cancelled);
  source.send("two");
  piping = gyre::net::pipe(from, to);
  CHECK(target.read(3) == "two");

  to.abort();
  CHECK(failure_of(std::move(piping)).code() == Errc::closed);
  CHECK_THROWS(static_cast<void>(source.is_at_end()));
}

TEST_CASE("a pipe works between contexts") {
  Host host;
  Client source(host.listen());
  const Socket from = host.accepted();
  const gyre::Context other = deploy_context(host.runtime, each_context_kind());
  const Socket to = gyre::net::connect(other, {.port = host.server.port()}).get();
  Future<std::string> all = host.read_all(host.accepted());
  Future<> piping = gyre::net::pipe(from, to);
  source.send(pattern(huge));
  source.end_output();
  piping.get();
  CHECK(all.get() == pattern(huge));
}

TEST_CASE("read_all refuses more than its limit") {
  Host host;
  Client client(host.listen());
  const Socket socket = host.accepted();
  client.send("eleven bytes");
  CHECK(failure_of(host.context.spawn([&] { return socket.read_all(10); })).code() == Errc::overloaded);
}

TEST_CASE("options reach the kernel, and both ends know their addresses") {
  Host host(each_context_kind());
  const int port = host.listen({});
  const Socket client =
      host.connect({.port = port, .socket = {.no_delay = false, .keep_alive = std::nullopt}}).get();
  const Socket server = host.accepted();
  const auto is_set = [&](const Socket& socket, int level, int name) {
    int value = 0;
    socklen_t size = sizeof value;
    ::getsockopt(host.run([&] { return socket.native_descriptor(); }), level, name, &value, &size);
    return value != 0;
  };
  CHECK(is_set(server, IPPROTO_TCP, TCP_NODELAY));
  CHECK(is_set(server, SOL_SOCKET, SO_KEEPALIVE));
  CHECK_FALSE(is_set(client, IPPROTO_TCP, TCP_NODELAY));
  CHECK_FALSE(is_set(client, SOL_SOCKET, SO_KEEPALIVE));
  CHECK(client.remote_address() == gyre::net::SocketAddress("127.0.0.1", port));
  CHECK(host.run([&] { return client.local_address(); }) == server.remote_address());
}

TEST_CASE("a socket that outlives its runtime is inert, and leaves no descriptor") {
  const std::size_t before = open_descriptors();
  std::optional<Socket> socket;
  {
    Host host(each_context_kind());
    socket = host.connect({.port = host.serve(echo)}).get();
  }
  CHECK(open_descriptors() == before);
  CHECK(failure_of(socket->write("x")).code() == Errc::closed);
  CHECK(failure_of(socket->read()).code() == Errc::closed);
  CHECK(socket->native_descriptor() == -1);
  socket->close();
}
