// The event bus across processes. Start any number with `--nats URL serve`, and ask them with
// `--nats URL ask N`. Neither the verticle nor the asking knows of the cluster: only `run` does.

#include "command_line.hpp"

#include <gyre/gyre.hpp>
#include <gyre/nats.hpp>

namespace {

const gyre::Address<int, std::int64_t> squares{"squares"};

class Squarer : public gyre::Verticle {
 public:
  gyre::Future<> start() override {
    const gyre::Consumer consumer =
        context().bus().consumer(squares, [this](const gyre::Message<int, std::int64_t>& message) {
          ++served_;
          message.reply(std::int64_t{message.body()} * message.body());
        });
    co_await consumer.registered();
    gyre::log::info("Serving");
  }

  gyre::Future<> stop() override {
    gyre::log::info("Served {}", served_);
    return {};
  }

 private:
  long served_ = 0;
};

gyre::Future<> ask(gyre::Bus bus, int count) {
  for (int number = 0; number < count; ++number) {
    const std::int64_t square = co_await bus.request(squares, number);
    if (square != std::int64_t{number} * number)
      throw std::runtime_error(fmt::format("{} is not the square of {}", square, number));
  }
  fmt::print("{} answered\n", count);
}

int run(const sample::Flags& flags) {
  if (!flags.nats || flags.serves == flags.asks.has_value()) {
    fmt::print(stderr, "Usage: cluster --nats URL serve\n       cluster --nats URL ask N\n");
    return 2;
  }
  gyre::Runtime runtime;
  gyre::nats::join(runtime, {.urls = {*flags.nats}, .name = "sample"}, squares).get();

  if (flags.asks) {
    runtime.get_or_create_context().spawn([&] { return ask(runtime.bus(), *flags.asks); }).get();
    return 0;
  }
  runtime.deploy<Squarer>().get();
  return runtime.run_until_signal() ? 0 : 1;
}

constexpr sample::Flag serve_flag{
    "serve", "", "answers requests until Ctrl-C",
    [](const std::string& /*text*/, sample::Flags& flags) { return flags.serves = true; }};

constexpr sample::Flag ask_flag{"ask", "N", "the number of requests to make",
                                sample::read_number<&sample::Flags::asks, 0>};

}  // namespace

int main(int argc, char** argv) {
  return sample::main(argc, argv, run, {sample::nats_flag, serve_flag, ask_flag});
}
