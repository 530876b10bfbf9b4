#include <gyre/net.hpp>
#include <http/websocket/keys.hpp>
#include <tests/http/frames.hpp>
#include <tests/support/folder.hpp>

#include <set>

using namespace support;
using namespace std::chrono_literals;
using gyre::Errc;
using gyre::Future;
using gyre::http::connect_websocket;
using gyre::http::WebSocket;
using Options = gyre::http::WebSocketClientOptions;

namespace {

std::string url_of(const gyre::net::Server& server) {
  return fmt::format("ws://127.0.0.1:{}/feed", server.port());
}

constexpr std::string_view switching =
    "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: "
    "#\r\n";

/// A server that answers a request with `answer`, with the right value in place of a `#`, and ends its side
/// if that is the `last`. It notes the request, and then all that follows.
class Script {
 public:
  explicit Script(std::string answer, bool is_last = false)
      : answer_(std::move(answer)),
        is_last_(is_last),
        server_(gyre::net::serve(site.context, {}, [this](gyre::net::Socket socket) {
                  return play(std::move(socket));
                }).get()) {}

  [[nodiscard]] std::string url() const { return url_of(server_); }
  [[nodiscard]] Future<WebSocket> connect(Options options = {}) const {
    return connect_websocket(site.context, url() + "?token=secret", std::move(options));
  }

  Journal heard;

 private:
  Future<> play(gyre::net::Socket socket) {
    std::string request;
    while (!request.ends_with("\r\n\r\n")) request += (co_await socket.read()).value();
    heard.add(request);
    if (const std::size_t place = answer_.find('#'); place != std::string::npos) {
      answer_.replace(place, 1,
                      gyre::detail::websocket::accept_value(request.substr(request.find("Key: ") + 5, 24)));
    }
    is_last_ ? socket.end(answer_) : socket.write(answer_);
    const gyre::Result<std::string> rest = co_await socket.read_all().result();
    heard.add("then " + (rest ? rest.value() : ""));
  }

  std::string answer_;
  bool is_last_;

 public:
  Site site{ContextKind::loop};

 private:
  gyre::net::Server server_;
};

/// Of connecting, which must name the URL without its query, and leave no connection.
gyre::Error failure_after(std::string answer, bool is_last = false) {
  Script script(std::move(answer), is_last);
  const gyre::Error error = failure_of(script.connect({.protocols = {"v1"}}));
  CHECK(contains(error.what(), script.url()));
  CHECK_FALSE(contains(error.what(), "secret"));
  CHECK(script.heard.wait_for("then"));
  return error;
}

}  // namespace

