// A context holds data and an exception handler. What one task throws goes to that handler, on the context's
// own thread, and the next task runs as if nothing had happened.

#include "command_line.hpp"

#include <gyre/gyre.hpp>

namespace {

int run(const sample::Flags& /*flags*/) {
  gyre::Runtime runtime{{.loops = 2}};
  const gyre::Context context = runtime.get_or_create_context();

  context.put("foo", "bar");
  context.on_exception([](const gyre::Error& error) { gyre::log::info("Caught {}", error.what()); });

  context.run_on_context([] { throw std::runtime_error("Tada"); });
  context.run_on_context([context] { gyre::log::info("foo = {}", context.get<std::string>("foo").value()); });

  runtime.close().get();  // what was posted still runs
  return 0;
}

}  // namespace

int main(int argc, char** argv) { return sample::main(argc, argv, run); }
