#include <tests/net/host.hpp>

using namespace support;
using gyre::Errc;
using gyre::Future;
using gyre::net::Datagram;
using gyre::net::open_udp;
using gyre::net::SocketAddress;
using gyre::net::UdpSocket;

namespace {

#ifdef __linux__
constexpr const char* loopback = "lo";
#else
constexpr const char* loopback = "lo0";
#endif

Datagram receive(const Host& host, const UdpSocket& socket) {
  return host.run([&] { return socket.receive(); });
}

}  // namespace

TEST_CASE("datagrams keep their bounds and their sender") {
  const Host host(each_context_kind());
  const UdpSocket server = open_udp(host.context).get();
  const UdpSocket client = open_udp(host.context, {.send_buffer = 100'000}).get();
  host.run([&] {
    server.on_datagram(
        [server](std::string_view bytes, const SocketAddress& from) { return server.send(bytes, from); });
  });
  for (const std::size_t size : {0U, 1U, 1400U, 9000U}) {
    client.send(pattern(size), server.address());
    const Datagram answer = receive(host, client);
    CHECK(answer.bytes == pattern(size));
    CHECK(answer.from == server.address());
  }
}

TEST_CASE("a pause in the middle of a batch loses nothing, and neither does a handler that fails") {
  Host host(each_context_kind());
  const UdpSocket socket = open_udp(host.context).get();
  Journal got;
  Lines sent;
  host.run([&] {
    for (int number = 0; number < 50; ++number)
      socket.send(sent.emplace_back(std::to_string(number)), socket.address());
    socket.on_datagram([&](std::string_view bytes, const SocketAddress& /*from*/) {
      got.add(std::string(bytes));
      if (bytes == "3") throw std::runtime_error("bad datagram");
      if (bytes == "7") socket.pause();
    });
  });
  CHECK(got.wait_for("7"));
  host.settle();
  CHECK(got.lines().size() == 8);
  host.run([&] { socket.resume(); });
  CHECK(got.wait_for("49"));
  CHECK(got.lines() == sent);
  CHECK(host.failures.lines() == Lines{"bad datagram"});
}

TEST_CASE("a send that fails says why, and the socket goes on") {
  Host host;
  const UdpSocket socket = open_udp(host.context).get();
  const std::string too_large(70'000, 'x');
  CHECK(failure_of(host.context.spawn([&] { return socket.send(too_large, socket.address()); })).code() ==
        std::errc::message_size);
  socket.send(too_large, socket.address());
  CHECK(host.failures.wait_for("to " + socket.address().to_string() + ": Message too long"));
  socket.send("small", socket.address());
  CHECK(receive(host, socket).bytes == "small");
}

TEST_CASE("sends past the limit are refused, and the socket goes on") {
  const Host host;
  const UdpSocket socket = open_udp(host.context, {.queue = {.mark = 10, .limit = 100}}).get();
  Signal release;
  host.context.run_on_context([&] { release.wait(); });
  socket.send(pattern(200), socket.address());
  Future<> refused = socket.send("more", socket.address());
  release.set();
  CHECK(failure_of(std::move(refused)).code() == Errc::overloaded);
  CHECK(receive(host, socket).bytes == pattern(200));
}

TEST_CASE("a taken port is refused, and closing frees it") {
  const Host host;
  const UdpSocket first = open_udp(host.context).get();
  CHECK(failure_of(open_udp(host.context, {.port = first.port()})).what() ==
        "bind UDP " + first.address().to_string() + ": Address already in use");
  Future<Datagram> waiting = host.context.spawn([&] { return first.receive(); });
  first.close().get();
  CHECK(failure_of(std::move(waiting)).code() == Errc::closed);
  CHECK(failure_of(first.send("x", first.address())).code() == Errc::closed);
  CHECK(open_udp(host.context, {.port = first.port()}).result().get());
}

TEST_CASE("on a worker context too, the port is free once the close is ready") {
  Host host(ContextKind::worker);
  const UdpSocket socket = open_udp(host.context).get();
  Signal is_held;
  Signal release;
  host.runtime.get_or_create_context().run_on_context([&] {
    is_held.set();
    release.wait();
  });
  is_held.wait();
  CHECK_FALSE(host.run([&] { return socket.close().is_ready(); }));
  release.set();
  socket.close().get();
  CHECK(open_udp(host.context, {.port = socket.port()}).result().get());
}

TEST_CASE("UDP works over IPv6") {
  if (!has_ipv6()) return;
  const Host host;
  const UdpSocket six = open_udp(host.context, {.host = "::1"}).get();
  six.send("self", six.address());
  CHECK(receive(host, six).from == SocketAddress("::1", six.port()));
}

TEST_CASE("each member of a group gets what is sent to it, until it leaves") {
  const Host host;
  const std::string group = "239.255.71.1";
  const UdpSocket first = open_udp(host.context, {.host = group, .reuse_port = true}).get();
  const UdpSocket second =
      open_udp(host.context, {.port = first.port(), .host = group, .reuse_port = true}).get();
  const UdpSocket sender = open_udp(host.context, {.multicast = {.interface = loopback, .hops = 0}}).get();
  host.run([&] {
    first.join(group, loopback);
    second.join(group, loopback);
    sender.send("both", first.address());
  });
  CHECK(receive(host, first).bytes == "both");
  CHECK(receive(host, second).bytes == "both");
  host.run([&] {
    second.leave(group, loopback);
    sender.send("first only", first.address());
  });
  CHECK(receive(host, first).bytes == "first only");
  host.run([&] {
    second.join(group, loopback);
    sender.send("both again", first.address());
  });
  CHECK(receive(host, second).bytes == "both again");

  CHECK_THROWS_WITH(host.run([&] { sender.join(group); }), doctest::Contains("would get nothing"));
  CHECK_THROWS_WITH(host.run([&] { first.join("127.0.0.1"); }), doctest::Contains("not a multicast address"));
  CHECK_THROWS_WITH(host.run([&] { first.join(group, "none0"); }), doctest::Contains("no network interface"));
}
