// The samples of the network layer.

#include <tests/samples/sample.hpp>
#include <tests/support/client.hpp>
#include <tests/support/traffic.hpp>

using namespace support;

namespace {

int wait_for_port(Sample& server) { return number_after("127.0.0.1:", server.wait_for("Listening").message); }

}  // namespace

TEST_CASE("tcp_proxy carries bytes and their end to echo_server and back") {
  Sample echo("echo_server", {"--port", "0"});
  Sample proxy("tcp_proxy", {"--port", "0", "--to", fmt::format("127.0.0.1:{}", wait_for_port(echo))});
  const int port = wait_for_port(proxy);
  Client client(port);
  client.send(pattern(50'000));
  client.end_output();
  CHECK(client.read(50'000) == pattern(50'000));
  CHECK(client.is_at_end());

  proxy.interrupt();
  echo.interrupt();
}

TEST_CASE("tcp_proxy refuses a target that is not a host and port") {
  Sample proxy("tcp_proxy", {"--to", "nowhere"});
  proxy.finish("exit 2");
  CHECK(contains(proxy.text(), "--to takes a server as HOST:PORT"));
}

TEST_CASE("udp_feed reaches both subscribers, each on its own loop") {
  Sample feed("udp_feed", {"--speed", "10"});
  while (feed.threads("Tick").size() < 2) feed.wait_for("Tick");
  feed.interrupt();
  CHECK(feed.lines("Got").size() == 2);
}
