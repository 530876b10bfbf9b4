// Verticles inside a `poll()` loop that the program already has. Gyre starts no thread for the loop, so the
// host's code and the verticles share `main`'s thread, and its variables with no lock.

#include "command_line.hpp"

#include <gyre/gyre.hpp>

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>

using namespace std::chrono_literals;

namespace {

const gyre::Address<int, int> squares{"squares"};

class Squarer : public gyre::Verticle {
 public:
  gyre::Future<> start() override {
    context().bus().consumer(squares, [](const gyre::Message<int, int>& message) {
      gyre::log::info("Verticle: squaring {}", message.body());
      message.reply(message.body() * message.body());
    });
    return {};
  }

  gyre::Future<> stop() override {
    gyre::log::info("Verticle: stopped");
    return {};
  }
};

/// Stands for a device: once a period, it writes the next number to the host's pipe.
class Device : public gyre::Verticle {
 public:
  Device(int pipe, gyre::Duration period) : pipe_(pipe), period_(period) {}

  gyre::Future<> start() override {
    context().set_periodic(period_, [this](const gyre::Timer& timer) {
      if (++number_ == 3) timer.cancel();
      if (::write(pipe_, &number_, sizeof number_) < 0) throw gyre::Error::from_errno(errno, "write");
    });
    return {};
  }

 private:
  int pipe_;
  gyre::Duration period_;
  int number_ = 0;
};

int run(const sample::Flags& flags) {
  std::array<int, 2> pipe{};
  if (::pipe(pipe.data()) != 0) throw gyre::Error::from_errno(errno, "pipe");
  std::vector<int> answers;

  gyre::HostLoop loop;
  gyre::Runtime runtime{{.loops = 1, .per_loop = {{.host = &loop}}}};
  loop.run_until(runtime.deploy<Squarer>());  // get() would throw: nobody else runs this loop
  loop.run_until(runtime.deploy<Device>({}, pipe[1], flags.scaled(1s)));

  std::array<pollfd, 2> watched{{{.fd = pipe[0], .events = POLLIN, .revents = 0},
                                 {.fd = loop.descriptor(), .events = POLLIN, .revents = 0}}};
  while (answers.size() < 3) {
    if (::poll(watched.data(), watched.size(), -1) < 0) continue;  // a signal
    if (int number = 0; watched[0].revents != 0 && ::read(pipe[0], &number, sizeof number) > 0) {
      gyre::log::info("Host: read {}", number);
      runtime.bus().request(squares, number).then([&](int square) { answers.push_back(square); });
    }
    if (watched[1].revents != 0) loop.run_turn();
  }
  gyre::log::info("Host: the answers are {}, {} and {}", answers[0], answers[1], answers[2]);

  loop.run_until(runtime.close());
  return 0;
}

}  // namespace

int main(int argc, char** argv) { return sample::main(argc, argv, run); }
