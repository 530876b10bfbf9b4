#include <tests/support/allocations.hpp>
#include <tests/support/support.hpp>

#include <array>

using namespace std::chrono_literals;
using namespace support;
using gyre::Future;

TEST_CASE("once warm, the everyday operations allocate nothing on either loop") {
  using Body = std::array<char, 88>;
  const gyre::Address<Body, int> address{"address"};
  const gyre::Runtime runtime{{.loops = 2}};
  const gyre::Context home = runtime.get_or_create_context();
  const gyre::Context away = runtime.get_or_create_context();
  const gyre::Bus& bus = home.bus();
  away.bus().consumer(address, [](const gyre::Message<Body, int>& message) { message.reply(1); });

  gyre::Callback<void()> operation;
  SUBCASE("a request") {
    operation = [] {};
  }
  SUBCASE("a post to the same loop") {
    operation = [&] { home.run_on_context([] {}); };
  }
  SUBCASE("a post to another") {
    operation = [&] { away.run_on_context([] {}); };
  }
  SUBCASE("a timer that fires") {
    operation = [&] { home.set_timer(0s, [] {}); };
  }
  SUBCASE("a periodic timer") {
    operation = [&] { home.set_periodic(0s, 1h, [](const gyre::Timer& timer) { timer.cancel(); }); };
  }
  SUBCASE("a timer that is cancelled") {
    operation = [&] { home.set_timer(1h, [] {}).cancel(); };
  }
  SUBCASE("a post of a closure that is too large for the queue") {
    operation = [&] { away.run_on_context([large = std::array<char, 500>()] { static_cast<void>(large); }); };
  }
  SUBCASE("a coroutine that sleeps, with a timeout and a continuation") {
    operation = [&] { home.spawn([&]() -> Future<> { co_await home.sleep(0s).timeout(1h); }).then([] {}); };
  }
  SUBCASE("a promise") {
    operation = [&] { away.run_on_context([promise = gyre::Promise<int>(home)] { promise.complete(1); }); };
  }
  SUBCASE("a send") {
    operation = [&] { bus.send(address, {}); };
  }
  SUBCASE("a publish") {
    operation = [&] { bus.publish(address, {}); };
  }

  // The request keeps the two loops in step, so that no queue has to grow.
  const auto count_after_a_round = [&] {
    const long here = home.spawn([&]() -> Future<long> {
                            for (int i = 0; i < 3000; ++i) {
                              operation();
                              co_await bus.request(address, {});
                            }
                            co_return allocations;
                          })
                          .get();
    return here + away.spawn([] { return allocations; }).get();
  };
  // How many rounds it takes to warm up depends on how the threads interleave.
  long count = count_after_a_round();
  CHECK(count > 0);  // the counting works
  int rounds = 1;
  for (long before = 0; rounds < 10 && count != before; ++rounds)
    before = std::exchange(count, count_after_a_round());
  CHECK(rounds < 10);
}

TEST_CASE("once warm, a worker context's posts, timers, messages and jobs allocate nothing") {
  const gyre::Address<int, int> address{"address"};
  gyre::Runtime runtime{{.loops = 1, .workers = 1}};
  const gyre::Context worker = deploy_context(runtime, ContextKind::worker);
  worker.bus().consumer(address, [](const gyre::Message<int, int>& message) { message.reply(1); });
  const auto count_after_a_round = [&]() -> Future<long> {
    for (int n = 0; n < 500; ++n) {
      worker.run_on_context([] {});
      co_await worker.sleep(0s);
      co_await worker.bus().request(address, n);
      co_await worker.execute_blocking([] {});
    }
    co_return allocations;
  };
  runtime.warm_up().get();
  const long when_warm = worker.spawn(count_after_a_round).get();
  CHECK(worker.spawn(count_after_a_round).get() == when_warm);
}

TEST_CASE("a sender that keeps waiting for room allocates nothing") {
  const gyre::Address<int> address{"address"};
  const gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context = runtime.get_or_create_context();
  context.bus().consumer(address, [&](const gyre::Message<int>&) { return context.sleep(0s); }, {.mark = 4});
  const auto count_after_a_round = [&]() -> Future<long> {
    for (int n = 0; n < 2000; ++n) {
      co_await context.bus().send(address, n);
      co_await context.bus().publish(address, n);
    }
    co_return allocations;
  };
  context.spawn(count_after_a_round).get();
  const long when_warm = context.spawn(count_after_a_round).get();
  CHECK(context.spawn(count_after_a_round).get() == when_warm);
}

TEST_CASE("once warm, a plain thread's calls allocate nothing") {
  const gyre::Address<int, int> address{"address"};
  const gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context = runtime.get_or_create_context();
  context.bus().consumer(address, [](const gyre::Message<int, int>& message) { message.reply(1); });
  runtime.warm_up({.workers = 0}).get();
  const long before = allocations;
  for (int n = 0; n < 1000; ++n) {
    context.run_on_context([] {});
    context.set_timer(1h, [] {}).cancel();
    runtime.bus().send(address, n);
    runtime.bus().request(address, n).get();
  }
  CHECK(allocations == before);
}

TEST_CASE("a host's turns and a turn hook allocate nothing") {
  gyre::HostLoop loop;
  const gyre::Runtime runtime{{.loops = 1, .per_loop = {{.host = &loop}}}};
  const gyre::Context context = runtime.get_or_create_context();
  context.on_each_turn([] { return false; });
  loop.run_until(runtime.warm_up({.workers = 0}));
  const long before = allocations;
  for (int n = 0; n < 2000; ++n) {
    context.run_on_context([] {});
    context.set_timer(0s, [] {});
    loop.run_turn();
  }
  CHECK(allocations == before);
}
