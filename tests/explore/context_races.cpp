// Timers, promises and the end of a context, through the public API.

#include <gyre/promise.hpp>
#include <tests/explore/races.hpp>

#include <algorithm>
#include <array>
#include <thread>

namespace explore {
namespace {

using namespace std::chrono_literals;
using gyre::Context;

/// The cancellers wake at the instant at which the timer is due, and each drops its own handle.
void a_timer_fires_or_is_cancelled() {
  const Context context = start_runtime().get_or_create_context();
  const Witness witness;
  int fired = 0;
  const gyre::TimePoint due = context.now() + 1500ms;
  std::array<gyre::Timer, 2> handles;
  handles.fill(context.set_timer(1500ms, [&fired, token = witness.token()] { ++fired; }));
  std::array<bool, 2> has_won{};
  const auto cancel = [&](std::size_t index) {
    std::this_thread::sleep_until(due);
    has_won[index] = std::exchange(handles[index], {}).cancel();
  };
  race({[&] { cancel(0); }, [&] { cancel(1); }});
  catch_up_with(context);
  expect(fired + std::ranges::count(has_won, true) == 1, "it fires, or one cancel says that it will not");
  expect(witness.is_alone(), "its handler is destroyed");
}

void a_cancelled_periodic_timer_stops() {
  const Context context = start_runtime().get_or_create_context();
  const Witness witness;
  int ticks = 0;
  race({[&] {
    const gyre::Timer timer = context.set_periodic(0ms, 1ms, [&ticks, token = witness.token()] { ++ticks; });
    std::this_thread::yield();
    expect(timer.cancel(), "a periodic timer can be cancelled");
  }});
  catch_up_with(context);
  expect(ticks <= 1, "no later tick runs");
  expect(witness.is_alone(), "its handler is destroyed");
}

/// Two producers race each other, and a consumer that blocks.
void a_promise_has_one_outcome() {
  const Context context = start_runtime().get_or_create_context();
  std::array<std::optional<gyre::Promise<int>>, 2> promises;
  promises.fill(gyre::Promise<int>(context));
  gyre::Future<int> future = promises[0]->future();
  std::array<bool, 2> has_won{};
  const auto complete = [&](std::size_t index) {
    has_won[index] = promises[index]->complete(static_cast<int>(index));
    promises[index].reset();
  };
  int outcome = -1;
  race({[&] { complete(0); }, [&] { outcome = future.get(); }, [&] { complete(1); }});
  expect(has_won == std::array{outcome == 0, outcome == 1}, "the outcome is that of the one winner");
}

/// A producer races a continuation that is attached on the context, and a cancellation.
void a_promise_resumes_its_waiter_once() {
  const Context context = start_runtime().get_or_create_context();
  int cancellations = 0;
  std::optional<gyre::Promise<int>> promise(std::in_place, context, [&] { ++cancellations; });
  gyre::Future<int> future = promise->future();
  bool has_completed = false;
  std::vector<bool> successes;
  const auto consume = [&] {
    gyre::Future<> waiter = future.on_complete(
        [&](const gyre::Result<int>& result) { successes.push_back(result && result.value() == 7); });
    context.run_on_context([waiter = std::move(waiter)] { waiter.cancel(); });
  };
  race({[&] { context.run_on_context(consume); },
        [&] {
          std::this_thread::yield();
          has_completed = std::exchange(promise, std::nullopt)->complete(7);
        }});
  catch_up_with(context);
  expect(successes == std::vector{has_completed}, "the waiter runs once, with the winner's outcome");
  expect(cancellations == (has_completed ? 0 : 1), "the producer hears of a cancellation that won");
}

/// The outcome comes at the instant of the limit, so the context may find it before it is told of it.
void a_promise_beats_its_timeout_or_loses() {
  const Context context = start_runtime().get_or_create_context();
  const gyre::TimePoint limit = context.now() + 1500ms;
  const gyre::Promise<int> promise(context);
  gyre::Future<int> limited = promise.future().timeout(1500ms);
  race({[&] {
    std::this_thread::sleep_until(limit);
    const bool has_won = promise.complete(7);
    const gyre::Result<int> outcome = limited.result().get();
    expect(has_won ? outcome && outcome.value() == 7 : !outcome, "a value that was taken is delivered");
  }});
}

/// Posts at each turn that it gets, and so at each stage of what the other threads do.
class Poster {
 public:
  explicit Poster(Context context) : context_(std::move(context)) {}

