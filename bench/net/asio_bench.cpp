// Asio with no locks, concrete executor types, and callbacks, whose memory its own cache recycles.

#include "bench/net/rows.hpp"
#include "bench/net/tls.hpp"

#include <asio.hpp>
#include <asio/ssl.hpp>

#include <array>

namespace bench {
namespace {

using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<asio::ip::tcp, Executor>;
using Acceptor = asio::basic_socket_acceptor<asio::ip::tcp, Executor>;

/// As large as Gyre's. Its pages are touched only as far as messages reach.
using Buffer = std::array<char, 131'072>;

// NOLINTBEGIN(misc-no-recursion): each step is called by the loop
template <class Stream>
class Session {
 public:
  template <class... Parts>
  explicit Session(Parts&&... parts) : stream(std::forward<Parts>(parts)...) {}

  void read() {
    stream.async_read_some(asio::buffer(buffer_), [this](asio::error_code failure, std::size_t size) {
      if (failure) return delete this;
      asio::async_write(stream, asio::buffer(buffer_, size), [this](asio::error_code unwritten, std::size_t) {
        unwritten ? delete this : read();
      });
    });
  }

  Stream stream;

 private:
  Buffer buffer_;
};

template <class F>
void accept_for_ever(Acceptor& acceptor, const F& serve) {
  acceptor.async_accept([&](asio::error_code failure, Socket socket) {
    if (!failure) {
      socket.set_option(asio::ip::tcp::no_delay(true));
      serve(std::move(socket));
    }
    accept_for_ever(acceptor, serve);
  });
}

template <class F>
void serve_tcp(const Listening& listening, bool spins, const F& serve) {
  asio::io_context loop(ASIO_CONCURRENCY_HINT_UNSAFE);
  Acceptor acceptor(loop, {asio::ip::address_v4::loopback(), 0});
  accept_for_ever(acceptor, serve);
  listening(acceptor.local_endpoint().port());
  while (!loop.stopped()) spins ? loop.poll() : loop.run();
}

Server plain_server(bool spins) {
  return [spins](const Traffic& /*traffic*/, const Listening& listening) {
    serve_tcp(listening, spins, [](Socket socket) { (new Session<Socket>(std::move(socket)))->read(); });
  };
}

void serve_tls(const Traffic& /*traffic*/, const Listening& listening) {
  asio::ssl::context context(asio::ssl::context::tls_server);
  const std::string identity = make_identity();
  context.use_certificate_chain_file(identity);
  context.use_private_key_file(identity, asio::ssl::context::pem);
  serve_tcp(listening, false, [&](Socket socket) {
    auto* session = new Session<asio::ssl::stream<Socket>>(std::move(socket), context);
    session->stream.async_handshake(asio::ssl::stream_base::server, [session](asio::error_code failure) {
      failure ? delete session : session->read();
    });
  });
}

struct DatagramEcho {
  void receive() {
    socket.async_receive_from(asio::buffer(buffer), sender,
                              [this](asio::error_code failure, std::size_t size) {
                                if (!failure) socket.send_to(asio::buffer(buffer, size), sender, 0, failure);
                                receive();
                              });
  }

  asio::basic_datagram_socket<asio::ip::udp, Executor> socket;
  asio::ip::udp::endpoint sender = {};
  Buffer buffer = {};
};
// NOLINTEND(misc-no-recursion)

void serve_udp(const Traffic& /*traffic*/, const Listening& listening) {
  asio::io_context loop(ASIO_CONCURRENCY_HINT_UNSAFE);
  DatagramEcho server{.socket = {loop, asio::ip::udp::endpoint(asio::ip::address_v4::loopback(), 0)}};
  server.receive();
  listening(server.socket.local_endpoint().port());
  loop.run();
}

using enum NetRows;

const NetContender sleeping{"asio", plain_server(false), {echo, bulk, waiting, accept, memory}};
const NetContender spinning{"asio_spin", plain_server(true), {waiting}};
const NetContender secure{"asio", serve_tls, {tls}};
const NetContender datagrams{"asio", serve_udp, {udp}};

}  // namespace
}  // namespace bench
