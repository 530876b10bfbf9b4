// A route for each way of reading a request and of answering it, and for each way of failing to. Try them
// with curl.

#include "command_line.hpp"

#include <gyre/gyre.hpp>
#include <gyre/http.hpp>

using gyre::Future;
using gyre::Json;
using gyre::http::Request;

namespace {

Future<> send_bytes(Request request) {
  const std::string piece(64UZ * 1024, 'x');
  for (auto left = request.param<std::size_t>("n"); left > 0; left -= std::min(left, piece.size())) {
    co_await request.response().write(std::string_view(piece).substr(0, left));  // waits for a slow client
  }
  request.response().end();
}

void send_letters(const Request& request) {
  for (const char* letter : {"a", "b", "c"}) request.response().write(letter);
  request.response().end();
}

void send_status(const Request& request) {
  const int code = request.param<int>("code");
  if (code < 200 || code > 599) throw gyre::http::failure(400, "the status must be from 200 to 599");
  request.response().status(code).end("x");
}

void send_query(const Request& request) {
  Json values = Json::object();
  for (const auto& [name, value] : request.query()) values[name].push_back(value);
  request.response().json(values);
}

Future<> echo_messages(gyre::http::WebSocket socket) {
  while (const auto message = co_await socket.receive()) co_await socket.send(*message);
}

class Playground : public gyre::Verticle {
 public:
  Playground(sample::Flags flags, std::atomic<int>* port) : flags_(std::move(flags)), port_(port) {}

  Future<> start() override {
    *port_ = (co_await gyre::http::serve(context(), {.port = flags_.port.value_or(8080)}, routes())).port();
  }

 private:
  gyre::http::Router routes() {
    gyre::http::Router router;
    router.get("/plaintext", [](const Request& request) {
      request.response().header("Content-Type", "text/plain").end("Hello, World!");
    });
    router.get("/json", [](const Request& request) {
      request.response().json(Json::object({{"message", "Hello, World!"}}));
    });
    router.post("/json",
                [](Request request) -> Future<> { request.response().json(co_await request.json()); });
    router.post("/echo",
                [](Request request) -> Future<> { request.response().end(co_await request.body()); });
    router.post("/ignore", [](const Request& request) { request.response().end("ignored"); });
    router.get("/slow", [this](Request request) -> Future<> {
      co_await context().sleep(
          flags_.scaled(std::chrono::milliseconds(request.query<unsigned>("ms").value_or(1000))));
      request.response().end("slow");
    });
    router.get("/chunked", send_letters);
    router.get("/status/:code", send_status);
    router.get("/bytes/:n", send_bytes);
    router.get("/query", send_query);
    router.get("/header", [](const Request& request) {
      request.response().header("X-Value", request.query("value").value_or("")).end();  // a line end throws
    });
    router.get("/throw", [](const Request& /*request*/) { throw std::runtime_error("secret-detail"); });
    router.get("/drop", [](const Request& /*request*/) {});
    if (flags_.root) router.get("/static/*", gyre::http::static_files(*flags_.root));
    router.get("/ws", gyre::http::websocket(echo_messages));
    return router;
  }

  sample::Flags flags_;
  std::atomic<int>* port_;
};

int run(const sample::Flags& flags) {
  std::atomic<int> port = 0;
  const int loops = flags.loops.value_or(2);
  gyre::Runtime runtime{{.loops = loops}};
  runtime.deploy<Playground>({.instances = loops}, flags, &port).get();
  gyre::log::info("Open http://127.0.0.1:{}/plaintext", port.load());
  return runtime.run_until_signal() ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  return sample::main(argc, argv, run, {sample::port_flag, sample::loops_flag, sample::root_flag});
}
