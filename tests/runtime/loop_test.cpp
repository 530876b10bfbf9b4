#include <tests/support/support.hpp>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <numeric>

using namespace std::chrono_literals;
using namespace support;
using gyre::Future;

namespace {

gyre::Waiting each_way_of_waiting() {
  gyre::Waiting waiting = gyre::Waiting::adaptive;
  SUBCASE("adaptive") { waiting = gyre::Waiting::adaptive; }
  SUBCASE("block") { waiting = gyre::Waiting::block; }
  SUBCASE("spin") { waiting = gyre::Waiting::spin; }
  return waiting;
}

void repost_for_ever(const gyre::Context& context) {
  context.run_on_context([context] { repost_for_ever(context); });
}

/// Spins, so that the next post can land at any point of the loop's way to sleep.
bool reaches(const std::atomic<int>& counter, int value) {
  for (int look = 0; look < 20'000; ++look) {
    if (counter == value) return true;
  }
  return eventually([&] { return counter == value; });
}

}  // namespace

TEST_CASE("no wake-up is lost in a million posts that are each waited for") {
  // A loop that spins on a busy machine takes a whole time slice for each, so that case has fewer.
  const gyre::Waiting waiting = each_way_of_waiting();
  const int posts =
      std::array{support::fewer_if_sanitized(1'000'000), 50'000, 500}.at(static_cast<std::size_t>(waiting));
  std::atomic<int> done = 0;
  gyre::Runtime runtime{{.loops = 1, .waiting = waiting, .checker = {.enabled = false}}};
  const gyre::Context context = runtime.get_or_create_context();
  for (int post = 1; post <= posts; ++post) {
    context.run_on_context([&done] {
      ++done;
      done.notify_one();
    });
    done.wait(post - 1);
  }
  CHECK(done == posts);
}

TEST_CASE("a post that races with close either runs or is refused") {
  const ContextKind kind = each_context_kind();
  for (int round = 0; round < 100; ++round) {
    std::atomic<int> ran = 0;
    std::atomic<int> closures = 0;
    int accepted = 0;
    bool each_ran = true;
    gyre::Runtime runtime{{.loops = 1, .waiting = gyre::Waiting::block}};
    const gyre::Context context = deploy_context(runtime, kind);
    std::thread poster([&] {
      while (context.run_on_context([&ran, tracked = Tracked(closures)] { ++ran; })) {
        each_ran = reaches(ran, ++accepted) && each_ran;
      }
    });
    REQUIRE(eventually([&] { return ran >= round % 10; }));
    runtime.close().get();
    poster.join();
    REQUIRE(each_ran);
    REQUIRE(closures == 0);
  }
}

TEST_CASE("posting while the runtime is destroyed writes to no descriptor that was reused") {
  std::array<char, 32> path{"/tmp/gyre-test-XXXXXX"};
  ::close(::mkstemp(path.data()));
  std::atomic<bool> is_done = false;
  std::thread opener([&] {
    while (!is_done) ::close(::open(path.data(), O_WRONLY | O_APPEND));
  });
  std::atomic<int> closures = 0;
  for (int round = 0; round < 100; ++round) {
    auto runtime =
        std::make_unique<gyre::Runtime>(gyre::RuntimeOptions{.loops = 1, .waiting = gyre::Waiting::block});
    std::thread poster([&, context = runtime->get_or_create_context()] {
      while (context.run_on_context([tracked = Tracked(closures)] {})) std::this_thread::yield();
    });
    runtime.reset();
    poster.join();
  }
  is_done = true;
  opener.join();
  struct stat file{};
  ::stat(path.data(), &file);
  ::unlink(path.data());
  CHECK(file.st_size == 0);
  CHECK(closures == 0);
}

TEST_CASE("each sender's tasks keep their order, whatever their size") {
  constexpr int senders = 4;
  constexpr int tasks = 20'000;
  std::array<int, senders> next{};
  int out_of_order = 0;
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context = deploy_context(runtime, each_context_kind());

  const auto send_all = [&](std::size_t sender) {
    for (int number = 0; number < tasks; ++number) {
      const auto check = [&next, &out_of_order, sender, number] {
        out_of_order += next[sender]++ != number ? 1 : 0;
      };
      if (number % 7 == 0) {
        context.run_on_context([check, large = std::array<char, 500>{}] {
          check();
          static_cast<void>(large);
        });
      } else if (number % 3 == 0) {
        context.run_on_context([check, text = std::string("x")] { check(); });
      } else {
        context.run_on_context(check);
      }
    }
  };
  std::vector<std::thread> threads;
  for (std::size_t sender = 1; sender < senders; ++sender) threads.emplace_back(send_all, sender);
  context.spawn([&] { send_all(0); }).get();
  for (std::thread& thread : threads) thread.join();
  catch_up(context);
  catch_up(context);
  REQUIRE(eventually([&] {
    return context.spawn([&] { return std::reduce(next.begin(), next.end()); }).get() == senders * tasks;
  }));
  CHECK(out_of_order == 0);
}

TEST_CASE("a closure keeps its alignment") {
  struct alignas(128) Wide {
    int value = 7;
  };
  std::uintptr_t address = 1;
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context = runtime.get_or_create_context();
  context.run_on_context([&address, wide = Wide()] { address = reinterpret_cast<std::uintptr_t>(&wide); });
  catch_up(context);
  CHECK(address % alignof(Wide) == 0);
}

TEST_CASE("run_on_context never runs inline") {
  Journal journal;
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context = deploy_context(runtime, each_context_kind());
  context.run_on_context([&] {
    context.run_on_context([&] { journal.add("inner"); });
    journal.add("outer");
  });
  REQUIRE(journal.wait_for("inner"));
  CHECK(journal.lines() == Lines{"outer", "inner"});
}

TEST_CASE("endless work starves neither timers nor other threads' tasks, and does not hold up close") {
  std::atomic<int> ticks = 0;
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context = runtime.get_or_create_context();
  SUBCASE("a task that reposts itself") { repost_for_ever(context); }
  SUBCASE("a coroutine that awaits ready futures") {
    context.run_on_context([]() -> Future<> {
      while (true) co_await Future<>();
    });
  }
  SUBCASE("a chain of continuations") {
    static Future<> (*const step)() = [] { return Future<>().then([] { return step(); }); };
    context.run_on_context([] { return step(); });
  }
  SUBCASE("a timer that rearms itself with no delay") {
    static void (*const rearm)() = [] { gyre::Context::current()->set_timer(0s, rearm); };
    context.run_on_context(rearm);
  }
  context.set_periodic(1ms, [&] { ++ticks; });
  CHECK(eventually([&] { return ticks >= 5; }));
  CHECK(context.spawn([] { return 7; }).get() == 7);
  CHECK(runtime.close().result().get());
}

TEST_CASE("a flood from another thread starves neither timers nor the loop's own tasks") {
  std::atomic<bool> was_served = false;
  std::atomic<int> queued = 0;
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context = runtime.get_or_create_context();
  context.set_timer(5ms, [&] { context.run_on_context([&] { was_served = true; }); });
  while (!was_served) {
    if (queued > 10'000) continue;
    ++queued;
    context.run_on_context([&] {
      std::this_thread::yield();
      --queued;
    });
  }
  CHECK(was_served);
}

TEST_CASE("a coroutine yields after 128 ready awaits") {
  int awaits = 0;
  int awaits_at_other_task = -1;
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context = runtime.get_or_create_context();
  context
      .spawn([&]() -> Future<> {
        context.run_on_context([&] { awaits_at_other_task = awaits; });
        for (; awaits < 1000; ++awaits) co_await Future<>();
      })
      .get();
  CHECK(awaits_at_other_task == 128);
}

#ifdef RUSAGE_THREAD
TEST_CASE("an idle loop does not wake") {
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Context context = runtime.get_or_create_context();
  const auto sleeps_so_far = [] {
    rusage usage{};
    ::getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
  };
  const long sleeps = context
                          .spawn([&]() -> Future<long> {
                            context.set_timer(1h, [] {});
                            const long before = sleeps_so_far();
                            co_await context.sleep(200ms);
                            co_return sleeps_so_far() - before;
                          })
                          .get();
  CHECK(sleeps < 10);
}
#endif
