#include <runtime/deploy/wind_down.hpp>

#include <gyre/promise.hpp>
#include <runtime/runtime_core.hpp>

namespace gyre::detail {
namespace {

using Kind = Resource::Kind;
using Step = Future<> (*)(ContextState&, Promise<>);

/// Runs `step` on the context. It completes the promise, whose future belongs to the supervisor.
Future<> visit(ContextState& context, Step step) {
  const auto running = std::make_shared<Future<>>();  // only the context touches it
  const Promise<> done(context.runtime().supervisor(),
                       [target = Ref(&context), running] { target->post([running] { running->cancel(); }); });
  Future<> future = done.future();
  // A worker context's own jobs may hold every thread that it could run on.
  Timer recall;
  if (context.is_worker()) {
    recall = context.runtime().supervisor().set_timer(context.runtime().options().grace,
                                                      [target = Ref(&context)] { ++target->job_recalls(); });
  }
  const bool is_accepted = context.submit([&context, step, running, done, recall] {
    recall.cancel();
    *running = step(context, done);
  });
  if (!is_accepted) done.complete();
  return future;
}

Future<> close_within_grace(ContextState& context, Kind kind) {
  return within_grace(context.runtime(), context.close_resources(kind));
}

Future<> drain_step(ContextState& context, Promise<> done) {
  done.complete(co_await close_within_grace(context, Kind::server).result());
}

Future<> end_step(ContextState& context, Promise<> done) {
  FirstFailure failure;
  context.set_awaited_step("its consumers");
  failure.note(co_await close_within_grace(context, Kind::consumer).result());
  context.set_awaited_step("its stop()");
  failure.note(co_await context.stop_verticle().result());

  context.set_awaited_step("its resources to close");
  context.refuse_resources();
  for (const Kind kind : {Kind::server, Kind::consumer, Kind::other}) {  // stop() may have made any of them
    failure.note(co_await close_within_grace(context, kind).result());
  }

  context.set_awaited_step("its coroutines and blocking jobs");
  context.end([done, result = failure.result()] { done.complete(result); });
}

}  // namespace

Future<> drain_servers(ContextState& context) {
  context.mark_leaving();
  return context.has_served() ? visit(context, drain_step) : Future<>();
}

Future<> end_context(ContextState& context) {
  context.mark_leaving();
  if (context.awaited_step() == nullptr) context.set_awaited_step("its thread");
  return visit(context, end_step);
}

Future<> within_grace(RuntimeCore& runtime, Future<> work) {
  if (work.is_ready()) return work;
  // The supervisor keeps the time, since the context's clock may be a manual one.
  ContextCore& supervisor = core_of(runtime.supervisor());
  Future<> limited = Futures::launch<Timeout<void>>(supervisor, std::move(work), runtime.options().grace);
  return chain(&supervisor, limited, [](Result<>& result, bool) -> Future<> {
    return !result && result.error().code() == Errc::timeout ? Result<>() : result;
  });
}

void FirstFailure::note(const Result<>& step) noexcept {
  if (step) return;
  if (result_) {
    result_ = step;
  } else {
    report(current_context(), step.error());
  }
}

}  // namespace gyre::detail
