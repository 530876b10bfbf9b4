// A WebSocket through its handle: reading, sending, keeping alive and closing.

#include <tests/http/frames.hpp>

using namespace support;
using namespace std::chrono_literals;
using gyre::Errc;
using gyre::Future;
using gyre::http::CloseStatus;
using gyre::http::WebSocket;
using gyre::http::WebSocketMessage;

namespace {

std::string text(std::string payload) { return Frame{text_frame, std::move(payload)}.masked(); }

void send_and_settle(const Site& site, Client& client, std::string_view bytes) {
  client.send(bytes);
  client.wait_until_taken();
  catch_up(site.context);
}

/// The kernel keeps real time, so how many deadlines it takes is not fixed.
template <class T>
Future<T> advance_until(const Site& site, Future<T> future) {
  REQUIRE(eventually([&] {
    site.clock.advance(20s);
    return future.is_ready();
  }));
  return future;
}

}  // namespace

TEST_CASE("messages wait until they are read, and a cancelled wait takes none") {
  Site site(each_context_kind());
  Opened opened(site);
  auto given_up = receive(opened.socket);
  catch_up(site.context);
  given_up.cancel();
  CHECK(failure_of(std::move(given_up)).code() == Errc::cancelled);

  send_and_settle(site, opened.client, text("one") + text("") + closing(1000, "done").masked());
  CHECK(receive(opened.socket).get()->view() == "one");
  CHECK(receive(opened.socket).get()->view().empty());
  CHECK_FALSE(receive(opened.socket).get());
  CHECK(opened.socket.closed().get().reason == "done");
  CHECK_THROWS_AS((void)opened.socket.receive(), gyre::Error);
}

TEST_CASE("a handler can pause between messages of one read, and can keep copies") {
  std::vector<WebSocketMessage> kept;
  Site site(each_context_kind());
  Opened opened(site);
  site.context.run_on_context([&kept, socket = opened.socket] {
    socket.on_message([&kept, socket](const WebSocketMessage& message) {
      kept.push_back(message);
      socket.pause();
      socket.send_text(std::to_string(kept.size()));
    });
  });
  opened.client.send(text("a") + Frame{binary_frame, "b"}.masked());
  CHECK(read_frame(opened.client).payload == "1");
  site.settle();
  CHECK(opened.client.is_quiet());
  site.context.run_on_context([socket = opened.socket] { socket.resume(); });
  CHECK(read_frame(opened.client).payload == "2");
  catch_up(site.context);
  CHECK((kept[0].is_text() && kept[0].view() == "a"));
  CHECK((!kept[1].is_text() && kept[1].view() == "b"));
}

TEST_CASE("a coroutine handler keeps its message while it waits, and the next waits for it") {
  const Site site(each_context_kind());
  Client client = open_websocket(site, [](const WebSocket& socket) {
    socket.on_message([socket](const WebSocketMessage& message) -> Future<> {
      if (message.view() == "slow") co_await socket.context().execute_blocking([] {});
      socket.send(message);
    });
  });
  client.send(text("slow") + text("fast"));
  CHECK(read_frame(client).payload == "slow");
  CHECK(read_frame(client).payload == "fast");
}

