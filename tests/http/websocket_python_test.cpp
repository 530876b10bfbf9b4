// Python's websockets as a real client and a real server.

#include <tests/http/frames.hpp>
#include <tests/support/process.hpp>

using namespace support;
using gyre::http::WebSocket;

TEST_CASE("Python's client talks to the server, and is told when that goes away") {
  const Site site(ContextKind::loop);
  const auto server =
      gyre::http::serve(site.context, {}, gyre::http::websocket(echo, {.protocols = {"echo"}})).get();
  Process python(python_peer({"client", fmt::format("ws://127.0.0.1:{}/", server.port())}));
  while (python.read_line() && python.output().back() != "waiting") {
  }
  server.close().get();
  CHECK(python.wait() == "exit 0");
  CHECK(python.output() == Lines{"protocol echo", "fragments", "waiting", "closed 1001"});
}

TEST_CASE("the client talks to Python's server") {
  const Site site(ContextKind::loop);
  Process python(python_peer({"server"}));
  REQUIRE(python.read_line());
  const std::string url = fmt::format("ws://127.0.0.1:{}/", std::stoi(python.output().back()));
  const WebSocket socket =
      gyre::http::connect_websocket(site.context, url, {.protocols = {"other", "echo"}}).get();
  CHECK(socket.protocol() == "echo");
  for (const char* text : {"", "grüß € 🌀"}) {
    socket.send_text(text);
    const auto message = receive(socket).get();
    CHECK((message->is_text() && message->view() == text));
  }
  for (const std::size_t size : {1U, 126U, 65'536U, 1'000'001U}) {
    socket.send_binary(pattern(size));
    const auto message = receive(socket).get();
    CHECK((!message->is_text() && message->view() == pattern(size)));
  }
  socket.ping().get();
  socket.close(4000, "that is all").get();
  CHECK(socket.closed().get().code == 4000);
  CHECK(python.wait() == "exit 0");
  CHECK(python.output().back() == "closed 4000 that is all");
}
