// execute_blocking() moves slow work from a loop to a worker thread, and brings its result back to the loop.
// A context's jobs run one after another, in the order of the calls, unless they ask to be unordered.

#include "command_line.hpp"

#include <gyre/gyre.hpp>

#include <thread>

using namespace std::chrono_literals;

namespace {

/// Stands for slow work. It looks at the flag now and then, so that Ctrl-C need not wait for it.
void block_for(gyre::Duration time, const gyre::StopFlag& stop) {
  const auto end = std::chrono::steady_clock::now() + time;
  while (std::chrono::steady_clock::now() < end) {
    if (stop.stop_requested()) throw gyre::Error(gyre::Errc::cancelled, "the job gave up");
    std::this_thread::sleep_for(5ms);
  }
}

class Offloader : public gyre::Verticle {
 public:
  explicit Offloader(sample::Flags flags) : flags_(std::move(flags)) {}

  gyre::Future<> start() override {
    context().set_periodic(0s, flags_.scaled(5s), [this](gyre::Timer timer) -> gyre::Future<> {
      co_await tick();
      if (++ticks_ < 3) co_return;

      timer.cancel();
      co_await race("Ordered", {});
      co_await race("Unordered", {.ordered = false});
      runtime().close();
    });
    return {};
  }

 private:
  gyre::Future<> tick() {
    gyre::log::info("tick");
    // A job runs beside the context, so it takes a copy of what it needs, and not `this`.
    const std::string result =
        co_await context().execute_blocking([time = flags_.scaled(4s)](const gyre::StopFlag& stop) {
          gyre::log::info("Sleeping");
          block_for(time, stop);
          return std::string("Ok!");
        });
    gyre::log::info("Result: {}", result);
  }

  /// Starts three jobs, the longest first, and logs their results as they come.
  gyre::Future<> race(std::string label, gyre::BlockingOptions options) {
    std::vector<gyre::Future<>> results;
    for (const int number : {1, 2, 3}) {
      const auto job = [number, time = flags_.scaled(4s - number * 1s)](const gyre::StopFlag& stop) {
        block_for(time, stop);
        return number;
      };
      results.push_back(context().execute_blocking(job, options).then([label](int finished) {
        gyre::log::info("{}: job {}", label, finished);
      }));
    }
    return gyre::join(std::move(results));
  }

  sample::Flags flags_;
  int ticks_ = 0;
};

int run(const sample::Flags& flags) {
  gyre::Runtime runtime;
  runtime.deploy<Offloader>({}, flags).get();
  return runtime.run_until_signal() ? 0 : 1;  // it also returns when the verticle closes the runtime
}

}  // namespace

int main(int argc, char** argv) { return sample::main(argc, argv, run); }
