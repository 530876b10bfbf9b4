// Whatever system calls do, bytes arrive whole and in order, or the caller gets an error. Nothing leaks, and
// all works again once the faults have stopped.

#include <gyre/buffered_log.hpp>
#include <gyre/http.hpp>
#include <gyre/net.hpp>
#include <runtime/os/descriptor.hpp>
#include <tests/stress/fault_rounds.hpp>
#include <tests/support/certificates.hpp>

#include <functional>
#include <map>

namespace {

using namespace faults;
using namespace gyre;
using support::patience;
using support::Tracked;

enum class Security : bool { plain, tls };

std::optional<net::ServerTls> server_tls(Security security) {
  if (security == Security::plain) return std::nullopt;
  net::ServerTls tls = support::authority().server();
  tls.handshake_timeout = patience;
  return tls;
}

net::ClientTls client_tls() {
  return {.trust = support::authority().certificate(), .handshake_timeout = patience};
}

Future<> write_in_pieces(net::Writer writer, std::string bytes) {
  for (std::size_t done = 0, size = 1; done < bytes.size(); done += size, size = 5 * size % 70'001) {
    co_await writer.write(std::string_view(bytes).substr(done, size));
  }
}

Future<> write_and_end(net::Writer writer, std::string bytes) {
  co_await write_in_pieces(writer, std::move(bytes));
  co_await writer.end();
}

/// Each piece is checked as it comes, since a failure later on does not excuse a wrong byte.
Future<> expect(Stage& stage, net::Reader reader, std::string bytes) {
  std::string_view left = bytes;
  while (const std::optional<net::Bytes> piece = co_await reader.read()) {
    stage.require(left.starts_with(piece->view()), "a stream has wrong bytes");
    left.remove_prefix(piece->size());
  }
  stage.require(left.empty(), "a stream that was cut short ended as if it were whole");
}

// TCP and TLS: a client, a relay and an echo, so that a failure has to be passed on.

Future<Transfer> set_up_sockets(Stage& stage, Security security) {
  const int echo_port = stage.keep(co_await net::serve(
      stage.server, {.tls = server_tls(security)}, [&stage](net::Socket socket) -> Future<> {
        const Tracked frame(stage.frames);
        while (const std::optional<net::Bytes> bytes = co_await socket.read()) co_await socket.write(*bytes);
      }));
  net::ConnectOptions to_echo{.port = echo_port, .timeout = patience};
  if (security == Security::tls)
    to_echo.tls = {.handshake_timeout = patience};  // with the system's authorities
  const int port =
      stage.keep(co_await net::serve(stage.server, {}, [&stage, to_echo](net::Socket socket) -> Future<> {
        const Tracked frame(stage.frames);
        const net::Socket echo = co_await net::connect(stage.server, to_echo);
        co_await join(net::pipe(socket, echo), net::pipe(echo, socket));
      }));
  co_return [&stage, port](std::size_t /*number*/, std::string bytes) -> Future<> {
    const net::Socket socket = co_await net::connect(stage.client, {.port = port, .timeout = patience});
    co_await join(write_and_end(socket, bytes), expect(stage, socket, bytes));
  };
}

// UDP.

Future<> send_datagrams(Stage& stage, std::size_t /*number*/, std::string bytes) {
  constexpr std::size_t count = 24;  // the kernel has room for them all
  const auto datagram = [&](std::size_t index) {
    return fmt::format("{:02}{}", index, bytes.substr(0, 40 * index));
  };
  const net::UdpSocket receiver = co_await net::open_udp(stage.client);
  // A fault may close the receiver, and its port must not become another program's.
  const detail::Descriptor port_holder(::dup(receiver.native_descriptor()));
  if (!port_holder) throw Error(Errc::closed, "the receiver has closed");
  const net::UdpSocket sender = co_await net::open_udp(stage.client);
  std::size_t refused = 0;
  for (std::size_t index = 0; index < count; ++index) {
    if (!co_await sender.send(datagram(index), receiver.address()).result()) ++refused;
  }
  const std::string late_failure = fmt::format("to {}:", receiver.address().to_string());
  co_await sender.close();
  refused += stage.reports.count(late_failure);

  for (std::size_t left = count - refused, next = 0; left > 0; --left, ++next) {
    const net::Datagram received = co_await receiver.receive();
    while (next < count && received.bytes != datagram(next)) ++next;
    stage.require(next < count, "a datagram is wrong, repeated or out of order");
  }
  if (refused > 0) throw Error(Errc::overloaded, "datagrams were refused");
}

// Files.

Future<> write_and_read(Stage& stage, std::size_t number, std::string bytes) {
  const std::string path = stage.folder / std::to_string(number);
  if (number % 2 == 0) {
    co_await net::write_file(stage.client, path, bytes);
    stage.require(co_await net::read_file(stage.client, path) == bytes, "a file has wrong bytes");
  } else {
    co_await write_and_end(co_await net::open_writer(stage.client, path), bytes);
    co_await expect(stage, co_await net::open_reader(stage.client, path), bytes);
  }
}

// HTTP.

/// A status of 500 is an error like any other. The rest would be lies.
void check_status(Stage& stage, int status, int wanted = 200) {
  if (status == 500) throw Error(Errc::refused, "the server answered 500");
  stage.require(status == wanted, fmt::format("the status is {}", status));
}

struct Site {
  net::ConnectOptions target;
  std::string url;
  http::Client client;
};

Future<Site> set_up_site(Stage& stage, Security security, http::Router router) {
  const int port = stage.keep(
      co_await http::serve(stage.server, {.tls = server_tls(security), .head_timeout = patience}, router));
  const bool is_secure = security == Security::tls;
  co_return Site{.target = {.port = port,
                            .tls = is_secure ? std::optional(client_tls()) : std::nullopt,
                            .timeout = patience},
                 .url = fmt::format("{}://127.0.0.1:{}", is_secure ? "https" : "http", port),
                 .client = http::Client(
                     stage.client, {.tls = client_tls(), .max_connections = 3, .connect_timeout = patience})};
}

/// In HTTP/1.0, only the way in which the connection ends tells a whole stream from a part.
Future<> ask_without_framing(Stage& stage, net::ConnectOptions target, std::string bytes) {
  const net::Socket socket = co_await net::connect(stage.client, target);
  socket.write(fmt::format("POST /stream HTTP/1.0\r\nContent-Length: {}\r\n\r\n{}", bytes.size(), bytes));
  const std::string reply = co_await socket.read_all();
  if (reply.empty()) throw Error(Errc::truncated, "no response came");
  stage.require(reply.ends_with("\r\n\r\n" + bytes),
                "a response that was cut short ended as if it were whole");
}

Future<Transfer> set_up_http(Stage& stage, Security security) {
  http::Router router;
  router.post("/whole", [&stage](http::Request request) -> Future<> {
    const Tracked frame(stage.frames);
    const std::string body = co_await request.body();
    stage.require(request.query<std::size_t>("size") == body.size(), "a handler got a part of a body");
    request.response().end(body);
  });
  router.post("/stream", [&stage](http::Request request) -> Future<> {
    const Tracked frame(stage.frames);
    const net::Reader body = request.body_stream();
    co_await net::pipe(body, request.response().stream());
  });
  const Site site = co_await set_up_site(stage, security, router);
  co_return [&stage, site](std::size_t number, std::string bytes) -> Future<> {
    if (number % 4 == 3) co_return co_await ask_without_framing(stage, site.target, bytes);
    const std::string path = number % 4 == 2 ? "/stream" : fmt::format("/whole?size={}", bytes.size());
    http::ClientRequest request{.method = "POST", .url = site.url + path, .body = bytes};
    if (number % 4 > 0)
      request.body = [bytes](const net::Writer& body) { return write_in_pieces(body, bytes); };
    const http::StreamedResponse response = co_await site.client.stream(std::move(request));
    check_status(stage, response.status());
    co_await expect(stage, response.body(), bytes);
  };
}

/// The larger files go by `sendfile`, or under TLS by reads.
Future<Transfer> set_up_static_files(Stage& stage, Security security) {
  http::Router router;
  router.get("/static/*", http::static_files(stage.folder / ""));
  router.get("/file/:name", [&stage](const http::Request& request) {
    request.response().file(stage.folder / request.param("name"));
  });
  const Site site = co_await set_up_site(stage, security, router);
  co_return [&stage, site](std::size_t number, std::string bytes) -> Future<> {
    const std::size_t from = number % 3 == 0 ? bytes.size() / 3 : 0;
    http::Headers headers;
    if (from > 0) headers.emplace_back("Range", fmt::format("bytes={}-", from));
    const std::string url = fmt::format("{}/{}/{}", site.url, number % 2 == 0 ? "static" : "file", number);
    const http::ClientResponse response = co_await site.client.get(url, headers);
    check_status(stage, response.status(), from > 0 ? 206 : 200);
    stage.require(response.body() == bytes.substr(from), "a file came with wrong bytes");
  };
}

// WebSocket.

Future<Transfer> set_up_websockets(Stage& stage, Security security) {
  const auto echo = [&stage](http::WebSocket socket) -> Future<> {
    const Tracked frame(stage.frames);
    while (const auto message = co_await socket.receive()) co_await socket.send(*message);
  };
  http::Router router;
  router.get("/", http::websocket(echo, {.close_timeout = patience}));
  const std::string url = (co_await set_up_site(stage, security, router)).url.replace(0, 4, "ws");
  co_return [&stage, url](std::size_t /*number*/, std::string bytes) -> Future<> {
    const http::WebSocketClientOptions options{
        .tls = client_tls(), .timeout = patience, .close_timeout = patience};
    const http::WebSocket socket = co_await http::connect_websocket(stage.client, url, options);
    // Each of the three forms of a frame's length.
    const std::array messages{bytes.substr(0, 100), bytes, std::string(), bytes.substr(0, 3000)};
    for (const std::string& message : messages) socket.send_binary(message);
    for (const std::string& message : messages) {
      const std::optional<http::WebSocketMessage> echoed = co_await socket.receive();
      stage.require(echoed.has_value(), "a WebSocket closed in good order with messages missing");
      stage.require(echoed->view() == message, "a message has wrong bytes");
    }
    co_await socket.ping();
    co_await socket.close();
  };
}

template <Future<Transfer> (*set_up)(Stage&, Security)>
void run_on_sockets(std::vector<Call> calls, std::vector<Call> if_plain = {},
                    std::vector<Call> if_secure = {}) {
  Security security = Security::plain;
  SUBCASE("plain") {}
  SUBCASE("over TLS") { security = Security::tls; }
  support::authority();  // made before the faults begin
  calls.insert(calls.end(),
               {Call::socket, Call::connect, Call::accept, Call::receive, Call::send, Call::duplicate});
  for (const Call call : security == Security::plain ? if_plain : if_secure) calls.push_back(call);
  run_rounds([security](Stage& stage) { return set_up(stage, security); }, calls,
             {Kind::interrupted, Kind::would_block, Kind::short_read, Kind::short_write, Kind::no_descriptor,
              Kind::no_buffer, Kind::reset});
}

void run_without_server(Future<> (*transfer)(Stage&, std::size_t, std::string),
                        const std::vector<Call>& calls, const std::vector<Kind>& kinds) {
  run_rounds(
      [transfer](Stage& stage) -> Future<Transfer> {
        return Transfer(std::bind_front(transfer, std::ref(stage)));
      },
      calls, kinds);
}

}  // namespace

