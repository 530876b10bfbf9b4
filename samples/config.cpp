// Deployment by name, with a number of instances and a JSON configuration. Each instance takes the next loop,
// and zero instances is an error. With --conf FILE, one instance gets that file as its configuration.

#include "command_line.hpp"

#include <gyre/gyre.hpp>

namespace {

class Reporter : public gyre::Verticle {
 public:
  gyre::Future<> start() override {
    gyre::log::info("n = {}", config().value("n", -1));  // -1 if it is missing; a wrong type fails the start
    return {};
  }
};

int run(const sample::Flags& flags) {
  gyre::Runtime runtime{{.loops = 4}};
  runtime.register_verticle<Reporter>("reporter");

  if (flags.conf) {
    runtime.deploy("reporter", {.config = gyre::Json::load(*flags.conf)}).get();
  } else {
    for (int n = 0; n <= 3; ++n) {
      const gyre::Json config = gyre::Json::object({{"n", n}});
      const auto deployed = runtime.deploy("reporter", {.instances = n, .config = config}).result().get();
      if (!deployed) gyre::log::info("Not deployed with n = {}: {}", n, deployed.error().what());
    }
  }

  runtime.close().get();
  return 0;
}

}  // namespace

int main(int argc, char** argv) { return sample::main(argc, argv, run, {sample::conf_flag}); }
