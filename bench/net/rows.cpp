#include "bench/net/rows.hpp"

#include "bench/net/tls.hpp"
#include "bench/server/entries.hpp"

#include <vector>

namespace bench {
namespace {

constexpr Count mebibyte = 1'048'576;

auto echoes_on(std::size_t connections, const Connector& connect = connect_tcp) {
  return [=](std::size_t size) {
    const std::string message(size, 'x');
    Traffic traffic{message, is_exactly(message), connections};
    traffic.connect = connect;
    return traffic;
  };
}

/// Connects anew for each request. Closing resets the last connection.
class Reconnecting final : public Channel {
 public:
  explicit Reconnecting(std::uint16_t port) : port_(port) {}

  std::size_t send(std::string_view bytes) override {
    current_ = connect_tcp(port_);
    return current_->send(bytes);
  }
  std::size_t receive(std::span<char> buffer) override { return current_->receive(buffer); }

 private:
  std::uint16_t port_;
  std::unique_ptr<Channel> current_;
};

std::unique_ptr<Channel> reconnect(std::uint16_t port) { return std::make_unique<Reconnecting>(port); }

std::unique_ptr<Channel> connect_udp(std::uint16_t port) {
  Descriptor socket{checked(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket")};
  const sockaddr_in address = loopback(port);
  checked(::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
  return std::make_unique<SocketChannel>(std::move(socket));
}

std::vector<Entry> entries_of(NetRows family, const Server& server) {
  switch (family) {
    case NetRows::echo:
      return {full_load({"net/echo_1", 0, {64, 4'096, mebibyte}}, server, echoes_on(1)),
              full_load({"net/echo_1000", 10'000, {64, 4'096}}, server, echoes_on(1'000))};
    case NetRows::bulk: return {full_load({"net/echo_1000", 1'000, {mebibyte}}, server, echoes_on(1'000))};
    case NetRows::waiting: return {fixed_rates("net/paced", server, echoes_on(64)(64))};
    case NetRows::accept: return {full_load({"net/accept"}, server, echoes_on(32, reconnect)(64))};
    case NetRows::memory: return {idle_memory("net/idle_memory", server, echoes_on(64)(64))};
    case NetRows::tls:
      return {full_load({"net/tls_1", 0, {64, mebibyte}}, server, echoes_on(1, connect_tls)),
              full_load({"net/tls_64", 0, {64, 4'096}}, server, echoes_on(64, connect_tls))};
    case NetRows::udp: return {full_load({"net/udp", 0, {64, 1'400}}, server, echoes_on(64, connect_udp))};
  }
  return {};
}

}  // namespace

NetContender::NetContender(std::string_view name, const Server& server,
                           std::initializer_list<NetRows> families) {
  for (const NetRows family : families) {
    for (const Entry& entry : entries_of(family, server)) add(name, entry);
  }
}

}  // namespace bench
