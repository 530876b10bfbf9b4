// The queue of tasks, and a loop's sleep and end, with no runtime around them.

#include <runtime/loop/loop.hpp>
#include <tests/explore/races.hpp>

#include <algorithm>
#include <array>
#include <thread>

namespace explore {
namespace {

using gyre::detail::Loop;

/// Its segments hold two tasks each and it keeps one spare, so a few posts go through linking and reuse.
class TinyQueue final : public gyre::detail::Executor {
 public:
  TinyQueue() : Executor(64, 1) {}
  using Executor::remote;

 private:
  void schedule(gyre::detail::Alarm& /*alarm*/) override {}
  void schedule_undated(gyre::detail::Alarm& /*alarm*/) override {}
  void unschedule(gyre::detail::Alarm& /*alarm*/) noexcept override {}
  void wake() noexcept override {}
};

void tasks_run_once_and_in_order() {
  constexpr int each = 4;
  struct Letter {
    int number;
    int* last_read;
  };
  TinyQueue queue;
  std::array<int, 2> last_read{};
  const auto produce = [&](int& last) {
    for (int number = 1; number <= each; ++number) {
      queue.post(nullptr, [letter = std::make_unique<Letter>(number, &last)] {
        expect(letter->number == ++*letter->last_read, "a producer's tasks run in order");
      });
      std::this_thread::yield();
    }
  };
  const auto consume = [&] {
    while (last_read != std::array{each, each}) {
      if (!queue.remote().run_one()) std::this_thread::yield();
    }
  };
  race({[&] { produce(last_read[0]); }, [&] { produce(last_read[1]); }, consume});
  expect(!queue.remote().has_task(), "no task is left");
  expect(queue.remote().places_taken() == 2 * each, "every task is counted");
}

/// Nothing else wakes the loop, so a lost wake-up leaves it asleep for ever.
void post_to_loop_until_it_stops(Loop& loop, const std::function<void()>& run) {
  int tasks_left = 3;
  const auto post = [&] {
    loop.post(nullptr, [&] {
      if (--tasks_left == 0) loop.stop();
    });
  };
  const auto post_twice = [&] {
    post();
    std::this_thread::yield();
    post();
  };
  race({run, post_twice, post});
}

void a_post_wakes_the_loop() {
  Loop loop({});
  post_to_loop_until_it_stops(loop, [&] { loop.run(); });
}

void a_post_reaches_a_spinning_loop() {
  Loop loop({.waiting = gyre::Waiting::adaptive, .spinnable_cores = 2});
  post_to_loop_until_it_stops(loop, [&] { loop.run(); });
}

void a_post_wakes_the_host() {
  const auto poller = std::make_shared<gyre::detail::Poller>();
  Loop loop({.poller = poller});
  post_to_loop_until_it_stops(loop, [&] {
    std::vector<gyre::detail::Event> events;
    while (loop.run_for_host(gyre::TimePoint::min())) {
      std::this_thread::yield();
      poller->wait(events, gyre::TimePoint::max());
    }
  });
}

void a_stopping_loop_runs_what_it_accepts() {
  Loop loop({});
  int runs = 0;
  std::array<bool, 2> accepted{};
  // It stops the loop at the instant of the posts, and needs no wake-up from them.
  struct Stopper final : gyre::detail::Feed {
    explicit Stopper(Loop& loop) : Feed(std::chrono::milliseconds(1)), loop(loop) {}
    bool on_turn() noexcept override {
      gyre::detail::enter(nullptr);
      if (++turns == 2) loop.stop();
      return false;
    }
    Loop& loop;
    int turns = 0;
  } stopper(loop);
  loop.add_feed(stopper);
  const auto post_later = [&](bool& is_accepted) {
    std::this_thread::sleep_for(stopper.longest_sleep());
    is_accepted = loop.post(nullptr, [&] { ++runs; });
  };
  race({[&] { post_later(accepted[0]); }, [&] { post_later(accepted[1]); }, [&] { loop.run(); }});
  expect(runs == std::ranges::count(accepted, true), "a task runs if and only if it was accepted");
}

}  // namespace

Scenarios queue_races() {
  using enum Mutation::Kind;
  return {
      {"queue",
       tasks_run_once_and_in_order,
       2,
       {{"TaskQueue::reserve(", "compare_exchange", split},
        {"TaskQueue::take_spare", "compare_exchange", split},
        {"TaskQueue::reserve(", "compare_exchange", relaxed},
        {"TaskQueue::reserve_slowly", "compare_exchange", relaxed},
        {"TaskQueue::reserve_slowly", "store", relaxed},
        {"Executor::post_remote", "store", relaxed},
        {"TaskQueue::run_one", "load", relaxed},
        {"TaskQueue::recycle", "store", relaxed},
        {"TaskQueue::take_spare", "load", relaxed}}},
      {"wake",
       a_post_wakes_the_loop,
       2,
       {{"TaskQueue::begin_sleep", "compare_exchange", split}, {"TaskQueue::end_sleep", "fetch_and", split}}},
      {"wake-adaptive", a_post_reaches_a_spinning_loop, 2, {}},
      {"wake-host", a_post_wakes_the_host, 2, {{"TaskQueue::begin_sleep", "compare_exchange", split}}},
      {"loop-stop",
       a_stopping_loop_runs_what_it_accepts,
       2,
       {{"TaskQueue::close_and_drain", "fetch_or", split},
        {"Loop::wake", "fetch_add", relaxed},
        {"Loop::finish", "load", relaxed}}},
  };
}

}  // namespace explore
