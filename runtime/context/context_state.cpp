#include <runtime/context/context_state.hpp>

#include <gyre/combinators.hpp>
#include <runtime/host/host_thread.hpp>
#include <runtime/host/hosted_loop.hpp>
#include <runtime/runtime_core.hpp>
#include <runtime/worker/strand.hpp>

namespace gyre::detail {

Context ContextState::make(RuntimeCore& runtime, Lane& lane, Tenant tenant) {
  std::shared_ptr<Pool> pool = runtime.pools().resolve(tenant.pool);
  std::unique_ptr<Strand> strand;
  if (tenant.deployment && tenant.deployment->is_worker) {
    strand = std::make_unique<Strand>(lane.loop(), *pool, runtime.manual_time());
  }
  auto* state = new ContextState(runtime, lane, std::move(tenant), std::move(pool), std::move(strand));
  auto context = Access::make<Context>(Ref<ContextCore>::adopt(state));
  if (state->tenant_.verticle) Access::state(*state->tenant_.verticle) = context;
  if (state->strand_) state->strand_->serve(*state);
  if (!lane.admit(*state)) {
    state->data_.close();
    state->mark_ended();
  }
  return context;
}

ContextState::ContextState(RuntimeCore& runtime, Lane& lane, Tenant tenant, std::shared_ptr<Pool> pool,
                           std::unique_ptr<Strand> strand)
    : ContextCore(strand ? static_cast<Executor&>(*strand) : lane.loop()),
      runtime_(runtime.shared_from_this()),
      lane_(lane),
      loop_(lane.loop()),
      pool_(std::move(pool)),
      strand_(std::move(strand)),
      stand_in_(strand_ ? &core_of(runtime.ambient()) : nullptr),
      tenant_(std::move(tenant)),
      bus_(Access::make<Bus>(Access::make<Context>(Ref<ContextCore>::adopt(this)))) {}

ContextState::~ContextState() {
  if (is_current()) enter(nullptr);
}

TimePoint ContextCore::now() const noexcept { return static_cast<const ContextState*>(this)->loop().now(); }

ContextCore& ContextState::home_outside_handlers() noexcept {
  if (!is_worker() && !is_ambient()) return *this;
  if (const HostedLoop* hosted = loop_driven_here(*runtime_)) return hosted->ambient();
  return is_worker() ? *stand_in_ : *this;
}

ContextState* calling_context(const RuntimeCore& runtime) noexcept {
  ContextCore* core = current_context();
  if (core == nullptr) core = this_thread.job_context.load(std::memory_order_relaxed);
  if (core == nullptr) return nullptr;
  ContextState& context = ContextState::of(*core);
  return &context.runtime() == &runtime && !context.is_supervisor() ? &context : nullptr;
}

Future<> ContextState::start_verticle() {
  auto note = [this](Result<> result) {
    set_awaited_step(nullptr);
    has_started_ = static_cast<bool>(result);
    return result;
  };
  // A start that has succeeded is owed its stop, so no cancellation may come between.
  Future<> started = tenant_.verticle->start();
  return started.is_ready() ? note(Futures::take(started)) : started.on_complete(note);
}

Future<> ContextState::stop_verticle() {
  auto stop = [this] { return has_started_ ? tenant_.verticle->stop() : Future<>(); };
  return call_for_future<void>(stop);
}

bool Resource::join(ContextCore& context, Kind kind) noexcept {
  return ContextState::of(context).adopt(*this, kind);
}

bool ContextState::adopt(Resource& resource, Resource::Kind kind) noexcept {
  if (phase() != Phase::open && kind != Resource::Kind::lock) return false;
  if (kind == Resource::Kind::server) {
    has_served_.store(true, std::memory_order_relaxed);
    lane_.mark_served();
  }
  resources_[static_cast<std::size_t>(kind)].push_back(resource);
  return true;
}

Future<> ContextState::close_resources(Resource::Kind kind) {
  List<Resource>& owned = resources_[static_cast<std::size_t>(kind)];
  List<Resource> left;  // closing one resource may unlist any other
  left.splice(owned);
  std::vector<Future<>> closing;
  while (Resource* resource = left.pop_back()) {
    owned.push_front(*resource);
    Future<> closed = resource->close();
    if (!closed.is_ready() || Futures::has_failed(closed)) closing.push_back(std::move(closed));
  }
  return closing.empty() ? Future<>() : join(std::move(closing));
}

void ContextState::end(Callback<void()> on_ended) noexcept {
  on_ended_ = std::move(on_ended);
  set_phase(Phase::cancelling);
  on_operations_changed();
}

void ContextState::on_operations_changed() noexcept {
  if (std::exchange(is_step_queued_, true)) return;
  post([this] {
    is_step_queued_ = false;
    continue_ending();
  });
}

void ContextState::continue_ending() noexcept {
  cancel_waits();
  if (is_step_queued_ || !operations().empty() || !unwinding_.empty()) return;
  if (phase() == Phase::cancelling) {
    set_phase(Phase::sealed);
    executor().post_behind_all(this, [this] {
      has_run_its_last_task_ = true;
      on_operations_changed();
    });
  } else if (has_run_its_last_task_) {
    finish_ending();
  }
}

/// Only roots are cancelled here. The rest hear of it from what waits for them, unless that shields them.
void ContextState::cancel_waits() noexcept {
  List<Operation> left;  // cancelling one operation may retire any other
  left.splice(operations());
  while (Operation* operation = left.pop_front()) {
    const bool is_root = operation->is_root();
    (is_root || operation->is_cancelled() ? unwinding_ : operations()).push_back(*operation);
    if (is_root) operation->cancel();
  }
}

void ContextState::on_unreferenced() noexcept {
  if (phase() != Phase::open) return;
  set_phase(Phase::sealed);
  has_run_its_last_task_ = true;
  finish_ending();
}

void ContextState::finish_ending() noexcept {
  tenant_.verticle.reset();
  data_.close();
  if (is_step_queued_) return;            // a destructor began to wait for something
  close_resources(Resource::Kind::lock);  // only now has all that they guard stopped running
  tenant_.pool = {};
  set_awaited_step(nullptr);

  // For a worker context, this comes behind the closing of its descriptors, which also happens on the loop.
  if (strand_) strand_->leave_loop();
  auto leave = [self = Ref(this)] {
    self->lane_.dismiss(*self);
    if (self->on_ended_) std::exchange(self->on_ended_, {})();
  };
  mark_ended();
  loop_.post(nullptr, std::move(leave));
}

}  // namespace gyre::detail
