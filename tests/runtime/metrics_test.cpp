#include <tests/support/support.hpp>

using namespace std::chrono_literals;
using namespace support;
using gyre::Future;

namespace {

/// Holds a context in a handler for as long as it lives.
class Hold {
 public:
  explicit Hold(const gyre::Context& context)
      : done_(context.spawn([this] {
          entered_.set();
          released_.wait();
        })) {
    entered_.wait();
  }
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold() {
    released_.set();
    static_cast<void>(done_.result().get());
  }

 private:
  Signal entered_;
  Signal released_;
  Future<> done_;
};

}  // namespace

TEST_CASE("tasks are counted exactly, in the queues and once they have run") {
  gyre::HostLoop host;
  const gyre::Runtime runtime{{.loops = 2, .per_loop = {{.host = &host}}}};
  const gyre::Context context = runtime.get_or_create_context();
  const auto loop = [&] { return runtime.metrics().loops.at(0); };
  REQUIRE(runtime.metrics().loops.size() == 2);
  const std::uint64_t posts = 5000;  // enough to cross segments

  std::vector<std::thread> senders(3);
  for (std::thread& sender : senders) {
    sender = std::thread([&] {
      for (std::uint64_t n = 0; n < posts; ++n) context.run_on_context([] {});
    });
  }
  for (std::thread& sender : senders) sender.join();
  CHECK(loop().queued_tasks == 3 * posts);
  CHECK(loop().tasks == 0);

  context.run_on_context([&] {
    for (std::uint64_t n = 0; n < posts; ++n) context.run_on_context([] {});
    CHECK(loop().queued_tasks == posts);
  });
  while (host.next_deadline()) host.run_turn();
  CHECK(loop().queued_tasks == 0);
  CHECK(loop().tasks == 4 * posts + 1);
  CHECK(runtime.metrics().loops.at(1).tasks == 0);
}

TEST_CASE("lag and busy time grow while a loop is blocked, and an idle one has neither") {
  const gyre::Runtime runtime{{.loops = 2}};
  const gyre::Context context = runtime.get_or_create_context();
  const auto loop = [&] { return runtime.metrics().loops.at(0); };
  {
    const Hold hold(context);
    CHECK(eventually([&] { return loop().lag > 20ms && loop().busy_time > 20ms; }));
  }
  catch_up(context);
  CHECK(loop().lag > 20ms);
  CHECK(loop().busy_time > 20ms);
  CHECK(runtime.metrics().loops.at(1).lag == 0ms);
  CHECK(runtime.metrics().loops.at(1).busy_time == 0ms);
}

TEST_CASE("a timer that a host gets round to late is lag, but no busy time") {
  gyre::HostLoop host;
  const gyre::Runtime runtime{{.loops = 1, .per_loop = {{.host = &host}}}};
  Future<> slept = runtime.get_or_create_context().sleep(1ms);
  std::this_thread::sleep_for(21ms);  // the host is elsewhere
  CHECK(runtime.metrics().loops.at(0).busy_time == 0ms);
  host.run_until(std::move(slept));
  CHECK(runtime.metrics().loops.at(0).lag >= 20ms);
}

TEST_CASE("timers count until they fire or are cancelled") {
  const gyre::ManualClock clock;
  gyre::Runtime runtime{{.loops = 1, .clock = clock}};
  const gyre::Context context = deploy_context(runtime, each_context_kind());
  const auto timers_after = [&](gyre::Duration time) {
    clock.advance(time);
    return runtime.metrics().loops.at(0).timers;
  };
  context.set_timer(1s, [] {});
  context.set_periodic(2s, [] {});
  const gyre::Timer timer = context.set_timer(1h, [] {});
  CHECK(timers_after(0s) == 3);
  CHECK(timers_after(5s) == 2);
  timer.cancel();
  CHECK(timers_after(0s) == 1);
  runtime.undeploy(context.deployment_id()).get();
  CHECK(timers_after(0s) == 0);
}

TEST_CASE("a pool shows its threads and what waits for them") {
  gyre::Runtime runtime{{.loops = 1, .workers = 3}};
  const gyre::WorkerPool database = runtime.worker_pool("database", {.size = 1});
  const gyre::Context first = deploy_context(runtime, ContextKind::worker, {.pool = database});
  const gyre::Context second = deploy_context(runtime, ContextKind::worker, {.pool = database});
  const gyre::Context context = runtime.get_or_create_context();
  const auto shows = [&](std::string_view expected) {
    return eventually([&] {
      std::string text;
      for (const gyre::PoolMetrics& pool : runtime.metrics().pools) {
        text += fmt::format("[{} {}/{}/{} jobs {} contexts {}]", pool.name, pool.busy_threads, pool.threads,
                            pool.size, pool.queued_jobs, pool.queued_contexts);
      }
      return text == expected;
    });
  };
  {
    const Hold hold(first);
    second.run_on_context([] {});
    for (const bool ordered : {true, true, false})
      context.execute_blocking([] {}, {.ordered = ordered, .pool = database});
    CHECK(shows("[gyre-worker 0/0/3 jobs 0 contexts 0][database 1/1/1 jobs 3 contexts 1]"));
  }
  CHECK(shows("[gyre-worker 0/0/3 jobs 0 contexts 0][database 0/1/1 jobs 0 contexts 0]"));

  // Either would make a page that Prometheus refuses.
  CHECK_THROWS_AS(static_cast<void>(runtime.worker_pool("gyre-worker")), gyre::Error);
  CHECK_THROWS_AS(static_cast<void>(runtime.worker_pool("caf\xe9")), gyre::Error);
}

TEST_CASE("the bus counts what became of each message, even after the close") {
  const CapturedLog tells_of_the_gap;
  const gyre::Address<int> address{"address"};
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context = runtime.get_or_create_context();
  const gyre::Bus& bus = runtime.bus();
  CHECK(failure_of(bus.send(address, 0)).code() == gyre::Errc::no_handlers);
  context.bus().consumer(address, [](const gyre::Message<int>&) {}, {.mark = 3, .limit = 3});
  {
    const Hold hold(context);
    for (int n = 0; n < 3; ++n) bus.send(address, n);
    CHECK(failure_of(bus.publish(address, 3)).code() == gyre::Errc::overloaded);
    CHECK(runtime.metrics().bus.waiting >= 3);
    CHECK(runtime.metrics().bus.consumers == 1);
  }
  runtime.close().get();
  const gyre::BusMetrics counts = runtime.metrics().bus;
  CHECK(std::array{counts.consumers, counts.waiting, counts.delivered, counts.no_handlers,
                   counts.overloaded} == std::array<std::uint64_t, 5>{0, 0, 3, 1, 1});
}

TEST_CASE("no total falls while the loops work") {
  const gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context = runtime.get_or_create_context();
  gyre::LoopMetrics before;
  for (int round = 0; round < 5000; ++round) {
    for (int n = 0; n < 10; ++n) context.run_on_context([] {});
    const gyre::LoopMetrics now = runtime.metrics().loops.at(0);
    REQUIRE((now.tasks >= before.tasks && now.busy_time >= before.busy_time));
    before = now;
  }
}
