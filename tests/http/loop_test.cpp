// Sockets on a loop that is busy, short of descriptors, or reusing them.

#include <runtime/context/watcher.hpp>
#include <tests/http/site.hpp>

#include <fcntl.h>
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
  crowd.repeat_on_a_thread([busy = std::move(busy), chunks, sent = std::size_t{0}]() mutable {
    sent += busy.offer(std::string_view(chunks).substr(sent % chunks.size()));
    std::this_thread::yield();
  });
  crowd.check_that_all_are_served();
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
