// The default limits on what may pile up, each filled and then pressed far past, under a cap on memory.

#include <tests/http/scripted_server.hpp>

#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

using namespace support;
using namespace std::chrono_literals;
using gyre::Errc;
using gyre::Future;

namespace {

constexpr std::size_t mebibyte = 1024UZ * 1024;

/// Offers past a limit each hold this many bytes, so keeping them would break the cap.
constexpr std::size_t ballast = 16UZ * 1024;
constexpr std::size_t far_past = 50'000;

/// The size of the process's heap and stacks.
std::size_t data_size() {
  constexpr int data_column = 6;
  std::ifstream counts("/proc/self/statm");
  std::size_t pages = 0;
  for (int column = 0; column < data_column; ++column) counts >> pages;
  return pages * static_cast<std::size_t>(::getpagesize());
}

/// While it lives, an allocation that makes those grow by more than `bytes` fails.
class MemoryCap {
 public:
  explicit MemoryCap(std::size_t bytes = 512 * mebibyte) {
    REQUIRE(::getrlimit(RLIMIT_DATA, &previous_) == 0);
    const rlimit capped{.rlim_cur = data_size() + bytes, .rlim_max = previous_.rlim_max};
    REQUIRE(::setrlimit(RLIMIT_DATA, &capped) == 0);
  }
  MemoryCap(const MemoryCap&) = delete;
  MemoryCap& operator=(const MemoryCap&) = delete;
  ~MemoryCap() { ::setrlimit(RLIMIT_DATA, &previous_); }

 private:
  rlimit previous_{};
};

/// Makes `limit` empty offers on the host's context, of which even the last is taken, and then heavy ones,
/// which must all be refused.
template <class F>
void check_limit(const Host& host, std::size_t limit, F offer) {
  const auto count_refusals = [&](std::size_t offers, std::size_t size) -> Future<std::size_t> {
    std::size_t refusals = 0;
    for (std::size_t count = 0; count < offers; ++count) {
      auto outcome = offer(std::string(size, 'x'));
      if (!outcome.is_ready()) continue;
      const auto result = co_await outcome.result();
      if (!result && result.error().code() == Errc::overloaded) ++refusals;
    }
    co_return refusals;
  };
  host.run([&] {
    for (std::size_t count = 1; count < limit; ++count) offer({});
  });
  CHECK(host.run([&] { return count_refusals(1, 0); }) == 0);
  CHECK(host.run([&] { return count_refusals(far_past, ballast); }) == far_past);
}

}  // namespace

TEST_CASE("blocking jobs that wait") {
  const MemoryCap cap;
  Signal started;
  Signal may_finish;
  const Host host;
  host.context.execute_blocking([&] {
    started.set();
    may_finish.wait();
  });
  started.wait();
  check_limit(host, 1'048'576, [&](std::string load) {
    return host.context.execute_blocking([load = std::move(load)] { return load.size(); });
  });
  may_finish.set();
}

TEST_CASE("messages in a mailbox") {
  const MemoryCap cap;
  const CapturedLog log;
  const Host host;
  const gyre::Address<std::string> texts{"texts"};
  host.context.bus().consumer(texts, [](const gyre::Message<std::string>& /*message*/) {}).pause();
  check_limit(host, 1'048'576,
              [&](std::string load) { return host.context.bus().send(texts, std::move(load)); });
}

TEST_CASE("calls of a client to one origin") {
  const MemoryCap cap;
  const Host host;
  const ScriptedServer server;
  const gyre::http::Client client(host.context);
  check_limit(host, 16 + 1024, [&](std::string load) { return client.post(server.url(), std::move(load)); });
}

TEST_CASE("bytes for a peer that does not read") {
  const MemoryCap cap;
  Host host;
  const Client stuck(host.listen());
  const gyre::net::Socket socket = host.accepted();
  Future<> closed = socket.closed();
  const std::string piece(mebibyte, 'x');
  const auto write = [&](int pieces) {
    host.run([&] {
      for (int count = 0; count < pieces; ++count) socket.write(piece);
    });
    host.settle();
  };
  write(64);
  CHECK_FALSE(closed.is_ready());
  write(10'000);
  CHECK(failure_of(std::move(closed)).code() == Errc::overloaded);
}

TEST_CASE("bodies that a server buffers") {
  const MemoryCap cap(1536 * mebibyte);
  const Host host;
  const auto measure = [](gyre::http::Request request) -> Future<> {
    request.response().text(std::to_string((co_await request.body()).size()));
  };
  const int port = gyre::http::serve(host.context, {}, measure).get().port();
  const std::string all_but_a_byte = "POST / HTTP/1.1\r\nHost: test\r\nContent-Length: 10485760\r\n\r\n" +
                                     std::string(10 * mebibyte - 1, 'x');
  std::vector<Client> fitting;
  for (int count = 0; count < 102; ++count) {
    fitting.emplace_back(port).send(all_but_a_byte);
    fitting.back().wait_until_taken();
  }
  std::vector<Client> surplus;
  for (int count = 0; count < 100; ++count)
    CHECK(surplus.emplace_back(port).ask(all_but_a_byte).status == 503);
  for (Client& client : fitting) CHECK(client.ask("x").body == "10485760");
}
