// A verticle with a timer and an HTTP server. Both belong to its context, so every line that it logs names
// the same loop, and the counter needs no lock.

#include "command_line.hpp"

#include <gyre/gyre.hpp>
#include <gyre/http.hpp>

using namespace std::chrono_literals;

namespace {

class Hello : public gyre::Verticle {
 public:
  explicit Hello(sample::Flags flags) : flags_(std::move(flags)) {}

  gyre::Future<> start() override {
    context().set_periodic(flags_.scaled(5s), [] { gyre::log::info("tick"); });
    const gyre::http::Server server = co_await gyre::http::serve(
        context(), {.port = flags_.port.value_or(8080)}, [this](gyre::http::Request request) {
          gyre::log::info("Request #{} from {}", counter_++, request.remote_address().host());
          request.response().end("Hello!");
        });
    gyre::log::info("Open http://127.0.0.1:{}/", server.port());
  }

 private:
  sample::Flags flags_;
  long counter_ = 1;
};

int run(const sample::Flags& flags) {
  gyre::Runtime runtime;
  runtime.deploy<Hello>({}, flags).get();     // throws if the port is taken
  return runtime.run_until_signal() ? 0 : 1;  // SIGINT or SIGTERM, then a graceful close
}

}  // namespace

int main(int argc, char** argv) { return sample::main(argc, argv, run, {sample::port_flag}); }
