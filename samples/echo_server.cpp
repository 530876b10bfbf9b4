// Sends back whatever it gets. The next piece waits for the future of the last write, so a client that
// never reads costs no memory.

#include "command_line.hpp"

#include <gyre/gyre.hpp>
#include <gyre/net.hpp>

namespace {

int run(const sample::Flags& flags) {
  gyre::Runtime runtime;
  const auto echo = [](const gyre::net::Socket& socket) {
    socket.on_data([socket](std::string_view bytes) { return socket.write(bytes); });
  };
  const gyre::net::Server server =
      gyre::net::serve(runtime.get_or_create_context(), {.port = flags.port.value_or(7000)}, echo).get();
  gyre::log::info("Listening on {}", server.address().to_string());
  return runtime.run_until_signal() ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) { return sample::main(argc, argv, run, {sample::port_flag}); }
