// A price feed over multicast, kept on this machine. One verticle publishes numbered ticks, and two on other
// loops join the group. UDP may lose datagrams, so each subscriber counts the gaps in the numbers.

#include "command_line.hpp"

#include <gyre/gyre.hpp>
#include <gyre/net.hpp>

using namespace std::chrono_literals;

namespace {

constexpr const char* group = "239.255.71.2";
#ifdef __linux__
constexpr const char* loopback = "lo";
#else
constexpr const char* loopback = "lo0";
#endif

class Subscriber : public gyre::Verticle {
 public:
  explicit Subscriber(int port) : port_(port) {}

  gyre::Future<> start() override {
    const gyre::net::UdpSocket socket =
        co_await gyre::net::open_udp(context(), {.port = port_, .host = group, .reuse_port = true});
    socket.join(group, loopback);
    socket.on_datagram([this](std::string_view bytes, const gyre::net::SocketAddress& /*from*/) {
      const gyre::Json tick = gyre::Json::parse(bytes);  // a bad one is logged, and the feed goes on
      const int number = tick.value("number", 0);
      if (number <= last_) return;
      missed_ += number - last_ - 1;
      last_ = number;
      if (number % 100 == 0) gyre::log::info("Tick {} at {}", number, tick.value("price", 0));
    });
  }

  gyre::Future<> stop() override {
    gyre::log::info("Got {} ticks and missed {}", last_ - missed_, missed_);
    return {};
  }

 private:
  int port_;
  int last_ = 0;
  int missed_ = 0;
};

class Publisher : public gyre::Verticle {
 public:
  Publisher(int port, gyre::Duration period) : to_(group, port), period_(period) {}

  gyre::Future<> start() override {
    const gyre::net::UdpSocket socket =
        co_await gyre::net::open_udp(context(), {.multicast = {.interface = loopback, .hops = 0}});
    context().set_periodic(period_, [this, socket] {
      ++number_;
      return socket.send(fmt::format(R"({{"number":{},"price":{}}})", number_, 100 + number_ % 7), to_);
    });
  }

 private:
  gyre::net::SocketAddress to_;
  gyre::Duration period_;
  int number_ = 0;
};

int run(const sample::Flags& flags) {
  gyre::Runtime runtime{{.loops = 3}};
  // It joins nothing. It only holds the port, which with 0 the system picks.
  const gyre::net::UdpSocket holder =
      gyre::net::open_udp(runtime.get_or_create_context(),
                          {.port = flags.port.value_or(0), .host = group, .reuse_port = true})
          .get();
  gyre::log::info("Publishing to {}", holder.address().to_string());
  runtime.deploy<Subscriber>({.instances = 2}, holder.port()).get();
  runtime.deploy<Publisher>({}, holder.port(), flags.scaled(10ms)).get();
  return runtime.run_until_signal() ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) { return sample::main(argc, argv, run, {sample::port_flag}); }