TEST_CASE("sockets") {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other thread
  ::setenv("SSL_CERT_FILE", support::authority().certificate().c_str(), 1);
  run_on_sockets<set_up_sockets>({}, {}, {Call::open_by_stdio, Call::start_thread});
}

TEST_CASE("HTTP") { run_on_sockets<set_up_http>({}); }

TEST_CASE("static files") {
  run_on_sockets<set_up_static_files>({Call::open_in_folder, Call::read}, {Call::send_file});
}

TEST_CASE("WebSocket") { run_on_sockets<set_up_websockets>({}); }

TEST_CASE("UDP") {
  run_without_server(
      send_datagrams, {Call::socket, Call::send_datagram, Call::receive_datagrams},
      {Kind::interrupted, Kind::would_block, Kind::short_read, Kind::no_descriptor, Kind::no_buffer});
}

TEST_CASE("files") {
  run_without_server(
      write_and_read, {Call::open, Call::read, Call::write, Call::sync, Call::metadata, Call::start_thread},
      {Kind::interrupted, Kind::short_read, Kind::short_write, Kind::no_descriptor, Kind::bad_disk});
}

TEST_CASE("with descriptors running out, a file is replaced and its folder synced, or it stays as it was") {
  Runtime runtime({.loops = 1});
  const Context context = runtime.get_or_create_context();
  const support::Folder folder;
  const std::uint64_t faults_before = injected(Call::open);
  for (std::uint64_t seed = first_seed(); injected(Call::open) < faults_before + 12; ++seed) {
    CAPTURE(seed);
    REQUIRE(seed < first_seed() + 1000);
    const std::string path = folder.write("file", "old");
    const std::uint64_t syncs_before = syncs();
    std::optional<Injection> injection(std::in_place, seed, std::vector{Kind::no_descriptor});
    const Result<> written = net::write_file(context, path, "new").result().get();
    injection.reset();
    CHECK(folder.read("file") == (written ? "new" : "old"));
    if (written) CHECK(syncs() == syncs_before + 2);
  }
}

