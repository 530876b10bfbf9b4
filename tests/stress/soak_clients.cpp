#include <tests/stress/soak_clients.hpp>

#include <gyre/http.hpp>
#include <gyre/net.hpp>
#include <tests/support/support.hpp>
#include <tests/support/traffic.hpp>

#include <random>

namespace soak {
namespace {

using namespace gyre;
using namespace std::chrono_literals;

constexpr std::size_t route_count = 5;

/// Each has one request in flight at a time, so a slow machine gets less load, and not longer queues.
constexpr std::size_t crowd_callers = 16;
constexpr std::size_t visitors_of_each_sort = 6;

const std::string pattern = support::pattern(large_size);

/// Most are small. It starts with the id, so no other request's answer passes for it.
std::string body_of(Id id) {
  const std::uint64_t dice = scramble(id);
  const bool is_rude = id % kind_names.size() >= static_cast<Id>(Kind::stalled);
  const std::size_t most = is_rude || dice % 256 == 0 ? large_size : 2000;
  return fmt::format("{} ", id).append(pattern, 0, dice / 256 % most);
}

std::string answer_to(Id id, Kind route) { return route == Kind::file ? pattern : body_of(id); }

std::string target_of(Id id, Kind route) {
  if (route == Kind::file) return fmt::format("/file/{}?id={}", file_name, id);
  return fmt::format("/{}?id={}", kind_names[static_cast<std::size_t>(route)], id);
}

/// With HTTP/1.0, the answer is all that follows its head.
std::string request_text(Id id, Kind route, std::string_view version) {
  const std::string body = route == Kind::file ? "" : body_of(id);
  return fmt::format("{} {} HTTP/{}\r\nHost: soak\r\nContent-Length: {}\r\n\r\n{}",
                     route == Kind::file ? "GET" : "POST", target_of(id, route), version, body.size(), body);
}

/// No redeployment excuses these.
void require(bool holds, const char* wrong) {
  if (!holds) throw std::logic_error(wrong);
}

struct Place {
  Site site;
  bool is_secure;
};

/// One coroutine's worth of clients. Only its context touches it.
class Caller {
 public:
  Caller(Context context, Books& books, const Ports& ports, net::ClientTls tls, std::uint64_t seed)
      : context_(std::move(context)), books_(books), ports_(ports), tls_(std::move(tls)), random_(seed) {}

  template <class... Args>
  Future<> start(Future<> (Caller::*work)(Args...), Args... args) {
    return context_.spawn([this, work, args...] { return (this->*work)(args...); });
  }

  // The crowd. Half are WebSockets, one in 20 has TLS, and a quarter are served by workers.

  Future<> gather(std::size_t connections) {
    members_.reserve(connections);
    for (std::size_t index = 0; index < connections; ++index) {
      const Place place{.site = pick(4) == 0 ? Site::workers : Site::loops, .is_secure = pick(20) == 0};
      Member& member = members_.emplace_back(Member{.place = place});
      if (index % 2 == 0) {
        member.socket = co_await open_websocket(place);
      } else {
        member.client = make_client();
      }
      co_await call(member);
    }
  }

  Future<> call_members() {
    while (!members_.empty()) {
      co_await call(members_[next_member_++ % members_.size()]);
      if (books_.is_pausing) break;
    }
  }

  Future<> await_farewell() {
    std::vector<Future<>> farewells;
    for (const Member& member : members_) {
      if (member.socket) farewells.push_back(expect_farewell(*member.socket));
    }
    co_await join(std::move(farewells));
  }

  // The visitors.

  Future<> visit_by_http() {
    const http::Client client = make_client();
    do {
      const Place place = any_place();
      const auto route = static_cast<Kind>(pick(route_count));
      co_await attempt(route, place, [&](Id id) -> Future<> { co_await ask(client, place, id, route); });
    } while (!books_.is_pausing);
  }

  Future<> visit_by_websocket() {
    do {
      const Place place = any_place();
      const std::uint64_t since = books_.redeploys_ended;
      std::optional<http::WebSocket> socket;
      const auto talk = [&](Id id) -> Future<> {
        if (!socket) socket = co_await open_websocket(place);
        co_await ask(*socket, id);
      };
      bool is_open = true;
      for (std::size_t left = 1 + pick(50); is_open && left > 0; --left) {
        is_open = co_await attempt(Kind::websocket, place, talk, since);
      }
      if (is_open && pick(2) == 0) {
        co_await attempt(Kind::abandoned, place, [&](Id id) -> Future<> {
          socket->send_binary(body_of(id));
          socket->abort();
          return {};
        });
      }
      co_await pause_between_connections();
    } while (!books_.is_pausing);
  }

