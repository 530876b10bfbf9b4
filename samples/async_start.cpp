// start() may wait. A deployment succeeds only once its server listens, or else fails with the cause.

#include "command_line.hpp"

#include <gyre/gyre.hpp>
#include <gyre/http.hpp>

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

namespace {

class WebServer : public gyre::Verticle {
 public:
  explicit WebServer(int port) : port_(port) {}

  gyre::Future<> start() override {
    gyre::log::info("Starting");
    const gyre::http::Server server = co_await gyre::http::serve(
        context(), {.port = port_}, [](gyre::http::Request request) { request.response().end("Ok"); });
    gyre::log::info("Listening on port {}", server.port());
  }

 private:
  int port_;
};

/// Stands for another program: a plain socket that listens on some port.
class PlainSocket {
 public:
  PlainSocket() = default;
  PlainSocket(const PlainSocket&) = delete;
  PlainSocket& operator=(const PlainSocket&) = delete;
  ~PlainSocket() { ::close(socket_); }

  [[nodiscard]] int take_a_port() const {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    auto* name = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    if (::bind(socket_, name, size) != 0 || ::listen(socket_, 1) != 0 ||
        ::getsockname(socket_, name, &size) != 0) {
      throw gyre::Error::from_errno(errno, "take a port");
    }
    return ntohs(address.sin_port);
  }

 private:
  int socket_ = ::socket(AF_INET, SOCK_STREAM, 0);
};

int run(const sample::Flags& flags) {
  gyre::Runtime runtime;

  // get() throws a failure...
  const std::string id = runtime.deploy<WebServer>({}, flags.port.value_or(0)).get();
  gyre::log::info("Deployed with id {}", id);

  const PlainSocket other_program;
  const int taken = other_program.take_a_port();
  gyre::log::info("A plain socket holds port {}", taken);

  // ...and result() gives it as a value.
  const gyre::Result<std::string> second = runtime.deploy<WebServer>({}, taken).result().get();
  if (!second) gyre::log::info("Not deployed: {}", second.error().what());

  runtime.close().get();
  return 0;
}

}  // namespace

int main(int argc, char** argv) { return sample::main(argc, argv, run, {sample::port_flag}); }