TEST_CASE("a server that the poller has no room for accepts once it has") {
  const support::CapturedLog log;
  Runtime runtime({.loops = 1});
  const Context context = runtime.get_or_create_context();
  const std::uint64_t faults_before = injected(Call::watch);
  for (std::uint64_t seed = first_seed(); can_fail_poller && injected(Call::watch) == faults_before; ++seed) {
    CAPTURE(seed);
    REQUIRE(seed < first_seed() + 1000);
    std::optional<Injection> injection(std::in_place, seed, std::vector{Kind::no_watch});
    const net::Server server =
        net::serve(context, {}, [](const net::Socket& socket) { socket.end("Hi"); }).get();
    support::catch_up(context);
    injection.reset();
    const auto greeting = [&]() -> Future<std::string> {
      co_return co_await (co_await net::connect(context, {.port = server.port()})).read_all();
    };
    CHECK(context.spawn(greeting).timeout(patience).get() == "Hi");
    server.close().get();
  }
}

TEST_CASE("what needs a thread or a poller works, or says that the system refused") {
  const support::CapturedLog log;  // of several jobs that fail, only the first is observed
  const std::size_t descriptors = support::open_descriptors();
  std::map<std::string, int> refusals;
  const auto attempt = [&](const char* name, const Callback<void()>& action) {
    int& refused = refusals[name];
    try {
      action();
    } catch (const Error& error) {
      CAPTURE(error.what());
      CHECK((error.code() == std::errc::resource_unavailable_try_again ||
             error.code() == std::errc::too_many_files_open ||
             error.code() == std::errc::no_space_on_device));
      ++refused;
    }
  };
  const auto has_each_failed = [&] {
    return refusals.size() > 2 &&
           std::ranges::all_of(refusals, [](const auto& each) { return each.second > 0; });
  };
  for (std::uint64_t round = 0; round < least_rounds() || !has_each_failed(); ++round) {
    REQUIRE(round < least_rounds() + 1000);
    const std::uint64_t seed = first_seed() + round;
    CAPTURE(seed);
    const Injection injection(seed, {Kind::no_thread, Kind::no_descriptor, Kind::no_watch});
    attempt("log", [] { const gyre::log::BufferedSink buffered; });
    attempt("runtime", [&] {
      Runtime runtime({.loops = 2, .workers = 4, .waiting = Waiting::block});
      const Context context = runtime.get_or_create_context();
      attempt("jobs", [&] {
        std::vector<Future<int>> jobs;
        jobs.reserve(4);
        for (int job = 0; job < 4; ++job)
          jobs.push_back(context.execute_blocking([] { return 7; }, {.ordered = false}));
        CHECK(join(std::move(jobs)).timeout(patience).get() == std::vector(4, 7));
      });
      attempt("worker", [&] {
        support::catch_up(support::deploy_context(runtime, support::ContextKind::worker,
                                                  {.pool = runtime.worker_pool("own")}));
      });
      attempt("lookup",
              [&] { CHECK(!net::resolve(context, "localhost", 80).timeout(patience).get().empty()); });
      attempt("warm-up", [&] { runtime.warm_up({.memory = 0}).timeout(patience).get(); });
      runtime.close().get();
    });
  }
  CHECK(support::eventually([] { return support::thread_names("gyre-").empty(); }));
  CHECK(support::open_descriptors() == descriptors);
}

