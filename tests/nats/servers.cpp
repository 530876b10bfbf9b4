#include <tests/nats/servers.hpp>

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>

namespace support {

HeldPort::~HeldPort() {
  if (socket_ >= 0) ::close(socket_);
}

void HeldPort::hold() {
  if (socket_ >= 0) return;
  socket_ = ::socket(AF_INET, SOCK_STREAM, 0);
  if (socket_ < 0) throw gyre::Error::from_errno(errno, "open a socket");
  ::fcntl(socket_, F_SETFD, FD_CLOEXEC);
  const int yes = 1;
  ::setsockopt(socket_, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(number_);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (::bind(socket_, generic, size) != 0 || ::getsockname(socket_, generic, &size) != 0)
    throw gyre::Error::from_errno(errno, "hold a port");
  number_ = ntohs(address.sin_port);
}

void HeldPort::listen() const { REQUIRE(::listen(socket_, 8) == 0); }

// Linux lets a server listen beside a socket that is only bound.
void HeldPort::lend() {  // NOLINT(readability-convert-member-functions-to-static)
#ifndef __linux__
  ::close(std::exchange(socket_, -1));
#endif
}

Folder::Folder() {
  std::string path = std::filesystem::temp_directory_path() / "gyre-nats-XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) throw gyre::Error::from_errno(errno, "create " + path);
  path_ = path;
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

NatsServer::NatsServer(std::string configuration) { start(std::move(configuration)); }

NatsServer::NatsServer(std::initializer_list<const NatsServer*> earlier) {
  std::string routes;
  for (const NatsServer* server : earlier) routes += fmt::format("\"{}\"\n", server->route_port_.url());
  start(fmt::format("cluster {{\n name: test\n listen: \"{}\"\n routes: [\n{}]\n}}", route_port_.place(),
                    routes));
}

void NatsServer::kill() {
  process_.reset();
  port_.hold();
  route_port_.hold();
}

void NatsServer::start(std::string configuration) {
  configuration_ = std::move(configuration);
  start();
}

void NatsServer::start() {
  const std::string file = folder_.file("server.conf");
  std::ofstream(file) << fmt::format("listen: \"{}\"\n{}\n", place(), configuration_);
  port_.lend();
  route_port_.lend();
  process_.emplace(Lines{NATS_SERVER, "--config", file});
  wait_for("Server is ready");
}

void NatsServer::wait_for(std::string_view text) {
  while (process_->read_line()) {
    if (contains(process_->output().back(), text)) return;
  }
  process_->fail("the server has ended");
}

gyre::nats::Options options_for(std::string url) {
  return {.urls = {std::move(url)}, .name = "test", .server_timeout = std::chrono::seconds(20)};
}

}  // namespace support
