#include <gyre/http.hpp>
#include <tests/stress/soak.hpp>
#include <tests/support/support.hpp>

#include <sys/socket.h>

#include <charconv>

namespace soak {
namespace {

using namespace gyre;
using namespace std::chrono_literals;

const Address<std::string, std::string> echoes{"echoes"};
const Address<Id> notes{"notes"};

/// What the verticles share. Any thread.
struct Shared {
  net::ServerTls tls;
  std::string folder;
  std::array<std::array<std::atomic<int>, 2>, site_count> ports{};
  Ledger handled = {};
  Ledger notes_arrived = {};
  std::atomic<int> running_handlers = 0;
};

/// Serves one site, with and without TLS. The rolling site also has the bus's only consumers.
class Front : public Verticle {
 public:
  Front(Shared& shared, Site site) : shared_(shared), site_(site) {}

  Future<> start() override {
    if (site_ == Site::rolling) consume();
    const http::Router router = routes();
    for (const bool is_secure : {false, true}) {
      std::atomic<int>& port = shared_.ports[static_cast<std::size_t>(site_)][is_secure ? 1 : 0];
      port = (co_await http::serve(context(), options(port, is_secure), router)).port();
    }
  }

 private:
  [[nodiscard]] http::ServerOptions options(int port, bool is_secure) const {
    const Duration deadline = site_ == Site::impatient ? Duration(50ms) : Duration(never);
    return {.port = port,
            .tls = is_secure ? std::optional(shared_.tls) : std::nullopt,
            .listen = {.shared = true},
            .socket = {.send_buffer = 64 * 1024},
            .head_timeout = deadline,
            .idle_timeout = deadline,
            .stall_timeout = deadline};
  }

  void consume() {
    context().bus().consumer(echoes, [](const auto& message) { message.reply(message.take_body()); });
    context().bus().consumer(notes,
                             [this](const auto& message) { shared_.notes_arrived.add(message.body()); });
  }

  void note(Id id) {
    shared_.handled.add(id);
    context().bus().send(notes, id, {.timeout = limit});
  }

  /// A consumer that is being undeployed turns down the requests that it has no time for.
  Future<std::string> over_the_bus(std::string text) {
    while (true) {
      Result<std::string> reply = co_await context().bus().request(echoes, text, {.timeout = limit}).result();
      if (reply || reply.error().code() != Errc::closed || context().has_ended()) co_return std::move(reply);
    }
  }

  http::Router routes() {
    http::Router router;
    router.use([this](http::Request request, http::Next next) -> Future<> {
      const support::Tracked frame(shared_.running_handlers);
      if (const std::optional<Id> id = request.query<Id>("id")) note(*id);
      request.response().header("Peer", request.remote_address().to_string());
      co_await next();
    });
    router.post("/whole",
                [](http::Request request) -> Future<> { request.response().end(co_await request.body()); });
    router.post("/bus", [this](http::Request request) -> Future<> {
      request.response().end(co_await over_the_bus(co_await request.body()));
    });
    router.post("/blocking", [this](http::Request request) -> Future<> {
      std::string body = co_await request.body();
      const auto job = [&] {
        std::this_thread::sleep_for(100us);
        request.response().end(body);
      };
      co_await context().execute_blocking(job, {.ordered = body.size() % 2 == 0});
    });
    router.post("/streamed", [](const http::Request& request) {
      const net::Reader body = request.body_stream();
      return net::pipe(body, request.response().stream());
    });
    router.get("/file/*", http::static_files(shared_.folder));
    router.get("/websocket", http::websocket([this](const http::WebSocket& socket) { return talk(socket); },
                                             {.ping_interval = limit / 2, .close_timeout = limit}));
    return router;
  }

  /// A socket that is undeployed refuses writes at once, so the rolling site answers in the same call.
  Future<> talk(http::WebSocket socket) {
    if (site_ == Site::rolling) {
      co_return socket.on_message([this, socket](const http::WebSocketMessage& message) {
        note(id_of(message));
        socket.send(message);
      });
    }
    while (const std::optional<http::WebSocketMessage> message = co_await socket.receive()) {
      note(id_of(*message));
      co_await socket.send_binary(co_await over_the_bus(message->to_string()));
    }
  }

  static Id id_of(const http::WebSocketMessage& message) {
    Id id = 0;
    std::from_chars(message.view().data(), message.view().data() + message.view().size(), id);
    return id;
  }

  Shared& shared_;
  Site site_;
};

Census take_census(const Runtime& runtime, const Shared& shared) {
  Census census{.usage = measure(runtime),
                .handled = shared.handled.tallies(),
                .running_handlers = shared.running_handlers,
                .notes_arrived = shared.notes_arrived.tallies()};
  for (std::size_t site = 0; site < site_count; ++site)
    census.ports[site] = {shared.ports[site][0], shared.ports[site][1]};
  return census;
}

}  // namespace

void serve(int control, const net::ServerTls& tls, const std::string& folder) {
  Shared shared{.tls = tls, .folder = folder};
  Runtime runtime(runtime_options());
  runtime.bus().on_dead_letter(
      [&](const DeadLetter& letter) { shared.notes_arrived.add(*letter.body<Id>()); });
  const auto deploy = [&](Site site, bool is_worker) {
    return runtime.deploy<Front>({.instances = 2, .worker = is_worker}, shared, site).get();
  };
  bool rolls_on_workers = false;
  std::string rolling = deploy(Site::rolling, rolls_on_workers);
  deploy(Site::loops, false);
  deploy(Site::workers, true);
  deploy(Site::impatient, false);

  for (Command command{}; command != Command::close && ::recv(control, &command, sizeof command, 0) > 0;) {
    if (command == Command::redeploy) {
      // The new one comes first, so the port is never free for another program, and the bus never has no
      // consumer.
      rolls_on_workers = !rolls_on_workers;
      runtime.undeploy(std::exchange(rolling, deploy(Site::rolling, rolls_on_workers))).get();
    } else if (command == Command::close) {
      runtime.close().get();
    }
    const Census census = take_census(runtime, shared);
    ::send(control, &census, sizeof census, MSG_NOSIGNAL);
  }
}

}  // namespace soak
