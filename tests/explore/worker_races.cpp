// Worker contexts, blocking jobs and their pool, through the public API.

#include <gyre/combinators.hpp>
#include <gyre/promise.hpp>
#include <runtime/worker/pool.hpp>
#include <tests/explore/races.hpp>

#include <thread>

namespace explore {
namespace {

using namespace std::chrono_literals;
using gyre::Context;

/// A worker context sleeps and wakes as a loop does, but may go on on another thread.
void a_post_wakes_a_worker_context() {
  const Context context = deploy_context(start_runtime(), {.worker = true});
  int runs = 0;
  const gyre::Promise<> done(context);
  gyre::Future<> all_run = done.future();
  const auto post = [&] {
    context.run_on_context([&] {
      if (++runs == 2) done.complete();
    });
  };
  race({post, [&] {
          std::this_thread::yield();
          post();
          all_run.get();
        }});
}

/// The pool's one thread is going back to sleep as each further job comes in.
void jobs_wake_a_worker() {
  gyre::Runtime& runtime = start_runtime();
  const Context context = runtime.get_or_create_context();
  const gyre::BlockingOptions options{.ordered = false, .pool = runtime.worker_pool("one", {.size = 1})};
  context.execute_blocking([] {}, options).get();
  int runs = 0;
  const auto offload = [&] {
    for (int job = 0; job < 3; ++job) {
      context.execute_blocking([&] { ++runs; }, options);
      if (job == 0) std::this_thread::yield();
    }
  };
  race({[&] { context.run_on_context(offload); }});
  catch_up_with(context);
  expect(runs == 3, "each job runs once");
}

/// Each thread has one job waiting at most, so a limit of two is never passed.
void a_pool_with_room_admits() {
  gyre::detail::Threads threads({}, {});
  const auto pool = std::make_shared<gyre::detail::Pool>(
      threads, gyre::detail::Pool::Settings{"small", {.size = 1}, 2, 0, {}});
  const auto pass_two_jobs = [&] {
    for (int job = 0; job < 2; ++job) {
      expect(static_cast<bool>(pool->admit_job()), "a job is admitted below the limit");
      pool->dismiss_job();
    }
  };
  pass_two_jobs();
  race({[&] { static_cast<void>(pool->admit_job()); }, pass_two_jobs});
}

/// The job returns once its loop has stopped, and so has to finish on its worker what the context began.
void an_abandoned_job_outlives_its_context() {
  gyre::Runtime& runtime = start_runtime();
  const Witness witness;
  auto job = [token = witness.token()] { std::this_thread::sleep_for(1500ms); };
  runtime.execute_blocking(std::move(job), {.ordered = false, .abandon = true});
  race({[&] { delete &runtime; }});
  expect(witness.is_alone(), "the job is destroyed");
}

gyre::Future<> run_bursts_then_a_pair(Context context) {
  for (int burst = 0; burst < 3; ++burst) {
    std::vector<gyre::Future<>> jobs(16);
    for (gyre::Future<>& job : jobs)
      job = context.execute_blocking([] { std::this_thread::yield(); }, {.ordered = false});
    co_await gyre::join(std::move(jobs));
  }
  const gyre::Promise<> second_has_run(context);
  gyre::Future<> first = context.execute_blocking([&] { second_has_run.future().get(); }, {.ordered = false});
  co_await context.execute_blocking([&] { second_has_run.complete(); }, {.ordered = false});
  co_await first;
}

/// After quick jobs, workers spin and are slow to call for help. Then a job waits for the one behind it.
void no_job_waits_while_a_worker_is_free() {
  const Context context = start_runtime(gyre::Waiting::adaptive).get_or_create_context();
  race({[&] { context.spawn([&] { return run_bursts_then_a_pair(context); }).get(); }});
}

}  // namespace

Scenarios worker_races() {
  using enum Mutation::Kind;
  return {
      {"close-job",
       an_abandoned_job_outlives_its_context,
       1,
       {{"TaskQueue::reserve_slowly", "load", relaxed}}},
      {"wake-worker",
       a_post_wakes_a_worker_context,
       1,
       {{"TaskQueue::begin_sleep", "compare_exchange", split},
        {"TaskQueue::begin_sleep", "compare_exchange", relaxed}}},
      {"pool",
       jobs_wake_a_worker,
       2,
       {{"Pool::push_job", "compare_exchange", split},
        {"Pool::push_job", "compare_exchange", not_seq_cst},
        {"Pool::push_job", "compare_exchange", relaxed}}},
      {"pool-limit", a_pool_with_room_admits, 3, {}},
      {"pool-spinning", no_job_waits_while_a_worker_is_free, 0, {}},
  };
}

}  // namespace explore
