#include <runtime/deploy/deployer.hpp>

#include <gyre/combinators.hpp>
#include <runtime/deploy/deadline.hpp>
#include <runtime/deploy/wind_down.hpp>
#include <runtime/runtime_core.hpp>
#include <runtime/text.hpp>

#include <fmt/format.h>

#include <charconv>

namespace gyre::detail {
namespace {

Error invalid(std::string_view cause) { return {Errc::invalid_argument, fmt::format("deploy: {}", cause)}; }

Error unknown_id(std::string_view id) {
  return {Errc::not_found, fmt::format("undeploy: there is no deployment \"{}\"", id)};
}

Error runtime_closed() { return {Errc::closed, "deploy: the runtime is closed"}; }

void report_failure(const Result<>& result) {
  if (!result) report(current_context(), result.error());
}

}  // namespace

/// What the deploying thread hands to the supervisor.
struct Deployer::Order {
  std::shared_ptr<const DeploymentRecord> record;
  std::vector<std::unique_ptr<Verticle>> verticles;
  std::vector<Lane*> lanes;
  WorkerPool pool;
};

struct Deployer::Deployment {
  std::shared_ptr<const DeploymentRecord> record;
  Deployments* siblings = nullptr;
  Deployments children;
  std::shared_ptr<Deployment> parent;
  std::vector<Context> contexts;

  Future<> starting;
  std::optional<Promise<std::string>> reply;  ///< For as long as it is starting.
  bool is_cancelled = false;
  std::optional<Promise<>> starts_settled;

  Future<> ending;
  bool is_ending = false;
  std::vector<Callback<void(const Result<>&)>> on_ended;

