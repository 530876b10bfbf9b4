// A chat room in the browser. Connections are dealt to four instances on four loops, which share nothing but
// an address on the bus. With `--nats URL`, any number of processes are one room.

#include "chat_page.hpp"
#include "command_line.hpp"

#include <gyre/gyre.hpp>
#include <gyre/http.hpp>
#ifdef SAMPLES_HAVE_NATS
#include <gyre/nats.hpp>
#endif

#include <atomic>
#include <list>

namespace {

using gyre::http::CloseStatus;
using gyre::http::Request;
using gyre::http::WebSocket;

/// Each line is the JSON text that the pages get.
const gyre::Address<std::string> lines{"chat.lines"};

class Room : public gyre::Verticle {
 public:
  explicit Room(std::atomic<int>* port) : port_(port) {}

  gyre::Future<> start() override {
    // Nobody waits for a slow member, whose socket is closed once it is a megabyte behind.
    const gyre::Consumer consumer =
        context().bus().consumer(lines, [this](const gyre::Message<std::string>& line) {
          for (const WebSocket& member : members_) member.send_text(line.body());
        });
    co_await consumer.registered();

    const auto join = gyre::http::websocket(
        [this](const WebSocket& socket, const Request& request) { return attend(socket, request); },
        {.max_message = 4096, .queue = {.limit = 1024 * 1024}});
    const auto handle = [join](const Request& request) {
      if (request.path() == "/room") return join(request);
      if (request.path() != "/") return request.response().status(404).text("Not Found");
      request.response().header("Content-Type", "text/html; charset=utf-8").end(sample::chat_page);
    };
    const gyre::http::ServerOptions options{.port = config().value("port", 0)};
    *port_ = (co_await gyre::http::serve(context(), options, handle)).port();
  }

 private:
  gyre::Future<> attend(WebSocket socket, Request request) {
    const std::string_view name = request.query("name").value_or("Guest");
    if (name.empty() || name.size() > 100) {
      co_return co_await socket.close(CloseStatus::policy_violation, "A name has 1 to 100 bytes");
    }
    const auto place = members_.insert(members_.end(), socket);
    gyre::log::info("{:?} has joined", name);
    co_await listen_to(socket, name).finally([this, place] { members_.erase(place); });
  }

  gyre::Future<> listen_to(WebSocket socket, std::string_view name) {
    while (const auto message = co_await socket.receive()) {
      if (!message->is_text()) co_return co_await socket.close(CloseStatus::unsupported_data, "Text only");
      const auto line = gyre::Json::object({{"name", name}, {"text", message->view()}});
      co_await context().bus().publish(lines, line.dump());
    }
  }

  std::atomic<int>* port_;
  std::list<WebSocket> members_;
};

int run(const sample::Flags& flags) {
  std::atomic<int> port = 0;
  gyre::Runtime runtime{{.loops = 4}};
  if (flags.nats) {
#ifdef SAMPLES_HAVE_NATS
    gyre::nats::join(runtime, {.urls = {*flags.nats}, .name = "chat"}, lines).get();
#else
    throw std::runtime_error("--nats needs a build with libnats");
#endif
  }
  const auto config = gyre::Json::object({{"port", flags.port.value_or(8080)}});
  runtime.deploy<Room>({.instances = 4, .config = config}, &port).get();
  gyre::log::info("Open http://127.0.0.1:{}/", port.load());
  return runtime.run_until_signal() ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  return sample::main(argc, argv, run, {sample::port_flag, sample::nats_flag});
}
