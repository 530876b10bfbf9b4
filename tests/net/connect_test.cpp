// Resolving and connecting. This program has a resolver of its own for the names that end in `.test`.

#include <tests/net/host.hpp>
#include <tests/support/held_port.hpp>

#include <dlfcn.h>
#include <netdb.h>

using namespace std::chrono_literals;
using namespace support;
using gyre::Errc;
using gyre::Future;
using gyre::net::Socket;
using gyre::net::SocketAddress;

namespace {

std::atomic<int> slow_lookups = 0;
std::atomic<bool> may_answer = false;

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int getaddrinfo(const char* host, const char* service, const addrinfo* hints, addrinfo** found) {
  static const auto real = reinterpret_cast<decltype(&getaddrinfo)>(::dlsym(RTLD_NEXT, "getaddrinfo"));
  const std::string_view name = host;
  if ((hints->ai_flags & AI_NUMERICHOST) != 0) return real(host, service, hints, found);
  if (name == "both.test") return real(nullptr, service, hints, found);  // ::1 and 127.0.0.1
  if (name == "slow.test") {
    ++slow_lookups;
    eventually([] { return may_answer.load(); });
    --slow_lookups;
  }
  return EAI_NONAME;
}

TEST_CASE("numeric hosts need no lookup, and bad ones are refused") {
  const Host host;
  CHECK(gyre::net::resolve(host.context, "::1", 80).get() == std::vector{SocketAddress("::1", 80)});
  CHECK(failure_of(gyre::net::resolve(host.context, "", 80)).code() == Errc::invalid_argument);
  CHECK(failure_of(gyre::net::resolve(host.context, std::string_view("a\0b", 3), 80)).code() ==
        Errc::invalid_argument);
  CHECK(failure_of(host.connect({.port = -1})).code() == Errc::invalid_argument);
  CHECK_THROWS_WITH(SocketAddress("both.test", 80), "\"both.test\" is not a numeric address");
  const gyre::Error unknown = failure_of(host.connect({.port = 80, .host = "unknown.test"}));
  CHECK(unknown.code() == Errc::not_found);
  CHECK(contains(unknown.what(), "resolve \"unknown.test\""));
}

TEST_CASE("every address of a name is tried") {
  Host host(each_context_kind());
  for (const char* address : {"127.0.0.1", "::1"}) {
    if (address[0] == ':' && !has_ipv6()) continue;
    const int port = host.serve(echo, {.host = address});
    const Socket socket = host.connect({.port = port, .host = "both.test"}).get();
    CHECK(socket.remote_address() == SocketAddress(address, port));
  }
}

#ifdef __linux__
TEST_CASE("an address that does not answer holds the next up for a moment, and one deadline covers all") {
  if (!has_ipv6()) return;
  Host host(each_context_kind());
  const std::vector<SocketAddress> order = gyre::net::resolve(host.context, "both.test", 1).get();
  const HeldPort held;  // so that no other program has its number on 127.0.0.1
  // With the cap reached and the backlog full, Linux drops what comes.
  const int port = host.listen(
      {.port = held.number(), .host = order[0].host(), .listen = {.backlog = 0}, .max_connections = 1});
  const Socket accepted = host.connect({.port = port, .host = order[0].host()}).get();
  const Socket its_peer = host.accepted();
  const Socket in_backlog = host.connect({.port = port, .host = order[0].host()}).get();
  const auto ticking = [&](Future<Socket> connecting) {
    eventually([&] {
      host.clock.advance(100ms);
      return connecting.is_ready();
    });
    return connecting.result().get();
  };
  const gyre::Result<Socket> stuck =
      ticking(host.connect({.port = port, .host = order[0].host(), .timeout = 1s}));
  CHECK(stuck.error().code() == Errc::timeout);
  CHECK(contains(stuck.error().what(), fmt::format(":{}: timed out after 1 s", port)));

  CHECK(host.serve(echo, {.port = port, .host = order[1].host()}) == port);
  const gyre::Result<Socket> second =
      ticking(host.connect({.port = port, .host = "both.test", .timeout = 24h}));
  CHECK(second.value().remote_address().host() == order[1].host());
}
#endif

TEST_CASE("a lookup that hangs keeps neither a deadline, nor other names, nor the exit waiting") {
  {
    Host host(each_context_kind());
    may_answer = false;
    std::vector<Future<Socket>> waiting;
    waiting.reserve(100);
    for (int count = 0; count < 100; ++count)
      waiting.push_back(host.connect({.port = 1, .host = "slow.test", .timeout = 100ms}));
    REQUIRE(eventually([] { return slow_lookups > 0; }));
    CHECK(host.connect({.port = host.serve(echo), .host = "both.test"}).result().get());
    host.clock.advance(100ms);
    for (Future<Socket>& each : waiting) CHECK(failure_of(std::move(each)).code() == Errc::timeout);
    static_cast<void>(host.connect({.port = 1, .host = "slow.test"}));
  }
  CHECK(slow_lookups == 1);
  may_answer = true;
  CHECK(eventually([] { return slow_lookups == 0 && thread_names("gyre-resolver").empty(); }));
}
