// A worker verticle's handlers run on pool threads, where they may block with no warning. Two instances sleep
// at the same time. Each still runs one handler at a time, though not always on the same thread.

#include "command_line.hpp"

#include <gyre/gyre.hpp>

#include <thread>

using namespace std::chrono_literals;

namespace {

class Sleeper : public gyre::Verticle {
 public:
  Sleeper(sample::Flags flags, int number) : flags_(std::move(flags)), number_(number) {}

  gyre::Future<> start() override {
    context().set_periodic(0s, flags_.scaled(10s), [this] {
      gyre::log::info("Instance {} sleeps", number_);
      std::this_thread::sleep_for(flags_.scaled(8s));
      gyre::log::info("Instance {} wakes", number_);
    });
    return {};
  }

 private:
  sample::Flags flags_;
  int number_;
};

/// Closing never interrupts a handler, so say why Ctrl-C takes a while.
class Farewell : public gyre::Verticle {
 public:
  gyre::Future<> stop() override {
    gyre::log::info("Closing once both instances are awake; Ctrl-C again ends it now");
    return {};
  }
};

int run(const sample::Flags& flags) {
  gyre::Runtime runtime;
  int made = 0;
  const auto make_sleeper = [&] { return std::make_unique<Sleeper>(flags, ++made); };

  runtime.deploy(make_sleeper, {.instances = 2, .worker = true}).get();
  runtime.deploy<Farewell>().get();  // the newest, so the first to stop
  return runtime.run_until_signal() ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) { return sample::main(argc, argv, run); }
