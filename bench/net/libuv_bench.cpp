// libuv with one buffer for all connections. It writes at once, and copies only what the kernel does not
// take.

#include "bench/net/rows.hpp"
#include "bench/server/system.hpp"

#include <uv.h>

#include <array>
#include <string>

namespace bench {
namespace {

constexpr std::size_t read_size = 131'072;  // as Gyre's
constexpr std::size_t datagram_slot = 65'536;

template <class Handle>
uv_stream_t* as_stream(Handle* handle) {
  return reinterpret_cast<uv_stream_t*>(handle);
}

template <std::size_t Size>
void lend_buffer(uv_handle_t* /*handle*/, std::size_t /*hint*/, uv_buf_t* buffer) {
  static std::array<char, Size> shared;
  *buffer = uv_buf_init(shared.data(), Size);
}

void close_connection(uv_stream_t* stream) {
  uv_close(reinterpret_cast<uv_handle_t*>(stream),
           [](uv_handle_t* handle) { delete reinterpret_cast<uv_tcp_t*>(handle); });
}

struct PendingWrite {
  uv_write_t request;
  std::string bytes;
};

void echo_bytes(uv_stream_t* stream, ssize_t size, const uv_buf_t* buffer) {
  if (size == 0) return;
  if (size < 0) return close_connection(stream);
  uv_buf_t piece = uv_buf_init(buffer->base, static_cast<unsigned>(size));
  const ssize_t sent = std::max(uv_try_write(stream, &piece, 1), 0);
  if (sent == size) return;

  auto* pending = new PendingWrite{.request = {}, .bytes = {buffer->base + sent, buffer->base + size}};
  piece = uv_buf_init(pending->bytes.data(), static_cast<unsigned>(pending->bytes.size()));
  uv_read_stop(stream);
  uv_write(&pending->request, stream, &piece, 1, [](uv_write_t* request, int failure) {
    const std::unique_ptr<PendingWrite> done(reinterpret_cast<PendingWrite*>(request));
    if (failure != 0) return close_connection(request->handle);
    uv_read_start(request->handle, lend_buffer<read_size>, echo_bytes);
  });
}

void serve_tcp(const Traffic& /*traffic*/, const Listening& listening) {
  const Listener listener;
  uv_tcp_t server;
  uv_tcp_init(uv_default_loop(), &server);
  uv_tcp_open(&server, listener.socket.get());
  uv_listen(as_stream(&server), SOMAXCONN, [](uv_stream_t* from, int failure) {
    if (failure != 0) return;
    auto* connection = new uv_tcp_t;
    uv_tcp_init(from->loop, connection);
    uv_accept(from, as_stream(connection));
    uv_read_start(as_stream(connection), lend_buffer<read_size>, echo_bytes);
  });
  listening(listener.port);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

void serve_udp(const Traffic& /*traffic*/, const Listening& listening) {
  constexpr std::size_t its_largest_batch = 20;
  const Descriptor socket{checked(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket")};
  const std::uint16_t port = bind_free_port(socket);
  uv_udp_t server;
  uv_udp_init_ex(uv_default_loop(), &server, AF_UNSPEC | UV_UDP_RECVMMSG);
  uv_udp_open(&server, socket.get());
  uv_udp_recv_start(
      &server, lend_buffer<its_largest_batch * datagram_slot>,
      [](uv_udp_t* handle, ssize_t size, const uv_buf_t* buffer, const sockaddr* sender, unsigned) {
        if (size <= 0) return;
        const uv_buf_t piece = uv_buf_init(buffer->base, static_cast<unsigned>(size));
        uv_udp_try_send(handle, &piece, 1, sender);
      });
  listening(port);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

using enum NetRows;

const NetContender streams{"libuv", serve_tcp, {echo, bulk, waiting, accept, memory}};
const NetContender datagrams{"libuv", serve_udp, {udp}};

}  // namespace
}  // namespace bench
