#include "bench/net/rows.hpp"
#include "bench/net/tls.hpp"

#include <gyre/gyre.hpp>
#include <gyre/net.hpp>

namespace bench {
namespace {

using gyre::Future;
using gyre::Waiting;
using gyre::net::Socket;

void echo_by_handler(const Socket& socket) {
  socket.on_data([socket](std::string_view bytes) { return socket.write(bytes); });
}

Future<> echo_in_coroutine(Socket socket) {
  while (const std::optional<gyre::net::Bytes> bytes = co_await socket.read()) co_await socket.write(*bytes);
}

Future<> echo_by_pipe(const Socket& socket) { return gyre::net::pipe(socket, socket); }

/// Starts serving on a context, and gives the port.
using Start = std::function<Future<int>(gyre::Context)>;

template <class Handler>
Start tcp(Handler handler, bool has_tls = false) {
  return [=](gyre::Context context) -> Future<int> {
    gyre::net::ServerOptions options;
    if (has_tls) {
      const std::string identity = make_identity();
      options.tls = {.certificate = identity, .key = identity};
    }
    co_return (co_await gyre::net::serve(context, options, handler)).port();
  };
}

Future<int> udp_by_handler(gyre::Context context) {
  const gyre::net::UdpSocket socket = co_await gyre::net::open_udp(context);
  socket.on_datagram([socket](std::string_view bytes, const auto& from) { return socket.send(bytes, from); });
  co_return socket.port();
}

Future<int> udp_in_coroutine(gyre::Context context) {
  const gyre::net::UdpSocket socket = co_await gyre::net::open_udp(context);
  context.run_on_context([socket]() -> Future<> {
    while (true) {
      const gyre::net::Datagram datagram = co_await socket.receive();
      co_await socket.send(datagram.bytes, datagram.from);
    }
  });
  co_return socket.port();
}

class Serving : public gyre::Verticle {
 public:
  Serving(Start begin, Listening listening) : begin_(std::move(begin)), listening_(std::move(listening)) {}
  Future<> start() override { listening_(static_cast<std::uint16_t>(co_await begin_(context()))); }

 private:
  Start begin_;
  Listening listening_;
};

Server gyre_server(const Start& start, Waiting waiting = Waiting::adaptive, bool worker = false) {
  return [=](const Traffic& /*traffic*/, const Listening& listening) {
    gyre::Runtime runtime{{.loops = 1, .waiting = waiting}};
    runtime.deploy<Serving>({.worker = worker}, start, listening).get();
    runtime.run_until_signal();
  };
}

using enum NetRows;

const NetContender by_default{
    "gyre", gyre_server(tcp(echo_by_handler)), {echo, bulk, waiting, accept, memory}};
const NetContender sleeping{"gyre_block", gyre_server(tcp(echo_by_handler), Waiting::block), {echo, waiting}};
const NetContender spinning{"gyre_spin", gyre_server(tcp(echo_by_handler), Waiting::spin), {waiting}};
const NetContender in_coroutine{"gyre_coroutine", gyre_server(tcp(echo_in_coroutine)), {echo, memory}};
const NetContender by_pipe{"gyre_pipe", gyre_server(tcp(echo_by_pipe)), {echo}};
const NetContender on_worker{
    "gyre_worker", gyre_server(tcp(echo_by_handler), Waiting::adaptive, true), {echo}};
const NetContender secure{"gyre", gyre_server(tcp(echo_by_handler, true)), {tls}};
const NetContender datagrams{"gyre", gyre_server(udp_by_handler), {udp}};
const NetContender datagrams_in_coroutine{"gyre_coroutine", gyre_server(udp_in_coroutine), {udp}};

}  // namespace
}  // namespace bench
