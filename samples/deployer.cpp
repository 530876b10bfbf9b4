// A verticle deploys 50 others, one a second, and undeploys each 5 s later by its id. Its own lines stay on
// one loop. Theirs go round the four loops: a verticle has a context to itself, and shares a thread.

#include "command_line.hpp"

#include <gyre/gyre.hpp>

using namespace std::chrono_literals;

namespace {

class Guest : public gyre::Verticle {
 public:
  explicit Guest(int number) : number_(number) {}

  gyre::Future<> start() override {
    gyre::log::info("Start #{}", number_);
    return {};
  }

  gyre::Future<> stop() override {
    gyre::log::info("Stop #{}", number_);
    return {};
  }

 private:
  int number_;
};

class Deployer : public gyre::Verticle {
 public:
  explicit Deployer(sample::Flags flags) : flags_(std::move(flags)) {}

  gyre::Future<> start() override {
    context().set_periodic(flags_.scaled(1s), [this](gyre::Timer timer) {
      if (++arrived_ == guests) timer.cancel();
      host(arrived_);  // its future is dropped, so it goes on beside the later ticks
    });
    return {};
  }

 private:
  static constexpr int guests = 50;

  gyre::Future<> host(int number) {
    const std::string id = co_await runtime().deploy<Guest>({}, number);
    gyre::log::info("Deployed #{} with id {}", number, id);

    co_await context().sleep(flags_.scaled(5s));

    // On Ctrl-C children end before their parent, so this one may have gone already.
    if (co_await runtime().undeploy(id).result()) gyre::log::info("Undeployed #{} with id {}", number, id);
    if (++left_ == guests) runtime().close();
  }

  sample::Flags flags_;
  int arrived_ = 0;
  int left_ = 0;
};

int run(const sample::Flags& flags) {
  gyre::Runtime runtime{{.loops = 4}};
  runtime.deploy<Deployer>({}, flags).get();
  return runtime.run_until_signal() ? 0 : 1;  // it also returns when the deployer closes the runtime
}

}  // namespace

int main(int argc, char** argv) { return sample::main(argc, argv, run); }