TEST_CASE("a pool that cannot grow warns once, and runs every job") {
  constexpr int size = 4;
  for (std::uint64_t seed = first_seed(), refusals = 0; refusals < 2; ++seed) {
    CAPTURE(seed);
    REQUIRE(seed < first_seed() + 1000);
    const std::uint64_t earlier_refusals = injected(Kind::no_thread);
    support::CapturedLog log;
    support::Signal all_queued;
    {
      Runtime runtime({.loops = 1, .workers = size, .waiting = Waiting::block});
      const Context context = runtime.get_or_create_context();
      context.execute_blocking([] {}).get();
      const Injection injection(seed, {Kind::no_thread});
      std::vector<Future<>> jobs;
      jobs.reserve(size);
      for (int job = 0; job < size; ++job)
        jobs.push_back(context.execute_blocking([&] { all_queued.wait(); }, {.ordered = false}));
      CHECK(support::eventually([&] {
        return log.count("goes on with") > 0 || runtime.metrics().pools.front().busy_threads == size;
      }));
      all_queued.set();
      for (Future<>& job : jobs) job.get();
    }
    refusals = injected(Kind::no_thread) - earlier_refusals;
    CHECK(log.count("goes on with") == (refusals > 0 ? 1 : 0));
  }
}

// Last, so that it counts them all.
TEST_CASE("the faults of this run") { print_totals(); }
