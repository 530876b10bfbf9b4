// Listening, and shutting down.

#include <tests/net/host.hpp>
#include <tests/support/folder.hpp>

#include <fcntl.h>

using namespace std::chrono_literals;
using namespace support;
using gyre::Errc;
using gyre::Future;
using gyre::net::ServerOptions;
using gyre::net::Socket;

namespace {

gyre::Error refusal_of(const Host& host, ServerOptions options) {
  return failure_of(gyre::net::serve(host.context, std::move(options), echo));
}

bool echoes(Client& client) {
  client.send("ping");
  return client.read(4) == "ping";
}

}  // namespace

TEST_CASE("options that cannot work are refused") {
  const Host host;
  const Folder folder;
  const gyre::detail::Descriptor file(::open(folder.write("file", "").c_str(), O_RDONLY | O_CLOEXEC));
  for (const ServerOptions& options : std::vector<ServerOptions>{{.port = 65'536},
                                                                 {.host = ""},
                                                                 {.path = std::string(200, 'x')},
                                                                 {.listen = {.descriptor = file.get()}},
                                                                 {.socket = {.send_buffer = -1}},
                                                                 {.max_connections = 0},
                                                                 {.idle_timeout = 0s},
                                                                 {.queue = {.mark = 2, .limit = 1}}}) {
    CHECK(refusal_of(host, options).code() == Errc::invalid_argument);
  }
}

TEST_CASE("a server works over IPv6") {
  if (!has_ipv6()) return;
  Host host;
  const Socket socket = host.connect({.port = host.serve(echo, {.host = "::1"}), .host = "::1"}).get();
  CHECK(socket.remote_address().to_string() == fmt::format("[::1]:{}", host.server.port()));
  CHECK(host.exchange(socket, "six").get() == "six");
}

TEST_CASE("a Unix socket takes the place of a stale one, but of nothing else") {
  Host host(each_context_kind());
  const Folder folder;
  const std::string path = folder / "socket";
  for (int run = 0; run < 2; ++run) {
    CHECK(host.serve(echo, {.path = path}) == 0);
    const Socket socket = host.connect({.path = path}).get();
    CHECK(socket.remote_address().is_unix());
    CHECK(host.exchange(socket, pattern(1'000'000)).get() == pattern(1'000'000));
    CHECK(refusal_of(host, {.path = path}).what() == "listen " + path + ": Address already in use");
    host.server.close().get();
  }
  CHECK(refusal_of(host, {.path = folder.write("data", "precious")}).code() == std::errc::address_in_use);
  CHECK(folder.read("data") == "precious");
  CHECK(failure_of(host.connect({.path = path})).what() == "connect " + path + ": Connection refused");
}

TEST_CASE("connections past the cap wait until one closes") {
  Host host(each_context_kind());
  const int port = host.serve(echo, {.max_connections = 2});
  Client first(port);
  Client second(port);
  Client third(port);
  third.send("late");
  CHECK(echoes(first));
  CHECK(echoes(second));
  host.settle();
  CHECK_FALSE(third.is_held());
  first.close();
  CHECK(third.read(4) == "late");
}

TEST_CASE("a successor listens on the descriptor, and no connection is refused in between") {
  Host old_host;
  const int port = old_host.serve(echo);
  const gyre::detail::Descriptor inherited(::fcntl(old_host.server.native_descriptor(), F_DUPFD_CLOEXEC, 0));
  old_host.server.close().get();
  CHECK(old_host.server.native_descriptor() == -1);

  Host new_host;
  Client meanwhile(port);
  CHECK(new_host.serve(echo, {.listen = {.descriptor = inherited.get()}}) == port);
  CHECK(echoes(meanwhile));
}

TEST_CASE("another runtime shares a port only if both reuse it") {
  Host first;
  Host second;
  const int port = first.serve(echo, {.listen = {.reuse_port = true}});
  CHECK(refusal_of(second, {.port = port}).code() == std::errc::address_in_use);
  CHECK(second.serve(echo, {.port = port, .listen = {.reuse_port = true}}) == port);
  first.server.close().get();
  Client client(port);
  CHECK(echoes(client));
}

TEST_CASE("closing ends idle sockets, and lets a request in flight be answered") {
  Host host(each_context_kind());
  Signal is_working;
  const int port = host.serve([&](Socket socket) -> Future<> {
    while (co_await socket.read()) {
      is_working.set();
      co_await host.context.sleep(1s);
      socket.write("done");
    }
  });
  Client idle(port);
  Client busy(port);
  busy.send("work");
  is_working.wait();
  Future<> closed = host.server.close();
  CHECK(idle.is_at_end());
  CHECK_FALSE(closed.is_ready());
  host.clock.advance(1s);
  CHECK(busy.read(4) == "done");
  CHECK(busy.is_at_end());
  closed.get();
  CHECK(host.failures.lines() == Lines{});
}

TEST_CASE("a socket that waits for the shutdown says its own goodbye") {
  Host host(each_context_kind());
  Client client(host.serve([](Socket socket) -> Future<> {
    socket.write("hi");
    co_await socket.shutdown_requested();
    co_await socket.end("bye");
  }));
  CHECK(client.read(2) == "hi");
  host.runtime.close().get();
  CHECK(client.read(3) == "bye");
  CHECK(client.is_at_end());
}

TEST_CASE("an undeploy flushes what was written") {
  Host host(each_context_kind());
  Client client(host.listen());
  const Socket socket = host.accepted();
  socket.write(pattern(huge));
  Future<> undeployed = host.runtime.undeploy(host.context.deployment_id());
  CHECK(client.read(huge) == pattern(huge));
  CHECK(client.is_at_end());
  undeployed.get();
}

TEST_CASE("a peer that takes nothing is cut off after the grace, with a reset") {
  CapturedLog log;
  gyre::RuntimeOptions options = patient_runtime();
  options.grace = 20ms;
  Host host(each_context_kind(), options);
  Client client(host.listen());
  const Socket socket = host.accepted();
  Future<> ended = socket.end(pattern(huge));
  host.server.close().get();
  CHECK(failure_of(std::move(ended)).code() == Errc::closed);
  CHECK(log.wait_for("cut off 1 connections"));
  CHECK_THROWS(client.read(huge));
}

TEST_CASE("closing lets a download finish") {
  Host host(each_context_kind());
  Client source(host.listen());
  const Socket from = host.accepted();
  Client client(host.serve([&](const Socket& socket) { return gyre::net::pipe(from, socket); }));
  source.send("first");
  CHECK(client.read(5) == "first");
  Future<> closed = host.server.close();
  host.settle();
  source.send("last");
  source.end_output();
  CHECK(client.read(4) == "last");
  CHECK(client.is_at_end());
  closed.get();
}

TEST_CASE("closing waits for a coroutine that only writes, and not for one that only watches a handler") {
  Host host(each_context_kind());
  const auto watches = [](Socket socket) -> Future<> {
    socket.on_data([socket](std::string_view bytes) { return socket.write(bytes); });
    co_await socket.closed();
  };
  Client idle(host.serve(watches));
  CHECK(echoes(idle));
  Client client(host.serve([&](Socket socket) -> Future<> {
    socket.write("first");
    co_await host.context.sleep(1s);
    socket.write("last");
  }));
  CHECK(client.read(5) == "first");
  Future<> undeployed = host.runtime.undeploy(host.context.deployment_id());
  CHECK(idle.is_at_end());
  host.clock.advance(1s);
  CHECK(client.read(4) == "last");
  CHECK(client.is_at_end());
  undeployed.get();
}

TEST_CASE("a part of a pipe does not pass for the whole") {
  Host host;
  Client source(host.listen());
  const Socket from = host.accepted();
  const gyre::Context other = deploy_context(host.runtime, ContextKind::loop);
  const Socket to = gyre::net::connect(other, {.port = host.server.port(), .idle_timeout = 2s}).get();
  const Socket receiver = host.accepted();
  Future<> piping = gyre::net::pipe(from, to);
  source.send("part");
  CHECK(host.read(receiver).get() == "part");
  SUBCASE("at an undeploy") { host.runtime.undeploy(other.deployment_id()).get(); }
  SUBCASE("at an idle timeout") {
    Future<> closed = to.closed();
    CHECK(eventually([&] {
      host.clock.advance(3s);
      return closed.is_ready();
    }));
    CHECK(failure_of(std::move(closed)).code() == Errc::timeout);
  }
  CHECK(failure_of(host.read(receiver)).code() == Errc::closed);
  source.close();
  CHECK_FALSE(piping.result().get());
}

TEST_CASE("an answer that is cut off ends with a reset, though nothing was queued") {
  CapturedLog log;
  gyre::RuntimeOptions options = patient_runtime();
  options.grace = 20ms;
  Host host(each_context_kind(), options);
  Client client(host.serve([&](Socket socket) -> Future<> {
    co_await socket.read();
    socket.write("part");
    co_await host.context.sleep(1h);
  }));
  client.send("x");
  CHECK(client.read(4) == "part");
  host.server.close().get();
  CHECK_THROWS(static_cast<void>(client.is_at_end()));
}

TEST_CASE("an undeploy unwinds a coroutine that reads from a client's socket") {
  Host server;
  Host host(each_context_kind());
  const Socket socket = host.connect({.port = server.listen()}).get();
  const Socket peer = server.accepted();
  Future<std::string> reading = host.read(socket);
  host.runtime.undeploy(host.context.deployment_id()).get();
  CHECK(failure_of(std::move(reading)).code() == Errc::closed);
  CHECK(server.read(peer).get().empty());
}
