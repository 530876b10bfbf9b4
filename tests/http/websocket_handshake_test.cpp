#include <tests/http/frames.hpp>

using namespace support;
using gyre::http::Request;
using gyre::http::websocket;
using gyre::http::WebSocket;

namespace {

std::string with(std::string text, std::string_view part, std::string_view replacement) {
  return text.replace(text.find(part), part.size(), replacement);
}

Reply answer_to(const Site& site, std::string_view request, gyre::http::WebSocketOptions options = {}) {
  Client client = site.connect_to(websocket(echo, std::move(options)));
  client.send(request);
  return client.read_head();
}

}  // namespace

TEST_CASE("the handshake is answered as in the RFC's example") {
  const Site site(each_context_kind());
  const Reply reply = answer_to(site, handshake("Sec-WebSocket-Extensions: permessage-deflate\r\n"));
  CHECK(reply.status == 101);
  CHECK(reply.value("Sec-WebSocket-Accept") == "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=");
  CHECK(reply.value("Upgrade") == "websocket");
  CHECK(reply.value("Connection") == "Upgrade");
  for (const char* absent : {"Content-Length", "Sec-WebSocket-Protocol", "Sec-WebSocket-Extensions"}) {
    CHECK(reply.values(absent).empty());
  }
}

TEST_CASE("its tokens may come in any case, in lists and on several lines") {
  const Site site(ContextKind::loop);
  for (const char* lines :
       {"connection: keep-alive, UPGRADE", "Connection: keep-alive\r\nConnection: upgrade"}) {
    const std::string request = with(handshake(), "Connection: Upgrade", lines);
    CHECK(answer_to(site, with(request, "websocket", "WebSocket")).status == 101);
  }
  CHECK(answer_to(site, handshake("Content-Length: 0\r\n")).status == 101);
}

TEST_CASE("a request that is no valid handshake is refused, and is no failure of the server's") {
  Site site(ContextKind::loop);
  CHECK(answer_to(site, get("/")).value("Upgrade") == "websocket");
  CHECK(answer_to(site, with(handshake(), "Connection: Upgrade\r\n", "")).status == 426);
  CHECK(answer_to(site, with(handshake(), "GET", "POST")).value("Allow") == "GET");
  CHECK(answer_to(site, with(handshake(), "1.1", "1.0")).status == 400);
  CHECK(answer_to(site, handshake("Content-Length: 2\r\n") + "hi").status == 400);
  CHECK(answer_to(site, handshake("Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n")).status == 400);
  for (const char* key : {"", "c2hvcnQ=", "dGhlIHNhbXBsZSBub25jZSE=", "dGhlIHNhbXBsZS!ub25jZQ=="}) {
    CHECK(answer_to(site, with(handshake(), "dGhlIHNhbXBsZSBub25jZQ==", key)).status == 400);
  }
  const Reply old = answer_to(site, with(handshake(), ": 13", ": 8"));
  CHECK(old.status == 426);
  CHECK(old.value("Sec-WebSocket-Version") == "13");
  CHECK(old.value("Connection") == "Upgrade");
  CHECK(site.failures.lines() == Lines{});
}

TEST_CASE("a page from another origin is refused unless that is listed") {
  const Site site(ContextKind::loop);
  const auto status = [&](std::string_view origin, std::vector<std::string> allowed = {}) {
    return answer_to(site, handshake(fmt::format("Origin: {}\r\n", origin)), {.origins = std::move(allowed)})
        .status;
  };
  for (const char* own : {"http://test", "https://test", "http://TEST:80"}) CHECK(status(own) == 101);
  CHECK(status("https://test\r\nX-Forwarded-Proto: https") == 101);
  CHECK(status("http://test\r\nX-Forwarded-Proto: https") == 403);
  for (const char* other :
       {"http://other", "http://test:81", "http://test:443", "http://test.other", "http://atest",
        "ftp://test", "null", "", "http://test\r\nOrigin: http://other"}) {
    CAPTURE(other);
    CHECK(status(other) == 403);
    CHECK(status(other, {"https://other"}) == 403);
    CHECK(status(other, {"*"}) == 101);
  }
  CHECK(status("https://other", {"https://Other:443"}) == 101);
  CHECK(status("http://test", {"https://other"}) == 101);
}

