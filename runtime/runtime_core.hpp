#pragma once

#include <gyre/promise.hpp>
#include <gyre/runtime.hpp>
#include <runtime/bus/event_bus.hpp>
#include <runtime/checker/checker.hpp>
#include <runtime/context/lane.hpp>
#include <runtime/deploy/closer.hpp>
#include <runtime/deploy/deployer.hpp>
#include <runtime/deploy/factories.hpp>
#include <runtime/shared/shared_store.hpp>
#include <runtime/worker/pools.hpp>

#include <future>
#include <typeindex>

namespace gyre::detail {

/// The parts of a runtime. Its threads and contexts share it, so it outlives the `Runtime` for as long as any
/// of them does. Any thread.
///
/// Beside the users' loops it has the supervisor: a loop of its own, on real time, that runs no user's
/// handler. Deployments, deadlines and the blocked-thread checker live there, out of reach of a loop that is
/// blocked. One more loop, `gyre-futures`, completes the futures of plain threads, for the same reason.
class RuntimeCore : public std::enable_shared_from_this<RuntimeCore> {
 public:
  /// Starts its threads. Throws, and leaves none behind, if the options or the system do not allow it.
  static std::shared_ptr<RuntimeCore> start(RuntimeOptions options);

  explicit RuntimeCore(RuntimeOptions options);
  RuntimeCore(const RuntimeCore&) = delete;
  RuntimeCore& operator=(const RuntimeCore&) = delete;
  ~RuntimeCore();

  /// Closes, and waits for the threads unless it is called on one of them.
  void close_and_join() noexcept;

  [[nodiscard]] const RuntimeOptions& options() const noexcept { return options_; }
  [[nodiscard]] ManualTime* manual_time() const noexcept;
  [[nodiscard]] Runtime& facade() noexcept { return facade_; }
  [[nodiscard]] Threads& threads() noexcept { return *threads_; }
  [[nodiscard]] Pools& pools() noexcept { return *pools_; }
  [[nodiscard]] Deployer& deployer() noexcept { return deployer_; }
  [[nodiscard]] Factories& factories() noexcept { return factories_; }
  [[nodiscard]] EventBus& bus() noexcept { return bus_; }
  [[nodiscard]] SharedStore& shared_store() noexcept { return shared_store_; }
  [[nodiscard]] Closer& closer() noexcept { return closer_; }
  [[nodiscard]] bool is_closing() const noexcept { return closer_.has_begun(); }

  [[nodiscard]] int loop_count() const noexcept { return options_.loops; }
  [[nodiscard]] Lane& lane(int index) const noexcept { return *lanes_[static_cast<std::size_t>(index)]; }
  [[nodiscard]] Lane& next_lane() noexcept {
    return *lanes_[turns_taken_++ % static_cast<std::size_t>(loop_count())];
  }

  /// The numbered lanes, then that of `ambient`.
  [[nodiscard]] const std::vector<std::unique_ptr<Lane>>& lanes() const noexcept { return lanes_; }

  [[nodiscard]] Lane& supervisor_lane() noexcept { return supervisor_lane_; }
  [[nodiscard]] const Context& supervisor() const noexcept { return *supervisor_; }

  /// The home of the futures that plain threads get. A thread that drives a loop has one of its own there.
  [[nodiscard]] const Context& ambient() const noexcept { return *ambient_; }

  /// `ContextState::home_for_caller` of the running job's context, else of that one.
  [[nodiscard]] ContextCore& context_for_caller() const noexcept;

  template <class T>
  Promise<T> promise_for_caller(Callback<void()> ask_producer = {}) {
    return Access::make<Promise<T>>(&context_for_caller(), Callback<void()>(), std::move(ask_producer));
  }

  template <class T>
  Future<T> failed_for_caller(const Error& error) {
    return failed_future<T>(context_for_caller(), error);
  }

  /// See `Lane::for_each_context`.
  template <class F>
  void for_each_context(F visit) {
    for (const auto& lane : lanes_) lane->for_each_context(visit);
  }

  /// Null unless `context`, which may dangle, is a live one with a verticle.
  std::shared_ptr<const DeploymentRecord> deployment_of(const ContextCore* context);

  void set_exception_handler(ExceptionHandler handler) { data_.set_exception_handler(std::move(handler)); }
  [[nodiscard]] ExceptionHandler exception_handler() { return data_.exception_handler(); }

  /// The runtime's one `T`, for the layers above. It is made on first use.
  template <class T>
  T& service() {
    const std::scoped_lock lock(services_mutex_);
    std::shared_ptr<void>& service = services_[typeid(T)];
    if (!service) service = std::make_shared<T>();
    return *static_cast<T*>(service.get());
  }

  // On the supervisor, for the close.
  void stop_checker() noexcept { checker_.stop(); }
  void stop_supervisor() noexcept;

 private:
  void start_threads();
  void start_loops(int spinnable_cores, std::vector<std::future<void>>& preparations);
  std::packaged_task<void()> preparation(std::optional<int> loop, std::optional<int> core);
  void supervise(std::packaged_task<void()>& prepare) noexcept;
  void let_go_of_own_contexts() noexcept;

  RuntimeOptions options_;
  Runtime facade_{this};
  std::optional<Threads> threads_;
  std::optional<Pools> pools_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  std::atomic<std::size_t> turns_taken_ = 0;

  Lane supervisor_lane_;
  std::thread supervisor_thread_;
  std::optional<Context> supervisor_;
  std::optional<Context> ambient_;
  /// Those two contexts hold this object. They are dropped after the `Runtime` and the supervisor have gone.
  std::atomic<int> users_of_own_contexts_ = 2;

  Deployer deployer_{*this};
  Factories factories_;
  Closer closer_{*this};
  Checker checker_{*this};
  ContextData data_;
  EventBus bus_;
  SharedStore shared_store_;

  std::mutex services_mutex_;
  std::map<std::type_index, std::shared_ptr<void>> services_;
};

}  // namespace gyre::detail
