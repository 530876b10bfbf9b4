#pragma once

#include <gyre/bus.hpp>
#include <gyre/context.hpp>
#include <gyre/metrics.hpp>
#include <gyre/options.hpp>
#include <gyre/shared_data.hpp>
#include <gyre/verticle.hpp>

namespace gyre {

namespace detail {
class RuntimeCore;
}

/// Makes one instance of a verticle for each call, on the thread that deploys.
using VerticleFactory = Callback<std::unique_ptr<Verticle>()>;

/// A deployment that has started and has not yet ended.
struct DeploymentInfo {
  std::string id;
  /// The name that it was deployed by, else the verticle's type.
  std::string name;
  /// The deployment that made this one; empty if none did.
  std::string parent_id;
  int instances = 0;
  bool worker = false;
};

/// The event loops and worker pools, and the verticles deployed on them. A process may have several.
/// Any thread may call any member.
class Runtime {
 public:
  /// Starts the loops. Throws if an option makes no sense or the system refuses.
  explicit Runtime(RuntimeOptions options = {});

  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  /// Closes, and waits for that unless it is called on one of the runtime's own threads. A thread that is
  /// stuck past the deadline is left behind with all that it needs. The thread of a `HostLoop` runs
  /// that loop's turns meanwhile.
  ~Runtime();

  /// Deploys instances of `V`, each constructed from `args`, and gives the deployment's id once all have
  /// started. Called from a verticle, it makes a child that ends with it. If a start fails, or the future is
  /// cancelled, all is rolled back.
  template <std::derived_from<Verticle> V, class... Args>
  Future<std::string> deploy(DeployOptions options = {}, Args&&... args) {
    static_assert(std::is_constructible_v<V, Args...>, "the verticle has no constructor for these arguments");
    auto factory = [&, left = options.instances]() mutable -> std::unique_ptr<Verticle> {
      if (--left == 0) return std::make_unique<V>(std::forward<Args>(args)...);
      if constexpr (std::is_constructible_v<V, Args&...>) {
        return std::make_unique<V>(args...);
      } else {
        throw Error(Errc::invalid_argument, "deploy: several instances cannot share a move-only argument");
      }
    };
    return deploy(VerticleFactory(factory), std::move(options));
  }

  /// As above, with instances from `factory`, which is called before this returns.
  Future<std::string> deploy(const VerticleFactory& factory, DeployOptions options = {});

  /// As above, with one instance that is ready.
  Future<std::string> deploy(std::unique_ptr<Verticle> verticle, DeployOptions options = {});

  /// As above, with the factory that was registered under `name`.
  Future<std::string> deploy(std::string_view name, DeployOptions options = {});

  /// Makes `name` deployable. Throws if it is taken.
  void register_verticle(std::string name, VerticleFactory factory);

  /// As above, for a type with a default constructor.
  template <std::derived_from<Verticle> V>
  void register_verticle(std::string name) {
    register_verticle(std::move(name), [] { return std::make_unique<V>(); });
  }

  /// Ends a deployment and its children. It goes on even if the future is cancelled. A verticle cannot wait
  /// for its own end, so it gets `Errc::cancelled` at once.
  Future<> undeploy(std::string_view id);

  /// What is deployed, oldest first.
  [[nodiscard]] std::vector<DeploymentInfo> deployments() const;

  /// The context of the running handler or blocking job. On a plain thread, each call makes a new context on
  /// the next loop, which ends when nothing refers to it.
  [[nodiscard]] Context get_or_create_context() const;

  /// `Context::run_on_context` on `get_or_create_context()`.
  template <class F>
  bool run_on_context(F handler) const {
    return get_or_create_context().run_on_context(std::move(handler));
  }

  /// `Context::set_timer` on `get_or_create_context()`.
  template <class F>
  Timer set_timer(Duration delay, F handler) const {
    return get_or_create_context().set_timer(delay, std::move(handler));
  }

  /// `Context::set_periodic` on `get_or_create_context()`.
  template <class F>
  Timer set_periodic(Duration period, F handler) const {
    return get_or_create_context().set_periodic(period, std::move(handler));
  }

  /// `Context::execute_blocking` on `get_or_create_context()`.
  template <class F>
  auto execute_blocking(F job, BlockingOptions options = {}) const {
    return get_or_create_context().execute_blocking(std::move(job), std::move(options));
  }

  /// The event bus. The reference is good for as long as the runtime is.
  [[nodiscard]] const Bus& bus() const;

  /// The maps, counters and locks that its verticles share.
  [[nodiscard]] SharedData shared_data() const;

  /// The pool called `name`, which is made if there is none. Throws if there is one with other options.
  [[nodiscard]] WorkerPool worker_pool(std::string_view name, PoolOptions options = {}) const;

  /// Sets the handler for the unobserved failures of contexts that have none. It runs where the failure
  /// arose, so on several threads at once. Without one they are logged.
  void on_exception(ExceptionHandler handler) const;

  /// The number of event loops.
  [[nodiscard]] int loop_count() const noexcept;

  /// Does ahead what the first messages would have to: it starts the threads of the pools that there are, and
  /// reserves memory. The caller does part of the work, which takes milliseconds.
  Future<> warm_up(WarmUpOptions options = {}) const;

  /// A snapshot of its counters. It waits for no loop, so it works while one is blocked.
  [[nodiscard]] Metrics metrics() const;

  /// Drains every server, undeploys newest first, ends every context and stops every thread. All calls share
  /// one outcome. The runtime's own threads cannot wait for that, so they get `Errc::cancelled` at once.
  /// Its limit is `RuntimeOptions::deadline`: a plain thread's future outlasts every clock of the runtime,
  /// and so takes no `timeout`.
  Future<> close();

  /// Blocks a plain thread until SIGINT or SIGTERM arrives or the runtime closes, then closes it. A second
  /// signal takes its default action. Gives the outcome of closing, and logs it if it is a failure. The
  /// thread of a `HostLoop` runs that loop's turns meanwhile.
  Result<> run_until_signal();

 private:
  friend struct detail::Access;
  friend class detail::RuntimeCore;

  /// What `Verticle::runtime` gives. It owns nothing, and lasts as long as any verticle can.
  explicit Runtime(detail::RuntimeCore* core) noexcept : state_(core) {}

  std::shared_ptr<detail::RuntimeCore> owned_;
  detail::RuntimeCore* state_;
};

}  // namespace gyre
