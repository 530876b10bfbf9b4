// The bus, beside the bare posts that it is built on. Default options throughout.

#include "bench/loop/rows.hpp"

#include <gyre/gyre.hpp>

#include <algorithm>
#include <array>
#include <deque>
#include <numeric>
#include <string>
#include <vector>

namespace bench {
namespace {

using gyre::Future;
using gyre::Message;

const gyre::Address<Count> numbers{"numbers"};
constexpr Count in_flight = 64;

/// Senders that do not wait stay below a mailbox's limit, however late its consumer is.
constexpr Count below_the_limit = 1'000'000;
constexpr Row send{"bus/send", below_the_limit};
constexpr Row send_awaited{"bus/send_awaited"};
constexpr Row request{"bus/request"};
constexpr Row request_paced{"bus/request_paced", paced_operations, offered_rates};

/// A runtime with contexts on two of its loops.
struct Pair {
  explicit Pair(bool to_worker = false) : receiver(to_worker ? worker() : runtime.get_or_create_context()) {}

  gyre::Context worker() {
    auto verticle = std::make_unique<gyre::Verticle>();
    const gyre::Verticle& deployed = *verticle;
    runtime.deploy(std::move(verticle), {.worker = true}).get();
    return deployed.context();
  }

  gyre::Runtime runtime;
  gyre::Context sender = runtime.get_or_create_context();
  gyre::Context receiver;
};

void post_stream(State& state) {
  const Pair pair;
  measure(state, [&](Count operations) {
    Progress progress{operations};
    pair.sender
        .spawn([&] {
          for (Count n = 0; n < operations; ++n) {
            pair.receiver.run_on_context([&progress, n] {
              benchmark::DoNotOptimize(Count(n));
              progress.end();
            });
          }
        })
        .get();
    return progress.wait();
  });
}

enum class Sending { not_awaited, awaited };
enum class Consuming { handler, coroutine, worker };

template <class Body>
void send_stream(State& state, Sending sending, Consuming consuming) {
  const gyre::Address<Body> address{"stream"};
  const Pair pair(consuming == Consuming::worker);
  const gyre::Bus& bus = pair.sender.bus();
  Progress* progress = nullptr;
  if (consuming == Consuming::coroutine) {
    pair.receiver.bus().consumer(address, [&progress](Message<Body>) -> Future<> {
      progress->end();
      co_return;
    });
  } else {
    pair.receiver.bus().consumer(address, [&progress](const Message<Body>&) { progress->end(); });
  }
  measure(state, [&](Count operations) {
    Progress run{operations};
    progress = &run;
    pair.sender
        .spawn([&]() -> Future<> {
          for (Count n = 0; n < operations; ++n) {
            Future<> room = bus.send(address, Body{});
            if (sending == Sending::awaited) co_await room;
          }
        })
        .get();
    return run.wait();
  });
}

void post_and_back(State& state) {
  struct Trips {
    void leave() {
      if (!progress.start()) return;
      away.run_on_context([this] {
        home.run_on_context([this] {
          if (!progress.end()) leave();
        });
      });
    }

    const gyre::Context& home;
    const gyre::Context& away;
    Progress progress;
  };
  const Pair pair;
  measure(state, [&](Count operations) {
    Trips trips{pair.sender, pair.receiver, Progress(operations)};
    pair.sender.run_on_context([&] {
      for (Count i = 0; i < in_flight; ++i) trips.leave();
    });
    return trips.progress.wait();
  });
}

/// Each of `in_flight` coroutines sends a copy of `body` back and forth.
template <class Body>
void echo_requests(State& state, const Body& body) {
  const gyre::Address<Body, Body> echo{"echo"};
  const Pair pair;
  const gyre::Bus& bus = pair.sender.bus();
  pair.receiver.bus().consumer(
      echo, [](const Message<Body, Body>& message) { message.reply(message.take_body()); });
  std::vector<Body> bodies(in_flight, body);
  const auto chain = [&](Progress& progress, Body& carried) -> Future<Count> {
    Count replies = 0;
    for (; progress.start(); ++replies) carried = co_await bus.request(echo, std::move(carried));
    co_return replies;
  };
  measure(state, [&](Count operations) {
    Progress progress{operations};
    const std::vector<Count> totals = pair.sender
                                          .spawn([&] {
                                            std::vector<Future<Count>> chains;
                                            chains.reserve(in_flight);
                                            for (Body& carried : bodies)
                                              chains.push_back(chain(progress, carried));
                                            return gyre::all(std::move(chains));
                                          })
                                          .get();
    return std::reduce(totals.begin(), totals.end());
  });
  expect(std::ranges::count(bodies, body) == in_flight, "a body came back changed");
}

/// A plain thread asks a loop, and watches for the replies between its requests.
template <gyre::Waiting waiting>
void request_at_a_rate(State& state) {
  const gyre::Address<Count, Count> echo{"echo"};
  const gyre::Runtime runtime{{.loops = 1, .waiting = waiting}};
  const gyre::Context receiver = runtime.get_or_create_context();
  receiver.bus().consumer(echo, [](const Message<Count, Count>& message) { message.reply(message.body()); });
  const gyre::Bus& bus = runtime.bus();
  measure_paced(state, [&](Count operations, Schedule& schedule) {
    std::deque<Future<Count>> awaited;
    Count sent = 0;
    for (Count answered = 0; answered < operations;) {
      if (sent < operations && schedule.is_due(sent)) awaited.push_back(bus.request(echo, sent++));
      for (; !awaited.empty() && awaited.front().is_ready(); awaited.pop_front()) {
        expect(std::move(awaited.front()).get() == answered, "a reply is wrong");
        schedule.end(answered++);
      }
    }
    return sent;
  });
}

/// An operation is one delivery.
void publish_to_many(State& state) {
  const Count consumers = state.range();
  const Pair pair;
  Progress* progress = nullptr;
  for (Count i = 0; i < consumers; ++i) {
    pair.receiver.bus().consumer(numbers, [&progress](const Message<Count>&) { progress->end(); });
  }
  measure_cold(state, [&](Count operations) {
    Progress run{operations};
    progress = &run;
    pair.sender
        .spawn([&]() -> Future<> {
          for (Count n = 0; n < operations / consumers; ++n) co_await pair.sender.bus().publish(numbers, n);
        })
        .get();
    return run.wait();
  });
}

/// An operation registers one consumer and, once all are there, unregisters it.
void come_and_go(State& state, bool at_one_address) {
  const Pair pair;
  measure_cold(state, [&](Count operations) {
    const Count unregistered =
        pair.receiver
            .spawn([&] {
              std::vector<gyre::Consumer> consumers;
              consumers.reserve(static_cast<std::size_t>(operations));
              for (Count n = 0; n < operations; ++n) {
                const gyre::Address<Count> address("address " + std::to_string(at_one_address ? 0 : n));
                consumers.push_back(pair.receiver.bus().consumer(address, [](const Message<Count>&) {}));
              }
              const Count count = std::ranges::count_if(consumers, &gyre::Consumer::unregister);
              return pair.receiver.spawn([count] { return count; });  // behind the tasks that end them
            })
            .get();
    return unregistered;
  });
}

constexpr Count deliveries = 2'000'000;
using enum Sending;
using enum Consuming;

const Contender bare{"post", {{send, post_stream}, {send_awaited, post_stream}, {request, post_and_back}}};
const Contender by_default{
    "gyre",
    {
        {send, [](State& state) { send_stream<Count>(state, not_awaited, handler); }},
        {send_awaited, [](State& state) { send_stream<Count>(state, awaited, handler); }},
        {{"bus/send_to_coroutine"}, [](State& state) { send_stream<Count>(state, awaited, coroutine); }},
        {{"bus/send_to_worker"}, [](State& state) { send_stream<Count>(state, awaited, worker); }},
        {{"bus/send_300_bytes"},
         [](State& state) { send_stream<std::array<char, 300>>(state, awaited, handler); }},
        {request, [](State& state) { echo_requests(state, Count{7}); }},
        {{"bus/request_1_megabyte"}, [](State& state) { echo_requests(state, std::string(1'000'000, 'x')); }},
        {{"bus/publish", deliveries, {1, 100, 10'000}}, publish_to_many},
        {{"bus/addresses", as_its_size, {10'000, 100'000}}, [](State& state) { come_and_go(state, false); }},
        {{"bus/consumers", as_its_size, {10'000, 100'000}}, [](State& state) { come_and_go(state, true); }},
        {request_paced, request_at_a_rate<gyre::Waiting::adaptive>},
    }};
const Contender sleeping{"gyre_block", {{request_paced, request_at_a_rate<gyre::Waiting::block>}}};
const Contender spinning{"gyre_spin", {{request_paced, request_at_a_rate<gyre::Waiting::spin>}}};

}  // namespace
}  // namespace bench
