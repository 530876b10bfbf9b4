// What not to do: a handler that keeps its loop. The blocked-thread checker warns every second from 2 s on,
// and past 5 s prints a stack trace that names hog_the_loop(). Gyre never stops a handler, so on Ctrl-C a
// second verticle asks this one to give up.

#include "command_line.hpp"

#include <gyre/gyre.hpp>

#include <atomic>

using namespace std::chrono_literals;

// Outside the unnamed namespace, so that its functions have names even in a build without libdw.
class Spinner : public gyre::Verticle {
 public:
  Spinner(gyre::Duration delay, const std::atomic<bool>& give_up) : delay_(delay), give_up_(give_up) {}

  gyre::Future<> start() override {
    context().set_timer(delay_, [this] { hog_the_loop(); });
    return {};
  }

 private:
  // A function that was inlined shows in a trace only if the build has debug information.
  [[gnu::noinline]] void hog_the_loop() const {
    gyre::log::info("Spinning until Ctrl-C");
    while (!give_up_) {
    }
    gyre::log::info("Giving the loop back");
  }

  gyre::Duration delay_;
  const std::atomic<bool>& give_up_;
};

namespace {

class Rescuer : public gyre::Verticle {
 public:
  explicit Rescuer(std::atomic<bool>& give_up) : give_up_(give_up) {}

  gyre::Future<> stop() override {
    give_up_ = true;
    return {};
  }

 private:
  std::atomic<bool>& give_up_;
};

int run(const sample::Flags& flags) {
  std::atomic<bool> give_up = false;
  gyre::Runtime runtime{{
      .loops = 2,
      // At speed 1, these are the defaults.
      .checker = {.interval = flags.scaled(1s),
                  .loop_limit = flags.scaled(2s),
                  .trace_after = flags.scaled(5s)},
  }};

  runtime.deploy<Spinner>({.loop = 0}, flags.scaled(1s), give_up).get();
  runtime.deploy<Rescuer>({.loop = 1}, give_up).get();  // the newest, so the first to stop
  return runtime.run_until_signal() ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) { return sample::main(argc, argv, run); }
