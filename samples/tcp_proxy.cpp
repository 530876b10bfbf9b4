// Joins each client to a connection of its own to another server. Two pipes carry the bytes, and with them
// back-pressure, the end of either side, and a reset.

#include "command_line.hpp"

#include <gyre/gyre.hpp>
#include <gyre/net.hpp>

namespace {

class Proxy : public gyre::Verticle {
 public:
  Proxy(int port, gyre::net::ConnectOptions target) : port_(port), target_(std::move(target)) {}

  gyre::Future<> start() override {
    const gyre::net::Server server = co_await gyre::net::serve(
        context(), {.port = port_}, [this](const gyre::net::Socket& client) { return relay(client); });
    gyre::log::info("Listening on {}", server.address().to_string());
  }

 private:
  // What the client sends meanwhile waits. If this fails, the client is reset and the cause is logged.
  gyre::Future<> relay(gyre::net::Socket client) {
    const gyre::net::Socket server = co_await gyre::net::connect(context(), target_);
    co_await gyre::join(gyre::net::pipe(client, server), gyre::net::pipe(server, client));
  }

  int port_;
  gyre::net::ConnectOptions target_;
};

/// None unless it is a host, a colon and a port.
std::optional<gyre::net::ConnectOptions> parse_target(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  sample::Flags parsed;
  if (colon == std::string::npos || colon == 0 || !sample::port_flag.read(text.substr(colon + 1), parsed))
    return {};
  const bool has_brackets = text.front() == '[' && text[colon - 1] == ']';
  return {{.port = parsed.port.value_or(0),
           .host = has_brackets ? text.substr(1, colon - 2) : text.substr(0, colon)}};
}

constexpr sample::Flag to_flag{"--to", "TARGET", "a server as HOST:PORT",
                               [](const std::string& text, sample::Flags& flags) {
                                 flags.target = text;
                                 return parse_target(text).has_value();
                               }};

int run(const sample::Flags& flags) {
  const std::optional<gyre::net::ConnectOptions> target = parse_target(flags.target.value_or(""));
  if (!target) throw std::invalid_argument("name the server with --to HOST:PORT");
  gyre::Runtime runtime;
  runtime.deploy<Proxy>({.instances = 2}, flags.port.value_or(7001), *target).get();
  return runtime.run_until_signal() ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) { return sample::main(argc, argv, run, {sample::port_flag, to_flag}); }