  /// Each lap has every rudeness, however short it is.
  Future<> visit_rudely(std::size_t first_turn) {
    struct Rudeness {
      Kind kind;
      Future<> (Caller::*act)(net::Socket, Id, Kind route);
    };
    const std::array<Rudeness, visitors_of_each_sort> all{{{Kind::half_closed, &Caller::half_close},
                                                           {Kind::stalled, &Caller::stall},
                                                           {Kind::reset, &Caller::reset_in_answer},
                                                           {Kind::abandoned, &Caller::reset_early},
                                                           {Kind::abandoned, &Caller::stop_sending},
                                                           {Kind::abandoned, &Caller::stop_reading}}};
    for (std::size_t turn = first_turn; turn == first_turn || !books_.is_pausing; ++turn) {
      const Rudeness& rudeness = all[turn % all.size()];
      Place place = any_place();
      if (rudeness.act == &Caller::stop_sending || rudeness.act == &Caller::stop_reading)
        place.site = Site::impatient;
      co_await attempt(rudeness.kind, place, [&](Id id) -> Future<> {
        const net::ConnectOptions options{.port = port_of(place),
                                          .tls = place.is_secure ? std::optional(tls_) : std::nullopt,
                                          .socket = {.receive_buffer = 64 * 1024},
                                          .timeout = limit};
        const net::Socket socket = co_await net::connect(context_, options);
        co_await (this->*rudeness.act)(socket, id, static_cast<Kind>(pick(route_count)));
      });
      co_await pause_between_connections();
    }
  }

 private:
  struct Member {
    Place place;
    std::optional<http::WebSocket> socket = std::nullopt;
    std::optional<http::Client> client = std::nullopt;
    std::string address = {};  ///< As the server sees it. It would change if the client had to connect again.
  };

  std::size_t pick(std::size_t choices) { return random_() % choices; }
  Place any_place() { return {.site = static_cast<Site>(pick(3)), .is_secure = pick(3) == 0}; }

  /// A closed connection keeps its port for a minute, and the machine's other programs need some too.
  Future<> pause_between_connections() { return context_.sleep(20ms); }

  [[nodiscard]] int port_of(Place place) const {
    return ports_[static_cast<std::size_t>(place.site)][place.is_secure ? 1 : 0];
  }

  [[nodiscard]] std::string origin_of(std::string_view scheme, Place place) const {
    return fmt::format("{}{}://127.0.0.1:{}", scheme, place.is_secure ? "s" : "", port_of(place));
  }

  /// Books one request. False if it was turned away. Its connection dates from after `since` redeployments.
  Future<bool> attempt(Kind kind, Place place, Callback<Future<>(Id)> request,
                       std::optional<std::uint64_t> since = {}) {
    static constinit std::atomic<Id> serial = 0;
    const Id id = serial.fetch_add(1, std::memory_order_relaxed) * kind_names.size() + static_cast<Id>(kind);
    if (!since) since = books_.redeploys_ended;
    books_.sent.add(id);
    const Result<> outcome = co_await request(id).timeout(limit).result();
    if (outcome) {
      books_.completed.add(id);
      co_return true;
    }
    const Error& error = outcome.error();
    const bool has_closed = error.code() == Errc::closed || error.code() == Errc::truncated;
    if (!has_closed || place.site != Site::rolling || books_.redeploys_begun == *since) {
      throw Error(error.code(),
                  fmt::format("request {} ({}) to {}: {}", id, kind_names[static_cast<std::size_t>(kind)],
                              origin_of("http", place), error.what()));
    }
    books_.turned_away.add(id);
    co_return false;
  }

  // Polite requests.

  [[nodiscard]] http::Client make_client() const {
    return http::Client(context_,
                        {.tls = tls_, .timeout = never, .connect_timeout = never, .idle_timeout = never});
  }

  Future<http::WebSocket> open_websocket(Place place) {
    return http::connect_websocket(
        context_, origin_of("ws", place) + "/websocket",
        {.tls = tls_, .timeout = limit, .ping_interval = limit / 2, .close_timeout = limit});
  }

  /// Gives the client's address.
  Future<std::string> ask(http::Client client, Place place, Id id, Kind route) {
    http::ClientRequest request{.url = origin_of("http", place) + target_of(id, route)};
    if (route != Kind::file) {
      request.method = "POST";
      request.body = body_of(id);
    }
    const http::ClientResponse response = co_await client.send(std::move(request));
    require(response.status() == 200, "the status is not 200");
    require(response.body() == answer_to(id, route), "the body is wrong");
    co_return std::string(response.header("Peer").value_or(""));
  }

  static Future<> ask(http::WebSocket socket, Id id) {
    const std::string body = body_of(id);
    socket.send_binary(body);
    const std::optional<http::WebSocketMessage> answer = co_await socket.receive();
    if (!answer) throw Error(Errc::closed, "the WebSocket has closed");
    require(answer->view() == body, "the message is wrong");
  }

  Future<> call(Member& member) {
    // Not the file, or the run would be little else than copying it.
    const Kind kind = member.socket ? Kind::websocket : static_cast<Kind>(pick(route_count - 1));
    co_await attempt(kind, member.place, [&](Id id) -> Future<> {
      if (member.socket) co_return co_await ask(*member.socket, id);
      const std::string address = co_await ask(*member.client, member.place, id, kind);
      require(member.address.empty() || member.address == address, "a connection of the crowd was lost");
      member.address = address;
    });
  }

