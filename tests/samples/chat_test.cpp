#include <gyre/http.hpp>
#include <tests/samples/sample.hpp>

using namespace support;
using gyre::http::WebSocket;

TEST_CASE("chat carries each line to members on every loop, as text, and says when it goes away") {
  Sample chat("chat", {"--port", "0"});
  const int port = number_after("127.0.0.1:", chat.wait_for("Open http://").message);
  gyre::Runtime runtime({.loops = 1});
  const gyre::Context context = runtime.get_or_create_context();
  const auto join = [&](std::string_view name) {
    return gyre::http::connect_websocket(context, fmt::format("ws://127.0.0.1:{}/room?name={}", port, name))
        .get();
  };
  std::vector<WebSocket> members;
  for (const char* name : {"%22Ann%22%0A", "Bo", "Cy", "Di"}) {
    members.push_back(join(name));
    chat.wait_for("has joined");
  }
  CHECK(chat.threads("\"").size() == 4);
  CHECK(chat.messages("\"").front() == R"("\"Ann\"\n" has joined)");

  const WebSocket leaver = join("Ed");
  leaver.send_binary("not text");
  CHECK(leaver.closed().get().code == 1003);
  CHECK(join("").closed().get().code == 1008);

  const std::string text = R"(<b>hi</b>","name":"Bo)";
  members.front().send_text(text);
  for (const WebSocket& member : members) {
    const auto line = gyre::Json::parse(context.spawn([&] { return member.receive(); }).get()->view());
    CHECK(line.value("name", "") == "\"Ann\"\n");
    CHECK(line.value("text", "") == text);
  }
  chat.interrupt();
  for (const WebSocket& member : members) CHECK(member.closed().get().code == 1001);
}
