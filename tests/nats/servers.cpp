#include <tests/nats/servers.hpp>

#include <unistd.h>

namespace support {

NatsServer::NatsServer(std::string configuration) { start(std::move(configuration)); }

NatsServer::NatsServer(std::initializer_list<const NatsServer*> earlier) {
  std::string routes;
  for (const NatsServer* server : earlier) routes += fmt::format("\"{}\"\n", url_of(server->route_port_));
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
  const std::string file =
      folder_.write("server.conf", fmt::format("listen: \"{}\"\n{}\n", place(), configuration_));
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
