// Sockets on a loop that is busy, short of descriptors, or reusing them.

#include <runtime/context/watcher.hpp>
#include <tests/http/frames.hpp>

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

using namespace support;
using namespace std::chrono_literals;
using gyre::detail::Descriptor;

namespace {

/// One loop in real time, with a server and a 10 ms timer, and something that tries to take it all.
class Crowd {
 public:
  Crowd() {
    context.set_periodic(10ms, [this] { ++ticks_; });
  }

  ~Crowd() {
    is_over = true;
    if (thread_.joinable()) thread_.join();
  }

  void repeat_on_a_thread(gyre::Callback<void()> step) {
    thread_ = std::thread([this, step = std::move(step)] {
      for (; !is_over; ++steps) step();
    });
  }

  void check_that_all_are_served() {
    REQUIRE(eventually([this] { return steps > 0; }));
    const int ticks_before = ticks_;
    const long steps_before = steps;
    for (int round = 0; round < 20; ++round) CHECK(client_.ask(get("/")).status == 200);
    CHECK(eventually([&] { return ticks_ >= ticks_before + 5 && steps > steps_before; }));
  }

 private:
  std::atomic<int> ticks_ = 0;

 public:
  std::atomic<bool> is_over = false;
  std::atomic<long> steps = 0;
  gyre::Runtime runtime{patient_runtime()};
  gyre::Context context = runtime.get_or_create_context();
  int port =
      gyre::http::serve(context, {}, [](const gyre::http::Request& request) { request.response().end(); })
          .get()
          .port();

 private:
  Client client_{port};
  std::thread thread_;
};

void repost(Crowd& crowd) {
  ++crowd.steps;
  if (!crowd.is_over) crowd.context.run_on_context([&crowd] { repost(crowd); });
}

struct SocketPair {
  SocketPair() {
    std::array<int, 2> ends{};
    REQUIRE(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
    near = Descriptor(ends[0]);
    far = Descriptor(ends[1]);
  }

  void make_readable() const { REQUIRE(::write(far.get(), "x", 1) == 1); }

  Descriptor near;
  Descriptor far;
};

/// Tells of every event. It never reads, so a descriptor that is readable keeps them coming.
class Probe final : public gyre::detail::Watcher {
 public:
  Probe(const gyre::Context& context, Descriptor descriptor, gyre::Callback<void()> on_event)
      : Watcher(gyre::detail::core_of(context), std::move(descriptor), {.read = true}),
        on_event_(std::move(on_event)) {}

  using Watcher::close_descriptor;

 private:
  void on_ready(gyre::detail::Readiness /*readiness*/) noexcept override { on_event_(); }

  gyre::Callback<void()> on_event_;
};

/// Lowers the process's limit on descriptors for as long as it lives.
class DescriptorLimit {
 public:
  explicit DescriptorLimit(rlim_t limit) {
    REQUIRE(::getrlimit(RLIMIT_NOFILE, &previous_) == 0);
    const rlimit lowered{.rlim_cur = limit, .rlim_max = previous_.rlim_max};
    REQUIRE(::setrlimit(RLIMIT_NOFILE, &lowered) == 0);
  }
  ~DescriptorLimit() { ::setrlimit(RLIMIT_NOFILE, &previous_); }

