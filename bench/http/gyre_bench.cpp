#include "bench/http/rows.hpp"

#include <gyre/gyre.hpp>
#include <gyre/http.hpp>

#include <cstdint>
#include <utility>

namespace bench {
namespace {

class Hello : public gyre::Verticle {
 public:
  explicit Hello(Listening listening) : listening_(std::move(listening)) {}

  gyre::Future<> start() override {
    const gyre::http::Server server =
        co_await gyre::http::serve(context(), {.port = 0}, [](gyre::http::Request request) {
          request.response().header("Content-Type", "text/plain").end("Hello, World!");
        });
    listening_(static_cast<std::uint16_t>(server.port()));
  }

 private:
  Listening listening_;
};

Server gyre_server(gyre::Waiting waiting) {
  return [waiting](const Traffic&, const Listening& listening) {
    gyre::Runtime runtime{{.loops = 1, .waiting = waiting}};
    runtime.deploy<Hello>({}, listening).get();
    runtime.run_until_signal();
  };
}

const HttpContender by_default{"gyre", gyre_server(gyre::Waiting::adaptive)};
const HttpContender sleeping{"gyre_block", gyre_server(gyre::Waiting::block)};

}  // namespace
}  // namespace bench
