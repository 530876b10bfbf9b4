#include "bench/http/client_rows.hpp"

#include "bench/http/floor.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

namespace bench {
namespace {

constexpr std::size_t gibibyte = 1024UZ * 1024 * 1024;

void serve_gibibytes(const Traffic& /*traffic*/, const Listening& listening) {
  const Listener listener;
  listening(listener.port);
  const std::string head = fmt::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", gibibyte);
  const std::string piece(256UZ * 1024, 'a');
  const Descriptor socket{checked(::accept(listener.socket.get(), nullptr, nullptr), "accept")};
  std::array<char, 4096> request{};
  while (::recv(socket.get(), request.data(), request.size(), 0) > 0) {
    checked(::send(socket.get(), head.data(), head.size(), 0), "send");
    for (std::size_t sent = 0; sent < gibibyte; sent += piece.size()) {
      checked(::send(socket.get(), piece.data(), piece.size(), 0), "send");
    }
  }
}

std::string url_of(const ServerProcess& server) {
  return fmt::format("http://127.0.0.1:{}/plaintext", server.port());
}

double peak_memory_bytes() {
  rusage usage{};
  checked(::getrusage(RUSAGE_SELF, &usage), "getrusage");
  return static_cast<double>(usage.ru_maxrss) * 1024;
}

}  // namespace

ClientContender::ClientContender(std::string_view name, const Make& make) {
  const auto requests = [make](State& state) {
    const ServerProcess server(floor_server<HeadCounter>(FloorWaiting::block),
                               http_traffic(plain_request, 1));
    const std::unique_ptr<HttpClient> client = make(size_of(state));
    measure(state, [&](Count count) { return client->get(url_of(server), count); });
  };
  const auto download = [make](State& state) {
    const ServerProcess server(serve_gibibytes, {});
    const std::unique_ptr<HttpClient> client = make(1);
    measure_cold(state, [&](Count /*one*/) { return client->download(url_of(server)) == gibibyte ? 1 : 0; });
    state.counters["bytes"] = peak_memory_bytes();
  };
  add(name, {{"http/client", 0, {1, 64}}, requests});
  add(name, {{"http/client_download", 1}, download});
}

}  // namespace bench
