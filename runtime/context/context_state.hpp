#pragma once

#include <gyre/bus.hpp>
#include <gyre/context.hpp>
#include <gyre/detail/resource.hpp>
#include <gyre/verticle.hpp>
#include <runtime/context/context_data.hpp>
#include <runtime/deploy/record.hpp>
#include <runtime/loop/loop.hpp>
#include <runtime/worker/ordered_jobs.hpp>

#include <array>

namespace gyre::detail {

class Lane;
class RuntimeCore;
class Strand;

/// A whole context. Its members are for its own handlers, unless they say otherwise.
class ContextState final : public ContextCore, public Listed<ContextState> {
 public:
  /// See `RuntimeCore` for the runtime's own.
  enum class Role : std::uint8_t { users, supervisor, ambient };

  /// What sets a context apart.
  struct Tenant {
    Role role = Role::users;
    std::shared_ptr<const DeploymentRecord> deployment = nullptr;
    std::unique_ptr<Verticle> verticle = nullptr;
    WorkerPool pool = {};
  };

  /// A new context on `lane`. If the lane is stopping, the context has ended already. Any thread.
  static Context make(RuntimeCore& runtime, Lane& lane, Tenant tenant);

  static ContextState& of(ContextCore& core) noexcept { return static_cast<ContextState&>(core); }
  static ContextState& of(const Context& context) { return of(core_of(context)); }

  // Any thread.
  [[nodiscard]] Context handle() noexcept { return Access::make<Context>(Ref<ContextCore>(this)); }
  [[nodiscard]] RuntimeCore& runtime() const noexcept { return *runtime_; }
  [[nodiscard]] Lane& lane() const noexcept { return lane_; }
  [[nodiscard]] Loop& loop() const noexcept { return loop_; }
  [[nodiscard]] bool is_worker() const noexcept { return strand_ != nullptr; }
  [[nodiscard]] bool is_supervisor() const noexcept { return tenant_.role == Role::supervisor; }
  [[nodiscard]] bool is_ambient() const noexcept { return tenant_.role == Role::ambient; }
  [[nodiscard]] const Bus& bus() const noexcept { return bus_; }
  [[nodiscard]] Pool& pool() const noexcept { return *pool_; }
  [[nodiscard]] OrderedJobs& ordered_jobs() noexcept { return ordered_jobs_; }
  [[nodiscard]] ContextData& data() noexcept { return data_; }
  [[nodiscard]] bool has_served() const noexcept { return has_served_.load(std::memory_order_relaxed); }

  /// The home of a future that the caller gets through this context: that of the running handler, else this
  /// one. A thread that may block is never given a worker context, whose pool's threads may all be the ones
  /// that block.
  [[nodiscard]] ContextCore& home_for_caller() noexcept {
    ContextCore* handler = current_context();
    return handler != nullptr && !of(*handler).is_supervisor() ? *handler : home_outside_handlers();
  }

  /// Counting this up sets the stop flag of each of its jobs so far, with no help from the context.
  [[nodiscard]] Atomic<std::uint32_t>& job_recalls() noexcept { return job_recalls_; }

  /// Whether its end has been asked for, though the request may still be in its queue.
  [[nodiscard]] bool is_leaving() const noexcept { return is_leaving_.load(std::memory_order_relaxed); }
  void mark_leaving() noexcept { is_leaving_.store(true, std::memory_order_relaxed); }

  /// Null if it has no verticle.
  [[nodiscard]] const std::shared_ptr<const DeploymentRecord>& deployment() const noexcept {
    return tenant_.deployment;
  }

  /// What its start or end is waiting for, as a literal; null if neither is under way. For messages.
  [[nodiscard]] const char* awaited_step() const noexcept {
    return awaited_step_.load(std::memory_order_relaxed);
  }
  void set_awaited_step(const char* step) noexcept { awaited_step_.store(step, std::memory_order_relaxed); }

  // The steps of its life.

  Future<> start_verticle();
  Future<> stop_verticle();

  bool adopt(Resource& resource, Resource::Kind kind) noexcept;

  /// Begins to close those of a kind, newest first, and waits for them all.
  Future<> close_resources(Resource::Kind kind);
  void refuse_resources() noexcept { set_phase(Phase::closing); }

  /// Cancels every wait. Once they have unwound and the queued tasks have run, it destroys the verticle,
  /// ends, and calls `on_ended`.
  void end(Callback<void()> on_ended) noexcept;

 private:
  ContextState(RuntimeCore& runtime, Lane& lane, Tenant tenant, std::shared_ptr<Pool> pool,
               std::unique_ptr<Strand> strand);
  ~ContextState() override;

  ContextCore& home_outside_handlers() noexcept;
  void on_unreferenced() noexcept override;
  void on_operations_changed() noexcept override;
  void continue_ending() noexcept;
  void cancel_waits() noexcept;
  void finish_ending() noexcept;

  std::shared_ptr<RuntimeCore> runtime_;
  Lane& lane_;
  Loop& loop_;
  std::shared_ptr<Pool> pool_;
  std::unique_ptr<Strand> strand_;
  Ref<ContextCore> stand_in_;
  Tenant tenant_;
  union {
    Bus bus_;  ///< Never destroyed: it refers to this context without counting.
  };
  std::array<List<Resource>, 4> resources_;
  OrderedJobs ordered_jobs_;
  ContextData data_;

  List<Operation> unwinding_;  ///< The operations that have been cancelled, apart from those that have not.
  Callback<void()> on_ended_;
  // These guard no other data, so they are relaxed. A server that `has_served_` shows too late is closed with
  // the context's other resources.
  Atomic<const char*> awaited_step_ = nullptr;
  Atomic<std::uint32_t> job_recalls_ = 0;
  Atomic<bool> has_served_ = false;
  Atomic<bool> is_leaving_ = false;
  bool has_started_ = false;
  bool is_step_queued_ = false;
  bool has_run_its_last_task_ = false;
};

/// The context of the running handler or blocking job, if that belongs to `runtime`.
ContextState* calling_context(const RuntimeCore& runtime) noexcept;

}  // namespace gyre::detail
