// A thread of your own reaches a verticle through its context. The task runs on the verticle's loop, and so
// does the timer that the task asks of the runtime: the current context carries over.

#include "command_line.hpp"

#include <gyre/gyre.hpp>

#include <latch>
#include <thread>

using namespace std::chrono_literals;

namespace {

class Host : public gyre::Verticle {
 public:
  explicit Host(std::optional<gyre::Context>& shared) : shared_(shared) {}

  gyre::Future<> start() override {
    gyre::log::info("The verticle starts");
    shared_ = context();  // a handle, which any thread may use
    return {};
  }

 private:
  std::optional<gyre::Context>& shared_;
};

int run(const sample::Flags& flags) {
  std::latch done(1);  // before the runtime, so that it outlives the handler that releases it
  gyre::Runtime runtime{{.loops = 4}};
  std::optional<gyre::Context> context;
  runtime.deploy<Host>({}, context).get();

  std::thread outsider([&] {
    gyre::log::info("The thread posts a task and waits");
    context->run_on_context([&] {
      gyre::log::info("The task sets a timer");
      runtime.set_timer(flags.scaled(1s), [&] {
        gyre::log::info("The timer releases the thread");
        done.count_down();
      });
    });
    done.wait();  // a plain thread may block
    gyre::log::info("The thread goes on");
  });
  outsider.join();

  runtime.close().get();
  return 0;
}

}  // namespace

int main(int argc, char** argv) { return sample::main(argc, argv, run); }