TEST_CASE("a peer that does not read holds up an echo, which then holds up the peer") {
  const Site site(each_context_kind());
  Client client = open_websocket(site, echo);
  const Frame frame{binary_frame, pattern(50'000)};
  const std::string wire = frame.masked();
  std::size_t sent = 0;
  for (int refusals = 0; refusals < 20 && sent < 8 * huge;) {
    const std::size_t taken = client.offer(std::string_view(wire).substr(sent % wire.size()));
    sent += taken;
    refusals = taken > 0 ? 0 : refusals + 1;
    if (taken == 0) site.settle();
  }
  CHECK(sent < 4 * huge);
  for (std::size_t count = sent / wire.size(); count > 0; --count) REQUIRE(read_frame(client) == frame);
}

TEST_CASE("sending waits above the mark, and past the limit fails and resets") {
  Site site(each_context_kind());
  Opened opened(site, {.queue = {.limit = 100'000}});
  Future<> room = opened.socket.send_binary(pattern(huge));
  site.settle();
  CHECK_FALSE(room.is_ready());
  CHECK(read_frame(opened.client).payload.size() == huge);
  room.get();

  room = opened.socket.send_binary(pattern(huge));
  CHECK(failure_of(opened.socket.send_text("more")).code() == Errc::overloaded);
  CHECK(failure_of(std::move(room)).code() == Errc::overloaded);
  CHECK(opened.socket.closed().get().code == CloseStatus::abnormal);
  CHECK_THROWS(read_frame(opened.client));
}

TEST_CASE("threads can send at once, and closing comes behind what they sent") {
  Site site(each_context_kind());
  Opened opened(site);
  const auto count = [&](char name) {
    for (int number = 0; number < 500; ++number) opened.socket.send_text(name + std::to_string(number));
  };
  std::thread other(count, '0');
  count('1');
  other.join();
  opened.socket.close(4000, "enough");
  std::array<int, 2> next{};
  for (int index = 0; index < 1000; ++index) {
    const std::string message = read_frame(opened.client).payload;
    REQUIRE(message.substr(1) == std::to_string(next.at(message[0] == '1')++));
  }
  CHECK(read_frame(opened.client) == closing(4000, "enough"));
}

TEST_CASE("what could not be sent is refused, and the socket goes on") {
  Site site(ContextKind::loop);
  Opened opened(site);
  CHECK(failure_of(opened.socket.send_text("caf\xe9")).code() == Errc::invalid_argument);
  CHECK_THROWS_AS(opened.socket.close(CloseStatus::abnormal), gyre::Error);
  CHECK_THROWS_AS(opened.socket.close(1000, std::string(124, 'x')), gyre::Error);
  CHECK_THROWS_AS(opened.socket.close(1000, "\xff"), gyre::Error);
  opened.socket.close(1000, std::string(123, 'x'));
  CHECK(read_frame(opened.client) == closing(1000, std::string(123, 'x')));
  CHECK(failure_of(opened.socket.send_text("late")).code() == Errc::closed);
}

TEST_CASE("closing discards the rest of the input, and ending delivers it") {
  Site site(each_context_kind());
  Opened closed(site);
  Future<> done = closed.socket.close(4001);
  CHECK(read_close_code(closed.client) == 4001);
  closed.client.send(text("unread") + closing(4001).masked());
  done.get();
  CHECK_FALSE(receive(closed.socket).get());
  CHECK(closed.client.is_at_end());

  Opened ended(site);
  ended.socket.end().get();
  CHECK(read_close_code(ended.client) == 1000);
  ended.client.send(text("last") + closing(1000).masked());
  CHECK(receive(ended.socket).get()->view() == "last");
  CHECK_FALSE(receive(ended.socket).get());
}

TEST_CASE("an ending that is not orderly fails the reader, and each ending has its status") {
  Site site(each_context_kind());
  const auto status_after = [&](const gyre::Callback<void(Client&)>& act, std::string_view cause) {
    Opened opened(site);
    act(opened.client);
    const gyre::Error error = failure_of(receive(opened.socket));
    CHECK(error.code() == Errc::closed);
    CHECK(contains(error.what(), cause));
    return opened.socket.closed().get().code;
  };
  CHECK(status_after([](Client& peer) { peer.send(closing(4403, "no\n").masked()); }, R"("no\n")") == 4403);
  CHECK(status_after([](Client& peer) { peer.send(text("\xff")); }, "not UTF-8") == 1007);
  CHECK(status_after([](Client& peer) { peer.end_output(); }, "without a close frame") == 1006);
  CHECK(status_after([](Client& peer) { peer.reset(); }, "broke") == 1006);
}

TEST_CASE("a dropped socket closes in good order, and a failed handler's with 1011") {
  Site site(each_context_kind());
  Client dropped = open_websocket(site, [](const WebSocket& socket) { socket.send_text("only"); });
  CHECK(read_frame(dropped).payload == "only");
  CHECK(read_close_code(dropped) == 1000);
  dropped.close();
  CHECK(eventually([&] { return !dropped.is_held(); }));

  Client failed = open_websocket(site, [](const WebSocket& socket) {
    socket.on_message([](const WebSocketMessage&) { throw std::runtime_error("secret"); });
  });
  failed.send(text("a") + text("b"));
  CHECK(read_frame(failed) == closing(1011));
  Client thrown = open_websocket(site, [](const WebSocket&) { throw std::runtime_error("secret"); });
  CHECK(read_frame(thrown) == closing(1011));
  catch_up(site.context);
  CHECK(site.failures.lines() == Lines{"secret", "secret"});
}

TEST_CASE("a ping is ready when its answer or a later one has come") {
  Site site(each_context_kind());
  Opened opened(site);
  Future<> first = opened.socket.ping();
  Future<> second = opened.socket.ping();
  CHECK(read_frame(opened.client).first == ping_frame);
  const std::string payload = read_frame(opened.client).payload;
  send_and_settle(site, opened.client, Frame{pong_frame, "unasked"}.masked());
  CHECK_FALSE(first.is_ready());
  opened.client.send(Frame{pong_frame, payload}.masked());
  first.get();
  second.get();

  Future<> unanswered = opened.socket.ping();
  opened.client.close();
  CHECK(failure_of(std::move(unanswered)).code() == Errc::closed);
}

TEST_CASE("keep-alive pings keep a peer that answers, and find one that has gone") {
  Site site(each_context_kind());
  Opened opened(site);
  auto waiting = receive(opened.socket);
  for (int round = 0; round < 10; ++round) {
    site.clock.advance(20s);
    const Frame ping = read_frame(opened.client);
    REQUIRE(ping.first == ping_frame);
    send_and_settle(site, opened.client, Frame{pong_frame, ping.payload}.masked());
  }
  site.clock.advance(59s);
  CHECK_FALSE(waiting.is_ready());
  CHECK(failure_of(advance_until(site, std::move(waiting))).code() == Errc::timeout);
}

TEST_CASE("a peer is not blamed while its answers cannot be read, nor when there are no pings") {
  Site site(each_context_kind());
  Opened held(site);
  Opened silent(site, {.ping_interval = std::nullopt});
  send_and_settle(site, held.client, text("waiting"));
  site.clock.advance(10min);
  CHECK(receive(held.socket).get()->view() == "waiting");
  silent.socket.send_text("first");
  CHECK(read_frame(silent.client) == Frame{text_frame, "first"});
}

TEST_CASE("a peer that sends but never reads is found too") {
  Site site(ContextKind::loop);
  Opened opened(site);
  send_and_settle(site, opened.client, text("waiting"));
  CHECK(failure_of(advance_until(site, opened.socket.send_binary(pattern(huge)))).code() == Errc::timeout);
}

TEST_CASE("closing waits for a slow reader, but not for ever for an answer") {
  Site site(each_context_kind());
  Opened opened(site);
  opened.socket.send_binary(pattern(huge));
  opened.socket.close();
  site.clock.advance(50s);
  CHECK(read_frame(opened.client).payload.size() == huge);
  CHECK(read_close_code(opened.client) == 1000);
  CHECK(advance_until(site, opened.socket.closed()).get().code == CloseStatus::abnormal);
  CHECK(opened.client.is_at_end());
}

TEST_CASE("shutting down closes with 1001, unless the handler has asked to be told") {
  Site site(each_context_kind());
  Client plain = open_websocket(site, echo);
  Client told = open_websocket(site, [](WebSocket socket) -> Future<> {
    co_await socket.shutdown_requested();
    socket.send_text("farewell");
  });
  Opened unread(site);
  send_and_settle(site, unread.client, text("never read"));
  Future<> closed = site.runtime.close();
  CHECK(read_frame(told).payload == "farewell");
  for (Client* client : {&plain, &told, &unread.client}) {
    CHECK(read_close_code(*client) == 1001);
    client->send(closing(1001).masked());
    CHECK(client->is_at_end());
    client->close();
  }
  closed.get();
  CHECK(failure_of(unread.socket.send_text("late")).code() == Errc::closed);
  CHECK(failure_of(unread.socket.close()).code() == Errc::closed);
}

TEST_CASE("a socket that is accepted while its server closes gets 1001") {
  Site site(each_context_kind());
  Client client = site.connect();
  client.send(handshake({}, "/hold"));
  const gyre::http::Request request = site.held();
  Future<> closed = site.server.close();
  site.settle();
  const WebSocket socket = gyre::http::accept_websocket(request).get();
  CHECK(client.read_head().status == 101);
  CHECK(read_close_code(client) == 1001);
  client.close();
  closed.get();
}
