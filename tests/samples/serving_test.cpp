// The samples that listen on a port.

#include <tests/samples/sample.hpp>

using namespace support;

namespace {

int wait_for_port(Sample& hello) {
  return number_after("127.0.0.1:", hello.wait_for("Open http://").message);
}

Lines fetch(int port) {
  Process curl({"curl", "--disable", "--silent", "--show-error", "--fail", "--noproxy", "*",
                fmt::format("http://127.0.0.1:{}/", port)});
  if (curl.wait() != "exit 0") curl.fail("failed");
  return curl.output();
}

}  // namespace

TEST_CASE("hello answers, and logs its ticks and requests from one loop") {
  Sample hello("hello", {"--port", "0", "--speed", "100"});
  const int port = wait_for_port(hello);
  for (int request = 1; request <= 3; ++request) {
    CHECK(fetch(port) == Lines{"Hello!"});
    CHECK(hello.wait_for("Request").message == fmt::format("Request #{} from 127.0.0.1", request));
    hello.wait_for("tick");
  }
  hello.interrupt();
  CHECK(hello.threads() == Lines{"gyre-loop-0"});
}

TEST_CASE("hello exits with 0 on SIGINT and on SIGTERM") {
  for (const int signal : {SIGINT, SIGTERM}) {
    Sample hello("hello", {"--port", "0"});
    wait_for_port(hello);
    CHECK_NOTHROW(hello.interrupt(signal));
  }
}

TEST_CASE("a server on hello's port fails with the cause, and hello goes on") {
  Sample hello("hello", {"--port", "0"});
  const int port = wait_for_port(hello);
  for (const char* name : {"hello", "async_start"}) {
    Sample second(name, {"--port", std::to_string(port)});
    second.finish("exit 1");
    CHECK(second.messages("listen") ==
          Lines{fmt::format("listen 127.0.0.1:{}: Address already in use", port)});
  }
  CHECK(fetch(port) == Lines{"Hello!"});
  hello.interrupt();
}

TEST_CASE("async_start deploys once it listens, and fails on a port that is held") {
  Sample sample("async_start");
  sample.finish();
  const Lines messages = sample.messages();
  INFO(sample.text());
  REQUIRE(messages.size() == 6);
  CHECK(messages[0] == "Starting");
  CHECK(number_after("Listening on port ", messages[1]) > 0);
  CHECK(messages[2].starts_with("Deployed with id "));
  const int held = number_after("A plain socket holds port ", messages[3]);
  CHECK(messages[4] == "Starting");
  CHECK(messages[5] == fmt::format("Not deployed: listen 127.0.0.1:{}: Address already in use", held));
}