  /// Takes a step on every instance at once.
  Future<> on_each(Future<> (*step)(ContextState&)) const {
    if (contexts.size() == 1) return step(ContextState::of(contexts.front()));
    std::vector<Future<>> steps;
    steps.reserve(contexts.size());
    for (const Context& context : contexts) steps.push_back(step(ContextState::of(context)));
    return join(std::move(steps));
  }
};

Future<std::string> Deployer::deploy(std::string_view name, const VerticleFactory& factory,
                                     DeployOptions options) {
  if (runtime_.is_closing()) return runtime_closed();
  Order order;
  try {
    order = prepare(name, factory, std::move(options));
  } catch (...) {
    return runtime_.failed_for_caller<std::string>(Error::from_exception());
  }

  // A deploy that is cancelled is ready only once it has been rolled back.
  const auto reply = runtime_.promise_for_caller<std::string>(
      [this, supervisor = runtime_.supervisor(), number = order.record->number] {
        supervisor.run_on_context([this, number] { cancel_start(number); });
      });
  Future<std::string> future = reply.future();
  const bool is_accepted =
      runtime_.supervisor().run_on_context([this, order = std::move(order), reply]() mutable {
        const auto installed = install(order);
        if (!installed) return static_cast<void>(reply.fail(installed.error()));
        installed.value()->starting = start(installed.value(), reply);
      });
  if (!is_accepted) reply.fail(runtime_closed());
  return future;
}

Deployer::Order Deployer::prepare(std::string_view name, const VerticleFactory& factory,
                                  DeployOptions options) {
  if (!factory) throw invalid("the factory is empty");
  if (options.instances < 1)
    throw invalid(fmt::format("instances must be at least 1, not {}", options.instances));
  if (options.loop && (*options.loop < 0 || *options.loop >= runtime_.loop_count())) {
    throw invalid(
        fmt::format("there is no loop {}; the runtime has {}", *options.loop, runtime_.loop_count()));
  }
  runtime_.pools().check(options.pool).value();
  if (options.worker) runtime_.pools().resolve(options.pool)->ensure_thread().value();

  Order order{.record = nullptr, .verticles = {}, .lanes = {}, .pool = std::move(options.pool)};
  for (int i = 0; i < options.instances; ++i) {
    order.verticles.push_back(factory());
    if (!order.verticles.back()) throw invalid("there is no verticle, only a null pointer");
  }
  for (int i = 0; i < options.instances; ++i) {
    order.lanes.push_back(options.loop ? &runtime_.lane(*options.loop) : &runtime_.next_lane());
  }

  const ContextState* caller = calling_context(runtime_);
  const Verticle& first = *order.verticles.front();
  const std::uint64_t number = ++last_number_;
  order.record = std::make_shared<const DeploymentRecord>(
      DeploymentRecord{.number = number,
                       .id = std::to_string(number),
                       .name = name.empty() ? demangle(typeid(first).name()) : std::string(name),
                       .parent = caller != nullptr ? caller->deployment() : nullptr,
                       .config = std::move(options.config),
                       .instances = options.instances,
                       .is_worker = options.worker});
  return order;
}

Result<std::shared_ptr<Deployer::Deployment>> Deployer::install(Order& order) {
  if (runtime_.is_closing()) return runtime_closed();
  auto deployment = std::make_shared<Deployment>();
  deployment->record = order.record;
  deployment->siblings = &top_level_;
  if (const auto& parent = order.record->parent) {
    const auto found = all_.find(parent->number);
    if (found == all_.end() || found->second->is_ending) {
      return Error(Errc::closed,
                   fmt::format("deploy: the parent {} is being undeployed", parent->describe()));
    }
    deployment->parent = found->second;
    deployment->siblings = &found->second->children;
  }
  all_.emplace(order.record->number, deployment);
  deployment->siblings->emplace(order.record->number, deployment);
  for (std::size_t i = 0; i < order.verticles.size(); ++i) {
    deployment->contexts.push_back(ContextState::make(
        runtime_, *order.lanes[i],
        {.deployment = order.record, .verticle = std::move(order.verticles[i]), .pool = order.pool}));
  }
  return deployment;
}

void Deployer::cancel_start(std::uint64_t number) {
  const auto found = all_.find(number);
  if (found == all_.end() || !found->second->reply) return;
  found->second->is_cancelled = true;
  end(found->second, report_failure);
}

Future<> Deployer::start(std::shared_ptr<Deployment> deployment, Promise<std::string> reply) {
  deployment->reply = reply;
  std::vector<Future<>> starts;
  for (const Context& context : deployment->contexts) {
    ContextState& state = ContextState::of(context);
    state.set_awaited_step("its start()");
    starts.push_back(context.spawn([&state] { return state.start_verticle(); }));
  }
  // Instances tend to fail alike, as on a taken port, so one cause stands for all.
  auto cause = std::make_shared<std::optional<Error>>();
  for (Future<>& started : starts) {
    started = started.on_complete([cause](const Result<>& result) {
      if (!result && !*cause) *cause = result.error();
    });
  }
  co_await join(std::move(starts)).result();

  deployment->reply.reset();
  if (deployment->starts_settled) deployment->starts_settled->complete();
  if (deployment->is_cancelled) {
    *cause = cancelled_error();
  } else if (!*cause) {
    // It may be ending already, as when its start has closed the runtime.
    if (!deployment->is_ending) set_listed(*deployment, true);
    if (reply.complete(deployment->record->id)) co_return;
  } else if (deployment->is_ending && (*cause)->code() == Errc::cancelled) {
    *cause = Error(Errc::closed,
                   fmt::format("deploy: {} was ended while it started", deployment->record->describe()));
  }
  end(deployment, [reply, cause](const Result<>& rollback) {
    report_failure(rollback);
    if (*cause) reply.fail(**cause);
  });
}

Future<> Deployer::undeploy(std::string_view id) {
  std::uint64_t number = 0;
  std::from_chars(id.data(), id.data() + id.size(), number);
  if (std::to_string(number) != id) return runtime_.failed_for_caller<void>(unknown_id(id));

  const ContextState* caller = calling_context(runtime_);
  const bool is_own = caller != nullptr && caller->deployment() && caller->deployment()->is_within(number);
  // Nobody waits for one's own undeploy, so that promise is the supervisor's, and reports a failure there.
  const Promise<> reply = is_own ? Promise<>(runtime_.supervisor()) : runtime_.promise_for_caller<void>();
  const auto ask = [this, number, reply, asker = caller != nullptr ? caller->deployment() : nullptr] {
    end(number, asker.get(), reply);
  };
  if (!runtime_.supervisor().run_on_context(ask)) reply.fail(closed_error());
  if (is_own) return Error(Errc::cancelled, "a verticle cannot wait for its own undeploy");
  return reply.future();
}

void Deployer::end(std::uint64_t number, const DeploymentRecord* asker, const Promise<>& reply) {
  const auto found = all_.find(number);
  if (found == all_.end()) {
    // Children go before their parent's timers and its stop(), which cannot know that.
    const auto parent = asker != nullptr ? all_.find(asker->number) : all_.end();
    const bool may_have_been_a_child =
        parent != all_.end() && parent->second->is_ending && number > asker->number && number <= last_number_;
    reply.complete(may_have_been_a_child ? Result<>() : unknown_id(std::to_string(number)));
    return;
  }
  end(found->second, [reply](const Result<>& result) {
    if (!reply.complete(result)) report_failure(result);
  });
}

void Deployer::end(std::shared_ptr<Deployment> deployment, Callback<void(const Result<>&)> on_ended) {
  if (deployment->siblings == nullptr) return on_ended({});  // given up at its deadline
  deployment->on_ended.push_back(std::move(on_ended));
  if (!std::exchange(deployment->is_ending, true)) deployment->ending = tear_down(deployment);
}

Future<> Deployer::undeploy_all() { return end_newest_first(top_level_); }

Future<> Deployer::end_newest_first(const Deployments& deployments) {
  FirstFailure failure;
  for (auto next = deployments.end(); next != deployments.begin();) {
    const std::shared_ptr<Deployment> deployment = std::prev(next)->second;
    const Promise<> ended(runtime_.supervisor(), [deployment] { deployment->ending.cancel(); });
    end(deployment, [ended](const Result<>& result) { ended.complete(result); });
    failure.note(co_await ended.future().result());
    next = deployments.lower_bound(deployment->record->number);
  }
  failure.result().value();
}

/// Cancelling it takes the remaining steps without waiting for any.
Future<> Deployer::tear_down(std::shared_ptr<Deployment> deployment) {
  const DeploymentRecord& record = *deployment->record;
  const Deadline deadline(runtime_, &record, deployment->ending);
  if (deployment->reply) {
    deployment->starting.cancel();
    co_await deployment->starts_settled.emplace(runtime_.supervisor()).future().result();
  }

  FirstFailure failure;
  failure.note(co_await deployment->on_each(drain_servers).result());
  failure.note(co_await end_newest_first(deployment->children).result());
  failure.note(co_await deployment->on_each(end_context).result());

  set_listed(*deployment, false);
  all_.erase(record.number);
  std::exchange(deployment->siblings, nullptr)->erase(record.number);
  deployment->contexts.clear();
  const Result<> outcome = deadline.outcome(failure.result());
  if (deployment->reply)
    deployment->reply->fail(
        Error(Errc::closed, fmt::format("deploy: {} is stuck in its start", record.describe())));
  for (const auto& on_ended : std::exchange(deployment->on_ended, {})) on_ended(outcome);
}

void Deployer::set_listed(const Deployment& deployment, bool is_listed) {
  const std::scoped_lock lock(listed_mutex_);
  if (is_listed) {
    listed_.emplace(deployment.record->number, deployment.record);
  } else {
    listed_.erase(deployment.record->number);
  }
}

std::vector<DeploymentInfo> Deployer::list() {
  const std::scoped_lock lock(listed_mutex_);
  std::vector<DeploymentInfo> infos;
  infos.reserve(listed_.size());
  for (const auto& [number, record] : listed_) {
    infos.push_back({.id = record->id,
                     .name = record->name,
                     .parent_id = record->parent ? record->parent->id : std::string(),
                     .instances = record->instances,
                     .worker = record->is_worker});
  }
  return infos;
}

}  // namespace gyre::detail
