#include <runtime/deploy/closer.hpp>

#include <gyre/combinators.hpp>
#include <runtime/deploy/deadline.hpp>
#include <runtime/deploy/wind_down.hpp>
#include <runtime/runtime_core.hpp>

namespace gyre::detail {
namespace {

/// On the lane's loop.
template <class F>
std::vector<Ref<ContextState>> contexts_of(Lane& lane, F is_wanted) {
  std::vector<Ref<ContextState>> contexts;
  lane.for_each_context([&](ContextState& context) {
    if (context.phase() == Phase::open && is_wanted(context)) contexts.emplace_back(&context);
  });
  return contexts;
}

}  // namespace

void Closer::begin() {
  const std::scoped_lock lock(mutex_);
  if (has_begun_.exchange(true)) return;
  began_ = real_now();
  runtime_.supervisor().run_on_context([this] { run(); });
}

void Closer::begin_unobserved() {
  if (!has_begun()) outcome_for(nullptr);  // a dropped future reports its failure
  begin();
}

// A plain thread's future has no context, since those of this runtime all end first.
Future<> Closer::outcome() { return outcome_for(current_context()); }

Future<> Closer::outcome_for(ContextCore* context) {
  const std::scoped_lock lock(mutex_);
  if (outcome_) return *outcome_;
  return waiting_.emplace_back(Access::make<Promise<>>(context, Callback<void()>())).future();
}

Future<> Closer::run() {
  {
    const Deadline deadline(runtime_, nullptr, steps_);
    steps_ = take_steps().on_complete([this](const Result<>& result) { result_ = result; });
    co_await steps_;
    steps_ = {};  // it holds the supervisor, which holds the runtime
    result_ = deadline.outcome(result_);
    if (deadline.has_passed()) announce(result_);
  }
  runtime_.stop_checker();
  co_await wait_for_threads();
  runtime_.stop_supervisor();
}

/// Cancelling it takes the remaining steps without waiting for any.
Future<> Closer::take_steps() {
  FirstFailure failure;
  failure.note(co_await within_grace(runtime_, drain_all_servers()).result());
  failure.note(co_await runtime_.deployer().undeploy_all().result());

  for (const auto& owned : runtime_.lanes()) {
    Lane& lane = *owned;
    lane.loop().post(nullptr, [&lane] {
      lane.stop_when_empty();
      for (const auto& context : contexts_of(lane, [](ContextState& each) { return !each.deployment(); })) {
        end_context(*context);
      }
    });
  }
  runtime_.pools().retire_all();
  co_await wait_for_threads().result();
  failure.result().value();
}

Future<> Closer::drain_all_servers() {
  std::vector<Future<>> lanes;
  for (const auto& owned : runtime_.lanes()) {
    Lane& lane = *owned;
    if (!lane.has_served()) continue;  // it may be blocked
    const Promise<std::vector<Ref<ContextState>>> found(runtime_.supervisor());
    lane.loop().post(nullptr, [&lane, found] {
      found.complete(contexts_of(lane, [](ContextState& each) { return each.has_served(); }));
    });
    lanes.push_back(found.future().then([](const std::vector<Ref<ContextState>>& contexts) {
      std::vector<Future<>> drains;
      drains.reserve(contexts.size());
      for (const auto& context : contexts) drains.push_back(drain_servers(*context));
      return join(std::move(drains));
    }));
  }
  return join(std::move(lanes));
}

Future<> Closer::wait_for_threads() {
  const Promise<> none_left(runtime_.supervisor());
  runtime_.threads().when_none_left([none_left] { none_left.complete(); });
  return none_left.future();
}

void Closer::announce(const Result<>& outcome) {
  std::unique_lock lock(mutex_);
  outcome_ = outcome;
  const std::vector<Promise<>> waiting = std::exchange(waiting_, {});
  lock.unlock();
  for (const Promise<>& promise : waiting) promise.complete(outcome);
}

void Closer::on_supervisor_done() {
  announce(result_);
  const std::scoped_lock lock(mutex_);
  is_supervisor_done_ = true;
  supervisor_done_.notify_all();
}

TimePoint Closer::end_of_patience() {
  // At the deadline, all that was waiting its turn is ended at once. This is the time that it gets.
  constexpr std::chrono::seconds last_chance(1);
  const std::scoped_lock lock(mutex_);
  return after(after(began_, runtime_.options().deadline), last_chance);
}

bool Closer::wait_for_supervisor() {
  const TimePoint limit = end_of_patience();
  std::unique_lock lock(mutex_);
  return supervisor_done_.wait_until(lock, limit, [this] { return is_supervisor_done_; });
}

}  // namespace gyre::detail