  static Future<> expect_farewell(http::WebSocket socket) {
    require(!co_await socket.receive(), "a message came that nobody asked for");
    require((co_await socket.closed()).code == http::CloseStatus::going_away,
            "a WebSocket closed with a wrong code");
  }

  // Rude ones.

  static Future<> expect_answer(net::Socket socket, Id id, Kind route) {
    const std::string reply = co_await socket.read_all();
    if (reply.empty()) throw Error(Errc::closed, "no answer came");
    require(reply.starts_with("HTTP/1.1 200 "), "the status is not 200");
    require(reply.substr(reply.find("\r\n\r\n") + 4) == answer_to(id, route), "the body is wrong");
  }

  Future<> half_close(net::Socket socket, Id id, Kind route) {
    socket.end(request_text(id, route, "1.0"));
    return expect_answer(socket, id, route);
  }

  /// Before the rest of its request, and again before it reads.
  Future<> stall(net::Socket socket, Id id, Kind route) {
    const std::string request = request_text(id, route, "1.0");
    const std::size_t split = split_point(request);
    socket.write(request.substr(0, split));
    co_await context_.sleep(1ms * pick(100));
    socket.write(request.substr(split));
    co_await context_.sleep(1ms * pick(100));
    co_await expect_answer(socket, id, route);
  }

  Future<> reset_in_answer(net::Socket socket, Id id, Kind route) {
    socket.write(request_text(id, route, "1.1"));
    if (!co_await socket.read()) throw Error(Errc::closed, "no answer came");
    socket.abort();
  }

  /// In the middle of a request or right behind it, which may be a WebSocket's handshake.
  Future<> reset_early(net::Socket socket, Id id, Kind route) {
    const std::string request =
        pick(3) > 0 ? request_text(id, route, "1.1")
                    : "GET /websocket HTTP/1.1\r\nHost: soak\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
                      "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";
    socket.write(request.substr(0, pick(2) == 0 ? request.size() : split_point(request)));
    socket.flush();
    co_await context_.sleep(1us * pick(300));
    socket.abort();
  }

  /// It is the server that must end these two.
  Future<> stop_sending(net::Socket socket, Id id, Kind route) {
    const std::string request = request_text(id, route, "1.1");
    socket.write(request.substr(0, split_point(request)));
    const Result<std::string> ending = co_await socket.read_all().result();
    if (!ending && ending.error().code() != Errc::closed) ending.error().raise();
  }

  Future<> stop_reading(net::Socket socket, Id id, Kind route) {
    socket.write(request_text(id, route, "1.1"));
    const Timer probe =
        context_.set_periodic(20ms, [socket] { socket.write("\r\n"); });  // or no reset would show
    const Result<> ending = co_await socket.closed().result();
    probe.cancel();
    if (!ending && ending.error().code() != Errc::closed) ending.value();
  }

  /// As often in the head as anywhere.
  std::size_t split_point(const std::string& request) {
    return pick(pick(2) == 0 ? request.find("\r\n\r\n") : request.size());
  }

  Context context_;
  Books& books_;
  Ports ports_;
  net::ClientTls tls_;
  std::mt19937_64 random_;
  std::vector<Member> members_;
  std::size_t next_member_ = 0;
};

class AllClients final : public Clients {
 public:
  AllClients(Runtime& runtime, Books& books, const Ports& ports, const net::ClientTls& tls) {
    for (std::size_t index = 0; index < crowd_callers; ++index) {
      const auto kind = index % 4 == 3 ? support::ContextKind::worker : support::ContextKind::loop;
      callers_.emplace_back(support::deploy_context(runtime, kind), books, ports, tls, index);
    }
  }

  Work gather(std::size_t connections) override {
    Work work;
    for (std::size_t index = 0; index < crowd_callers; ++index) {
      work.push_back(callers_[index].start(&Caller::gather, (connections + index) / crowd_callers));
    }
    return work;
  }

  Work run() override {
    Work work = start_each(&Caller::call_members);
    for (std::size_t index = 0; index < visitors_of_each_sort; ++index) {
      work.push_back(callers_[index].start(&Caller::visit_by_http));
      work.push_back(callers_[index + 2].start(&Caller::visit_by_websocket));
      work.push_back(callers_[index + 7].start(&Caller::visit_rudely, index));
    }
    return work;
  }

  Work await_farewell() override { return start_each(&Caller::await_farewell); }

 private:
  Work start_each(Future<> (Caller::*task)()) {
    Work work;
    for (Caller& caller : callers_) work.push_back(caller.start(task));
    return work;
  }

  std::vector<Caller> callers_;
};

}  // namespace

std::unique_ptr<Clients> Clients::make(Runtime& runtime, Books& books, const Ports& ports,
                                       const net::ClientTls& tls) {
  return std::make_unique<AllClients>(runtime, books, ports, tls);
}

}  // namespace soak