TEST_CASE("a client talks to the server, and both close with nothing left open") {
  const Site site(each_context_kind());
  const auto server =
      gyre::http::serve(site.context, {}, gyre::http::websocket(echo, {.protocols = {"v2"}})).get();
  const std::size_t descriptors = open_descriptors();
  const WebSocket socket = connect_websocket(site.context, url_of(server), {.protocols = {"v1", "v2"}}).get();
  CHECK(socket.protocol() == "v2");
  for (const std::size_t size : {0U, 5U, 126U, 70'001U, 3'000'000U}) {
    socket.send_binary(pattern(size));
    CHECK((receive(socket).get()->view() == pattern(size)));
  }
  socket.ping().get();
  socket.close(4000).get();
  CHECK(socket.closed().get().code == 4000);
  CHECK(eventually([&] { return open_descriptors() == descriptors; }));
}

TEST_CASE("a client whose context ends says that it is going away") {
  Site site(ContextKind::loop);
  const gyre::Promise<int> code(site.context);
  const auto note = [code](const WebSocket& socket) -> Future<> {
    code.complete((co_await socket.closed()).code);
  };
  const auto server = gyre::http::serve(site.context, {}, gyre::http::websocket(note)).get();
  gyre::Runtime other(patient_runtime());
  const WebSocket socket = connect_websocket(other.get_or_create_context(), url_of(server)).get();
  other.close().get();
  CHECK(code.future().get() == 1001);
}

TEST_CASE(
    "the request has the target and the headers, and a frame in the same read as the 101 is delivered") {
  Script script(
      fmt::format("HTTP/1.1 103 Early Hints\r\n\r\n{}\r\n{}", switching, Frame{text_frame, "early"}.plain()),
      true);
  const WebSocket socket = script.connect({.headers = {{"Authorization", "Bearer x"}}}).get();
  CHECK(receive(socket).get()->view() == "early");
  const std::string request = script.heard.lines().front();
  CHECK(request.starts_with("GET /feed?token=secret HTTP/1.1\r\nHost: 127.0.0.1:"));
  CHECK(contains(request, "\r\nAuthorization: Bearer x\r\n"));
}

TEST_CASE("each frame of a client has a mask of its own") {
  Script script(fmt::format("{}\r\n", switching));
  const WebSocket socket = script.connect().get();
  constexpr std::size_t count = 600;
  for (std::size_t index = 0; index < count; ++index) socket.send_text("");
  socket.abort();
  REQUIRE(eventually([&] {
    script.site.clock.advance(5s);
    return script.heard.count("then") > 0;
  }));
  const std::string sent = script.heard.lines().back().substr(5);
  std::set<std::string> masks;
  for (std::size_t index = 0; index < count; ++index) masks.insert(sent.substr(6 * index + 2, 4));
  CHECK(masks.size() > count - 3);
}

TEST_CASE("a client holds the server to the rules and to its limit") {
  for (const auto& [frame, code] : {std::pair(Frame{text_frame, "a"}.masked(), 1002),
                                    std::pair(Frame{text_frame, "large"}.plain(), 1009)}) {
    const Script script(fmt::format("{}\r\n{}", switching, frame), true);
    CHECK(script.connect({.max_message = 4}).get().closed().get().code == code);
  }
}

TEST_CASE("each way for an answer to be wrong has its error") {
  const gyre::Error refusal = failure_after("HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n");
  CHECK(refusal.code() == Errc::refused);
  CHECK(refusal.reason() == 403);
  CHECK(failure_after("HTTP/1.1 302 Found\r\nLocation: /\r\n\r\n").reason() == 302);
  CHECK(failure_after("SSH-2.0\r\n\r\n").code() == Errc::malformed);
  CHECK(failure_after("HTTP/1.1 101 Switching Protocols\r\nUpgr", true).code() == Errc::truncated);
  CHECK(failure_after(fmt::format("{}X: {:70000}", switching, "x")).code() == Errc::limit_exceeded);
  CHECK(failure_after("HTTP/1.1 101 OK\r\nSec-WebSocket-Accept: #\r\n\r\n").code() == Errc::malformed);
  for (const char* line : {"Sec-WebSocket-Accept: other", "Sec-WebSocket-Protocol: v2",
                           "Sec-WebSocket-Extensions: permessage-deflate"}) {
    CHECK(failure_after(fmt::format("{}{}\r\n\r\n", switching, line)).code() == Errc::malformed);
  }
}

TEST_CASE("a server that does not answer is left when the time is up, or on cancelling") {
  Script script("");
  Future<WebSocket> late = script.connect();
  REQUIRE(script.heard.wait_for("GET"));
  script.site.clock.advance(30s);
  const gyre::Error error = failure_of(std::move(late));
  CHECK(error.code() == Errc::timeout);
  CHECK(contains(error.what(), script.url()));

  Future<WebSocket> unwanted = script.connect();
  REQUIRE(script.heard.wait_for("GET", 2));
  unwanted.cancel();
  CHECK(failure_of(std::move(unwanted)).code() == Errc::cancelled);
  CHECK(script.heard.wait_for("then", 2));
}

TEST_CASE("a bad URL or header is refused before anything is sent") {
  Script script("");
  for (const std::string& url :
       {"http" + script.url().substr(2), std::string("ws://"), std::string("feed")}) {
    CHECK(failure_of(connect_websocket(script.site.context, url)).code() == Errc::invalid_argument);
  }
  CHECK(failure_of(script.connect({.headers = {{"X", "a\r\nY: b"}}})).code() == Errc::invalid_argument);
  CHECK(failure_of(script.connect({.headers = {{"upgrade", "h2c"}}})).code() == Errc::invalid_argument);
  CHECK(failure_of(script.connect({.protocols = {"a b"}})).code() == Errc::invalid_argument);
  CHECK(script.heard.lines() == Lines{});
}

TEST_CASE("a client reaches a Unix socket, and says so if there is none") {
  const Folder folder;
  const Site site(ContextKind::loop);
  const Options options{.path = folder / "socket"};
  const gyre::Error error = failure_of(connect_websocket(site.context, "ws://localhost/", options));
  CHECK(error.code() == std::errc::no_such_file_or_directory);
  CHECK(contains(error.what(), options.path));

  gyre::http::serve(site.context, {.path = options.path}, gyre::http::websocket(echo)).get();
  const WebSocket socket = connect_websocket(site.context, "ws://localhost/", options).get();
  socket.send_text("local");
  CHECK(receive(socket).get()->view() == "local");
}
