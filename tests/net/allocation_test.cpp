#include <tests/net/host.hpp>
#include <tests/support/allocations.hpp>

using namespace support;
using gyre::Future;
using gyre::net::Socket;

TEST_CASE("a warm echo allocates nothing, by any way of reading") {
  Host host;
  const auto by_handler = [](const Socket& socket) {
    socket.on_data([socket](std::string_view bytes) { return socket.write(bytes); });
  };
  const auto by_coroutine = [](Socket socket) -> Future<> {
    while (const auto bytes = co_await socket.read()) co_await socket.write(*bytes);
  };
  const auto by_record = [](Socket socket) -> Future<> {
    const gyre::net::RecordReader records(socket);
    while (const auto bytes = co_await records.exactly(64)) co_await socket.write(*bytes);
  };
  for (const int port :
       {host.serve(by_handler), host.serve(by_coroutine), host.serve(by_record), host.serve(echo)}) {
    Client client(port);
    const auto allocations_after = [&](int rounds) {
      for (int round = 0; round < rounds; ++round) {
        client.send(pattern(64));
        client.read(64);
      }
      return host.run([] { return allocations; });
    };
    const long warm = allocations_after(2000);
    CHECK(allocations_after(2000) == warm);
  }
}