 private:
  rlimit previous_{};
};

/// Clients whose own descriptors are all from `lowest` up, and so leave those below to the server.
std::vector<Client> connect_above(int lowest, const Site& site, std::size_t count) {
  std::vector<Descriptor> fillers;
  do {
    fillers.emplace_back(::open("/dev/null", O_RDONLY));
  } while (fillers.back() && fillers.back().get() < lowest);
  std::vector<Client> clients;
  while (clients.size() < count) clients.push_back(site.connect());
  return clients;
}

/// Holds the site's loop up during `prepare`, so that its next poll finds all that the clients have sent.
template <class F>
void in_one_poll(const Site& site, const std::vector<Client>& clients, F prepare) {
  Signal is_blocked;
  Signal go_on;
  gyre::Future<> blocker = site.context.spawn([&] {
    is_blocked.set();
    go_on.wait();
  });
  is_blocked.wait();
  prepare();
  for (const Client& client : clients) client.wait_until_delivered();
  go_on.set();
  blocker.get();
}

/// Three, of which only the last to be read has no other behind it. The server has accepted them.
std::vector<Client> connect_a_batch(const Site& site) {
  std::vector<Client> clients;
  while (clients.size() < 3) REQUIRE(clients.emplace_back(site.connect()).ask(get("/")).status == 200);
  return clients;
}

void send_in_one_poll(const Site& site, std::vector<Client>& clients, std::string_view bytes) {
  in_one_poll(site, clients, [&] {
    for (Client& client : clients) client.send(bytes);
  });
}

}  // namespace

TEST_CASE("a task that reposts itself starves no connection or timer") {
  Crowd crowd;
  repost(crowd);
  crowd.check_that_all_are_served();
}

TEST_CASE("a coroutine that awaits ready futures starves no connection or timer") {
  Crowd crowd;
  crowd.context.run_on_context([&crowd]() -> gyre::Future<> {
    for (; !crowd.is_over; ++crowd.steps) co_await gyre::Future<>();
  });
  crowd.check_that_all_are_served();
}

TEST_CASE("a flood of connections starves no connection or timer") {
  Crowd crowd;
  crowd.repeat_on_a_thread([port = crowd.port] {
    // Waiting for the last keeps the flood within the smallest backlog that a system has.
    for (int index = 0; index < 100; ++index) Client(port).reset();
    Client last(port);
    last.ask(get("/"));
    last.reset();
  });
  crowd.check_that_all_are_served();
}

TEST_CASE("a socket that is always readable starves no connection or timer") {
  Crowd crowd;
  Client busy(crowd.port);
  busy.send(chunked_head("/"));
  std::string chunks;  // so small that they are sent faster than they are read
  while (chunks.size() < 100'000) chunks += "1\r\na\r\n";
  crowd.repeat_on_a_thread([busy = std::move(busy), chunks, sent = 0UZ]() mutable {
    sent += busy.offer(std::string_view(chunks).substr(sent % chunks.size()));
    std::this_thread::yield();
  });
  crowd.check_that_all_are_served();
}

TEST_CASE("requests that are ready together are all answered, in order") {
  const Site site(ContextKind::loop);
  std::vector<Client> clients = connect_a_batch(site);

  SUBCASE("more than get a turn at once, and a part of another") {
    std::string requests;
    for (int index = 0; index < 100; ++index) requests += post("/echo", std::to_string(index));
    send_in_one_poll(site, clients, requests + "GET /rest HT");
    for (Client& client : clients) {
      for (int index = 0; index < 100; ++index) CHECK(client.reply().body == std::to_string(index));
    }
    send_in_one_poll(site, clients, "TP/1.1\r\nHost: test\r\n\r\n");
    for (Client& client : clients) CHECK(client.reply().body == "/rest");
  }
  SUBCASE("a large answer between small ones") {
    send_in_one_poll(site, clients, get("/first") + get("/bytes/1000000") + get("/last"));
    for (Client& client : clients) {
      CHECK(client.reply().body == "/first");
      CHECK(client.reply().body == pattern(1'000'000));
      CHECK(client.reply().body == "/last");
    }
  }
  SUBCASE("the end of the input behind them") {
    in_one_poll(site, clients, [&] {
      for (Client& client : clients) {
        client.send(get("/last"));
        client.end_output();
      }
    });
    for (Client& client : clients) {
      CHECK(client.reply().body == "/last");
      CHECK(client.is_at_end());
    }
  }
  SUBCASE("a refusal behind them") {
    send_in_one_poll(site, clients, get("/first") + "nonsense\r\n");
    for (Client& client : clients) {
      CHECK(client.reply().body == "/first");
      CHECK(ends_with_status(client, 400));
    }
  }
}

TEST_CASE("WebSockets that are ready together lose no message, even behind their handshakes") {
  const Site site(ContextKind::loop);
  const int port = gyre::http::serve(site.context, {}, gyre::http::websocket(echo)).get().port();
  std::vector<Client> clients;
  while (clients.size() < 3) REQUIRE(clients.emplace_back(port).ask(get("/")).status == 426);
  const Frame early{text_frame, "early"};
  const Frame late{binary_frame, "late"};

  send_in_one_poll(site, clients, handshake() + early.masked());
  for (Client& client : clients) {
    CHECK(client.read_head().status == 101);
    CHECK(read_frame(client) == early);
  }
  send_in_one_poll(site, clients, late.masked());
  for (Client& client : clients) CHECK(read_frame(client) == late);
}

#ifdef __linux__  // which lets the buffers of both ends be smaller than an answer
TEST_CASE("an answer in a batch that the kernel has no room for has a deadline") {
  const Site site(ContextKind::loop, {.socket = {.send_buffer = 1}, .idle_timeout = 24h * 36'500});
  std::vector<Client> clients;
  while (clients.size() < 3) {
    Descriptor socket(::socket(AF_INET, SOCK_STREAM, 0));
    const int least = 1;
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(static_cast<std::uint16_t>(site.server.port()));
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    const auto shrink = [&least, number = socket.get()] {
      REQUIRE(::setsockopt(number, SOL_SOCKET, SO_RCVBUF, &least, sizeof least) == 0);
    };
    shrink();
    REQUIRE(::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
    Client& client = clients.emplace_back(std::move(socket));
    shrink();  // the client has set its own size
    REQUIRE(client.ask(get("/")).status == 200);
    REQUIRE(client.is_held());
  }
  send_in_one_poll(site, clients, get("/bytes/16000"));
  CHECK(eventually([&] {
    site.clock.advance(60s);
    return std::ranges::none_of(clients, &Client::is_held);
  }));
}
#endif

TEST_CASE("input in every turn of a busy loop puts no deadline off") {
  Crowd crowd;
  const auto answer = [](const gyre::http::Request& request) { request.response().end(); };
  Client client(gyre::http::serve(crowd.context, {.idle_timeout = 100ms}, answer).get().port());
  CHECK(client.ask(get("/")).status == 200);

  // The probe is ready in each turn, behind the client.
  SocketPair pair;
  pair.make_readable();
  std::optional<Probe> probe;
  int turns = 0;
  Signal is_closed;
  const auto trickle = [&] {
    if (client.is_quiet()) return static_cast<void>(client.offer("\r\n"));
    probe.reset();
    is_closed.set();
  };
  crowd.context.run_on_context([&] {
    std::this_thread::sleep_for(100ms);  // so the deadline has passed
    trickle();
    if (is_closed.is_set()) return;
    probe.emplace(crowd.context, std::move(pair.near), [&] {
      ++turns;
      crowd.context.run_on_context(trickle);
    });
  });
  is_closed.wait();
  crowd.context.spawn([] {}).get();  // behind the last trickle
  CHECK(turns < 100);
}

TEST_CASE("a socket that takes the place of a closed one gets none of its events") {
  const Site site(each_context_kind());
  std::array<SocketPair, 2> ready;
  const SocketPair silent;
  std::array<std::optional<Probe>, 2> probes;
  std::atomic<int> first_events = 0;
  std::atomic<int> stray_events = 0;

  // The newcomer has the address of the one that it replaces and, on a loop, its number.
  const auto replace = [&](std::size_t other) {
    if (first_events++ > 0) return;
    const int number = probes[other]->descriptor();
    probes[other].reset();
    probes[other].emplace(site.context, Descriptor(::fcntl(silent.near.get(), F_DUPFD, number)),
                          [&] { ++stray_events; });
    if (!site.context.is_worker()) CHECK(probes[other]->descriptor() == number);
  };
  for (const SocketPair& pair : ready) pair.make_readable();
  site.context.run_on_context([&] {
    probes[0].emplace(site.context, std::move(ready[0].near), [&] { replace(1); });
    probes[1].emplace(site.context, std::move(ready[1].near), [&] { replace(0); });
  });
  CHECK(eventually([&] { return first_events > 10; }));
  site.context
      .spawn([&] {
        for (std::optional<Probe>& probe : probes) probe.reset();
      })
      .get();
  CHECK(stray_events == 0);
}

TEST_CASE("a closed socket does not wake the loop, though a duplicate keeps it open") {
  const Site site(each_context_kind());
  SocketPair pair;
  const Descriptor duplicate(::dup(pair.near.get()));
  std::optional<Probe> probe;
  std::atomic<int> events = 0;
  site.context.spawn([&] { probe.emplace(site.context, std::move(pair.near), [&] { ++events; }); }).get();
  site.context.spawn([&] { probe->close_descriptor(); }).get();
  site.settle();
  pair.make_readable();
  CHECK(site.connect().ask(get("/")).status == 200);  // so the loop has polled since
  site.settle();
  CHECK(events == 0);
}

TEST_CASE("out of descriptors, the server waits, warns seldom, serves those it has, and recovers" *
          doctest::skip(needs_spare_descriptors)) {
  constexpr int limit = 64;
  CapturedLog log;
  Signal is_blocked;
  Signal go_on;
  const Site site(ContextKind::loop);
  site.context.run_on_context([&] {
    is_blocked.set();
    go_on.wait();
  });
  is_blocked.wait();
  std::vector<Client> clients = connect_above(limit, site, 100);
  for (Client& client : clients) client.send(get("/"));
  const DescriptorLimit lowered(limit);
  go_on.set();

  REQUIRE(log.wait_for("Too many open files"));
  site.clock.advance(9s);
  CHECK(log.lines().size() == 1);
  site.clock.advance(2s);
  CHECK(log.lines().size() == 2);
  CHECK(site.handled < limit);

  for (Client& client : clients) {
    REQUIRE(eventually([&] {
      if (client.is_quiet()) site.clock.advance(10ms);
      return !client.is_quiet();
    }));
    CHECK(client.reply().status == 200);
    CHECK(client.ask(get("/again")).status == 200);
    client.close();
  }
}