TEST_CASE("the server picks its best subprotocol among those on offer") {
  const Site site(ContextKind::loop);
  const auto chosen = [&](std::string_view headers) {
    const auto tell = [](const WebSocket& socket) { socket.send_text(socket.protocol()); };
    Client client = site.connect_to(websocket(tell, {.protocols = {"v2", "v1"}}));
    client.send(handshake(headers));
    std::string protocol = client.read_head().value("Sec-WebSocket-Protocol");
    CHECK(read_frame(client) == Frame{text_frame, protocol});
    return protocol;
  };
  CHECK(chosen("Sec-WebSocket-Protocol: v1 , v2\r\n") == "v2");
  CHECK(chosen("Sec-WebSocket-Protocol: v3\r\nSec-WebSocket-Protocol: v1\r\n") == "v1");
  CHECK(chosen("Sec-WebSocket-Protocol: V1, v22\r\n").empty());
  CHECK(chosen("").empty());
}

TEST_CASE("options that cannot work are refused at once") {
  using std::chrono::seconds;
  CHECK_THROWS_AS((void)websocket(echo, {.protocols = {"a\r\nb"}}), gyre::Error);
  CHECK_THROWS_AS((void)websocket(echo, {.ping_interval = seconds(0)}), gyre::Error);
  CHECK_THROWS_AS((void)websocket(echo, {.close_timeout = seconds(-1)}), gyre::Error);
  for (const char* origin : {"example.com", "https://example.com/", "https://*.example.com"}) {
    CHECK_THROWS_AS((void)websocket(echo, {.origins = {origin}}), gyre::Error);
  }
}

TEST_CASE("frames in the same read as the handshake are delivered, behind earlier responses") {
  const Site site(each_context_kind());
  Client client = site.connect_to([upgrade = websocket(echo)](const Request& request) {
    request.target() == "/" ? upgrade(request) : request.response().end("first");
  });
  client.send(get("/page") + handshake() + Frame{text_frame, "a"}.masked() + Frame{text_frame, "b"}.masked());
  CHECK(client.reply().body == "first");
  CHECK(client.read_head().status == 101);
  CHECK(read_frame(client) == Frame{text_frame, "a"});
  CHECK(read_frame(client) == Frame{text_frame, "b"});
}

TEST_CASE("a request can be accepted later and from another thread, once, with headers of its own") {
  Site site(each_context_kind());
  Client client = site.connect();
  client.send(handshake({}, "/hold") + Frame{text_frame, "early"}.masked());
  const Request request = site.held();
  request.response().header("Set-Cookie", "a=b");
  const WebSocket socket = gyre::http::accept_websocket(request).get();
  CHECK(client.read_head().value("Set-Cookie") == "a=b");
  CHECK(socket.remote_address().port() == client.local_port());
  site.context.run_on_context([socket] { echo(socket); });
  CHECK(read_frame(client) == Frame{text_frame, "early"});
  CHECK(failure_of(gyre::http::accept_websocket(request)).code() == gyre::Errc::closed);
}

TEST_CASE("accepting says why it refused") {
  Site site(ContextKind::loop);
  Client client = site.connect();
  client.send(handshake("Origin: http://other\r\n", "/hold"));
  CHECK(contains(failure_of(gyre::http::accept_websocket(site.held())).what(), "origin"));
  CHECK(client.reply().status == 403);
  CHECK(client.ask(get("/next")).body == "/next");
}

TEST_CASE("a handler can take the request too") {
  const Site site(ContextKind::loop);
  Client client = open_websocket(site, [](const WebSocket& socket, const Request& request) -> gyre::Future<> {
    const auto name = co_await socket.receive();
    co_await socket.send_text(request.header(name->view()).value_or(""));
  });
  client.send(Frame{text_frame, "Host"}.masked());
  CHECK(read_frame(client) == Frame{text_frame, "test"});
}

TEST_CASE("a client that resets just before its handshake is answered costs only its connection") {
  Signal has_arrived;
  Signal has_reset;
  const Site site(each_context_kind());
  const gyre::Promise<gyre::http::CloseStatus> ended(site.context);
  Client client = site.connect_to([&](const Request& request) -> gyre::Future<> {
    has_arrived.set();
    has_reset.wait();
    const auto until_closed = [](const WebSocket& socket) { return socket.closed(); };
    ended.complete(co_await gyre::http::accept_websocket(request).then(until_closed).result());
  });
  client.send(handshake());
  has_arrived.wait();
  client.reset();
  has_reset.set();
  // A worker sends the answer at once and so finds the reset. A loop finds it with the socket made.
  const gyre::Result<gyre::http::CloseStatus> status = ended.future().result().get();
  CHECK((status ? status.value().code == gyre::http::CloseStatus::abnormal
                : status.error().code() == gyre::Errc::closed));
  CHECK(site.connect().ask(get("/next")).body == "/next");
  CHECK(eventually([&] { return site.runtime.metrics().loops.front().connections == 0; }));
}
