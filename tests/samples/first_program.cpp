// The shortest whole server that a user can write. It must go on compiling exactly as it stands.

// clang-format off
#include <gyre/gyre.hpp>   // the runtime layer
#include <gyre/http.hpp>
using namespace std::chrono_literals;

class Hello : public gyre::Verticle {
 public:
  gyre::Future<> start() override {
    context().set_periodic(5s, [] { gyre::log::info("tick"); });
    gyre::http::Server server = co_await gyre::http::serve(context(), {.port = 8080},
        [this](gyre::http::Request request) {
          gyre::log::info("Request #{} from {}", counter_++, request.remote_address().host());
          request.response().end("Hello!");
        });
    gyre::log::info("Open http://127.0.0.1:{}/", server.port());
  }

 private:
  long counter_ = 1;
};

int main() {
  gyre::Runtime runtime;
  runtime.deploy<Hello>({.instances = 2}).get();  // throws if the port is taken
  runtime.run_until_signal();                     // SIGINT or SIGTERM, then a graceful close
}