  void post_until_refused() {
    const auto task = [this, token = witness_.token()] {
      expect(gyre::detail::core_of(context_).phase() != gyre::detail::Phase::ended,
             "no task runs after its context has ended");
      ++runs_;
    };
    for (; accepted_ < 12 && context_.run_on_context(task); ++accepted_) std::this_thread::yield();
  }

  void check() const {
    expect(runs_ == accepted_, "a task runs if and only if it was accepted");
    expect(witness_.is_alone(), "every task is destroyed");
  }

 private:
  Context context_;
  Witness witness_;
  int accepted_ = 0;
  int runs_ = 0;
};

void a_closing_runtime_runs_what_it_accepts() {
  gyre::Runtime& runtime = start_runtime();
  Poster poster(runtime.get_or_create_context());
  race({[&] { delete &runtime; }, [&] { poster.post_until_refused(); }});
  poster.check();
}

template <bool IsWorker>
void an_undeployed_context_runs_what_it_accepts() {
  gyre::Runtime& runtime = start_runtime();
  const Context context = deploy_context(runtime, {.worker = IsWorker});
  Poster poster(context);
  race({[&] { runtime.undeploy(context.deployment_id()).get(); }, [&] { poster.post_until_refused(); }});
  poster.check();
}

/// A context with no verticle ends when nothing holds it, but not before the tasks that hold it anew.
void the_last_handle_ends_a_context() {
  std::array<std::optional<Context>, 2> handles;
  handles.fill(start_runtime().get_or_create_context());
  struct Farewell {
    ~Farewell() { expect(*runs == 2, "the context outlasts its tasks and timers"); }
    const int* runs;
  };
  int runs = 0;
  const Witness witness;
  handles[0]->put("farewell", std::pair(std::make_shared<Farewell>(&runs), witness.token()));
  const auto revive = [&] { Context::current()->set_timer(1ms, [&] { ++runs; }); };
  race({[&] { std::exchange(handles[0], std::nullopt)->run_on_context(revive); },
        [&] { std::exchange(handles[1], std::nullopt)->run_on_context([&] { ++runs; }); }});
  expect(witness.is_alone(), "the context ends");
}

}  // namespace

Scenarios context_races() {
  using enum Mutation::Kind;
  return {
      {"timer",
       a_timer_fires_or_is_cancelled,
       2,
       {{"TimerState::take_pending", "compare_exchange", split},
        {"TimerState::release", "fetch_sub", relaxed},
        {"TimerState::release", "load", relaxed}}},
      {"timer-periodic", a_cancelled_periodic_timer_stops, 2, {}},
      {"promise",
       a_promise_has_one_outcome,
       2,
       {{"::settle", "exchange", split},
        {"Operation::publish", "compare_exchange", split},
        {"Operation::hand_over", "compare_exchange", split},
        {"Operation::publish", "compare_exchange", relaxed},
        {"Operation::publish", "load", relaxed},
        {"Operation::hand_over", "compare_exchange", relaxed},
        {"Operation::sight", "load", relaxed},
        {"OwnerCount::drop", "fetch_sub", relaxed},
        {"OwnerCount::is_sole", "load", relaxed}}},
      {"promise-cancel", a_promise_resumes_its_waiter_once, 2, {{"::settle", "exchange", split}}},
      {"promise-timeout", a_promise_beats_its_timeout_or_loses, 2, {{"::settle", "exchange", split}}},
      {"close", a_closing_runtime_runs_what_it_accepts, 1, {{"ContextCore::set_phase", "store", dropped}}},
      {"undeploy",
       an_undeployed_context_runs_what_it_accepts<false>,
       1,
       {{"TaskQueue::reserve", "any step", relaxed}}},
      {"undeploy-worker", an_undeployed_context_runs_what_it_accepts<true>, 1, {}},
      {"last-handle",
       the_last_handle_ends_a_context,
       2,
       {{"ContextCore::release", "compare_exchange", split},
        {"ContextCore::release", "compare_exchange", relaxed}}},
  };
}

}  // namespace explore
