// The bus over NATS, beside the bare C client. Each contender has two connections to one server on loopback.

#include "bench/server/server_process.hpp"
#include "bench/server/system.hpp"
#include "bench/support/harness.hpp"

#include <gyre/gyre.hpp>
#include <gyre/nats.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <nats/nats.h>

#include <atomic>
#include <thread>

namespace bench {
namespace {

constexpr Row publish{"nats/publish", 500'000, {16}};
constexpr Row publish_large{"nats/publish", 10'000, {4096}};
constexpr Row request{"nats/request", 2000, {16, 65'536}};

/// Nothing is pinned, since each side has several threads.
class NatsServer {
 public:
  NatsServer() { checked(::sched_setaffinity(0, sizeof cores_, &cores_), "sched_setaffinity"); }
  [[nodiscard]] std::string url() const { return fmt::format("nats://127.0.0.1:{}", process_.port()); }

 private:
  static cpu_set_t usable_cores() {
    cpu_set_t cores{};
    checked(::sched_getaffinity(0, sizeof cores, &cores), "sched_getaffinity");
    return cores;
  }

  void serve(const Listening& listening) const {
    checked(::sched_setaffinity(0, sizeof cores_, &cores_), "sched_setaffinity");
    const Descriptor reserved = tcp_socket();
    const std::uint16_t port = bind_free_port(reserved);
    const int on = 1;
    checked(::setsockopt(reserved.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "setsockopt");
    checked(::fcntl(reserved.get(), F_SETFD, 0), "fcntl");
    listening(port);
    checked(::execl(NATS_SERVER, "nats-server", "--addr", "127.0.0.1", "--port", std::to_string(port).c_str(),
                    "--log", "/dev/null", nullptr),
            "exec nats-server");
  }

  cpu_set_t cores_ = usable_cores();
  ServerProcess process_{[this](const Traffic&, const Listening& listening) { serve(listening); }, {}};
};

/// Counts the messages that have arrived whole, on one thread, for another to wait for.
class Arrivals {
 public:
  explicit Arrivals(std::size_t size) noexcept : size_(size) {}

  void expect_more(Count count) noexcept { goal_ += count; }
  void count(std::size_t size) noexcept {
    if (size != size_ || ++seen_ != goal_.load(std::memory_order_relaxed)) return;
    reached_ = seen_;
  }
  [[nodiscard]] bool wait() const {
    const auto deadline = Clock::now() + std::chrono::seconds(30);
    while (reached_ != goal_ && Clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return reached_ == goal_;
  }

 private:
  std::size_t size_;
  Count seen_ = 0;
  std::atomic<Count> goal_ = 0;
  std::atomic<Count> reached_ = 0;
};

// The C client.

/// By default it gathers writes for a millisecond. With `SendAsap` each message is a system call.
enum class Writing : bool { gathered, at_once };

void check(natsStatus status) { expect(status == NATS_OK, natsStatus_GetText(status)); }

/// It waits for the server to start.
std::shared_ptr<natsConnection> connect(const NatsServer& server, Writing writing = Writing::gathered) {
  natsOptions* options = nullptr;
  check(natsOptions_Create(&options));
  const std::shared_ptr<natsOptions> owned(options, natsOptions_Destroy);
  check(natsOptions_SetURL(options, server.url().c_str()));
  check(natsOptions_SetSendAsap(options, writing == Writing::at_once));
  check(natsOptions_SetRetryOnFailedConnect(options, true, nullptr, nullptr));
  check(natsOptions_SetReconnectWait(options, 10));
  check(natsOptions_SetMaxReconnect(options, 1000));
  natsConnection* connection = nullptr;
  check(natsConnection_Connect(&connection, options));
  return {connection, natsConnection_Destroy};
}

std::shared_ptr<natsSubscription> subscribe(natsConnection& connection, const char* subject,
                                            natsMsgHandler handler, void* closure) {
  natsSubscription* subscription = nullptr;
  check(natsConnection_Subscribe(&subscription, &connection, subject, handler, closure));
  check(natsSubscription_SetPendingLimits(subscription, -1, -1));
  check(natsConnection_Flush(&connection));
  return {subscription, natsSubscription_Destroy};
}

template <Writing writing>
void client_publish(State& state) {
  constexpr const char* subject = "gyre.bench.publish.stream";
  const std::string body(size_of(state), 'x');
  Arrivals arrivals(body.size());
  const NatsServer server;
  const auto sender = connect(server, writing);
  const auto receiver = connect(server, writing);
  const auto count = [](natsConnection*, natsSubscription*, natsMsg* message, void* closure) {
    const auto size = static_cast<std::size_t>(natsMsg_GetDataLength(message));
    natsMsg_Destroy(message);
    static_cast<Arrivals*>(closure)->count(size);
  };
  const auto subscription = subscribe(*receiver, subject, count, &arrivals);
  measure(state, [&](Count operations) {
    arrivals.expect_more(operations);
    for (Count n = 0; n < operations; ++n)
      check(natsConnection_Publish(sender.get(), subject, body.data(), static_cast<int>(body.size())));
    check(natsConnection_Flush(sender.get()));
    return arrivals.wait() ? operations : 0;
  });
}

template <Writing writing>
void client_request(State& state) {
  constexpr const char* subject = "gyre.bench.request.stream";
  const std::string body(size_of(state), 'x');
  const auto size = static_cast<int>(body.size());
  const NatsServer server;
  const auto sender = connect(server, writing);
  const auto receiver = connect(server, writing);
  const auto echo = [](natsConnection* connection, natsSubscription*, natsMsg* message, void*) {
    natsConnection_Publish(connection, natsMsg_GetReply(message), natsMsg_GetData(message),
                           natsMsg_GetDataLength(message));
    natsMsg_Destroy(message);
  };
  const auto subscription = subscribe(*receiver, subject, echo, nullptr);
  measure(state, [&](Count operations) {
    Count answered = 0;
    for (Count n = 0; n < operations; ++n) {
      natsMsg* reply = nullptr;
      check(natsConnection_Request(&reply, sender.get(), subject, body.data(), size, 30'000));
      answered += natsMsg_GetDataLength(reply) == size ? 1 : 0;
      natsMsg_Destroy(reply);
    }
    return answered;
  });
}

// Gyre.

using Message = gyre::Message<std::string, std::string>;
const gyre::Address<std::string, std::string> stream{"stream"};

/// Two runtimes in one cluster, with a consumer in one and a context to send from in the other.
struct Nodes {
  template <class F>
  explicit Nodes(F handler) {
    connect(server);
    for (gyre::Runtime* runtime : {&sending, &receiving})
      gyre::nats::join(*runtime, {.urls = {server.url()}, .name = "bench"}, stream).get();
    receiving.bus().consumer(stream, handler).registered().get();
  }

  NatsServer server;
  gyre::Runtime sending;
  gyre::Runtime receiving;
  gyre::Context sender = sending.get_or_create_context();
};

void gyre_publish(State& state) {
  const std::string body(size_of(state), 'x');
  Arrivals arrivals(body.size());
  const Nodes nodes([&](const Message& message) { arrivals.count(message.body().size()); });
  measure(state, [&](Count operations) {
    arrivals.expect_more(operations);
    const auto publish_all = [&]() -> gyre::Future<> {
      for (Count n = 0; n < operations; ++n) co_await nodes.sender.bus().publish(stream, body);
    };
    nodes.sender.spawn(publish_all).get();
    return arrivals.wait() ? operations : 0;
  });
}

void gyre_request(State& state) {
  const std::string body(size_of(state), 'x');
  const Nodes nodes([](const Message& message) { message.reply(message.take_body()); });
  measure(state, [&](Count operations) {
    const auto ask_all = [&]() -> gyre::Future<Count> {
      Count answered = 0;
      for (Count n = 0; n < operations; ++n) {
        const std::string reply = co_await nodes.sender.bus().request(stream, body);
        answered += reply.size() == body.size() ? 1 : 0;
      }
      co_return answered;
    };
    return nodes.sender.spawn(ask_all).get();
  });
}

Contender contender(std::string_view name, void (*publisher)(State&), void (*requester)(State&)) {
  return {name, {{publish, publisher}, {publish_large, publisher}, {request, requester}}};
}

using enum Writing;

const Contender over_gyre = contender("gyre", gyre_publish, gyre_request);
const Contender client = contender("nats_c", client_publish<gathered>, client_request<gathered>);
const Contender client_asap = contender("nats_c_asap", client_publish<at_once>, client_request<at_once>);

}  // namespace
}  // namespace bench
