// Where a task from a plain thread runs. Each post through the runtime gets a new context on the next loop.
// Posts through one context share its thread, and keep their order.

#include "command_line.hpp"

#include <gyre/gyre.hpp>

namespace {

int run(const sample::Flags& /*flags*/) {
  gyre::Runtime runtime{{.loops = 2}};

  runtime.run_on_context([] { gyre::log::info("Through the runtime: first"); });
  runtime.run_on_context([] { gyre::log::info("Through the runtime: second"); });

  const gyre::Context context = runtime.get_or_create_context();
  context.run_on_context([] { gyre::log::info("Through one context: first"); });
  context.run_on_context([] { gyre::log::info("Through one context: second"); });

  runtime.close().get();  // what was posted still runs
  return 0;
}

}  // namespace

int main(int argc, char** argv) { return sample::main(argc, argv, run); }
