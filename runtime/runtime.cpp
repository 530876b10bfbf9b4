#include <gyre/runtime.hpp>

#include <gyre/log.hpp>
#include <runtime/host/host_thread.hpp>
#include <runtime/os/stop_signals.hpp>
#include <runtime/os/system.hpp>
#include <runtime/runtime_core.hpp>

namespace gyre {

using detail::ContextState;

Runtime::Runtime(RuntimeOptions options)
    : owned_(detail::RuntimeCore::start(std::move(options))), state_(owned_.get()) {}

Runtime::~Runtime() {
  if (owned_) owned_->close_and_join();
}

Future<std::string> Runtime::deploy(const VerticleFactory& factory, DeployOptions options) {
  return state_->deployer().deploy({}, factory, std::move(options));
}

Future<std::string> Runtime::deploy(std::unique_ptr<Verticle> verticle, DeployOptions options) {
  if (options.instances > 1) {
    return state_->failed_for_caller<std::string>(
        Error(Errc::invalid_argument, "deploy: a ready verticle is one instance; use a factory for more"));
  }
  return deploy([&verticle] { return std::move(verticle); }, std::move(options));
}

Future<std::string> Runtime::deploy(std::string_view name, DeployOptions options) {
  if (state_->is_closing()) return deploy(VerticleFactory());  // it says so; the names may be gone
  const Result<VerticleFactory> factory = state_->factories().find(name);
  if (!factory) return state_->failed_for_caller<std::string>(factory.error());
  return state_->deployer().deploy(name, factory.value(), std::move(options));
}

void Runtime::register_verticle(std::string name, VerticleFactory factory) {
  state_->factories().add(std::move(name), std::move(factory));
}

Future<> Runtime::undeploy(std::string_view id) { return state_->deployer().undeploy(id); }

std::vector<DeploymentInfo> Runtime::deployments() const { return state_->deployer().list(); }

Context Runtime::get_or_create_context() const {
  // What runs beside the numbered loops was chained by a plain thread, and is treated as that.
  ContextState* caller = detail::calling_context(*state_);
  if (caller != nullptr && caller->lane().is_numbered()) return caller->handle();
  return ContextState::make(*state_, state_->next_lane(), {});
}

const Bus& Runtime::bus() const { return state_->ambient().bus(); }

SharedData Runtime::shared_data() const { return detail::Access::make<SharedData>(state_->ambient()); }

WorkerPool Runtime::worker_pool(std::string_view name, PoolOptions options) const {
  return state_->pools().named(name, options);
}

void Runtime::on_exception(ExceptionHandler handler) const {
  state_->set_exception_handler(std::move(handler));
}

int Runtime::loop_count() const noexcept { return state_->loop_count(); }

Future<> Runtime::close() {
  if (state_->threads().is_own_thread()) {
    state_->closer().begin_unobserved();
    return Error(Errc::cancelled, "a runtime's own thread cannot wait for it to close");
  }
  state_->closer().begin();
  return state_->closer().outcome();
}

Result<> Runtime::run_until_signal() {
  if (detail::this_thread.executor != nullptr || state_->threads().is_own_thread()) {
    throw Error(Errc::wrong_thread, "run_until_signal() would block one of the runtime's threads");
  }
  const detail::StopSignals signals;
  detail::Pipe closed = detail::open_pipe();
  Future<> outcome =
      state_->closer().outcome().finally([writer = std::move(closed.writer)]() mutable { writer = {}; });
  detail::drive_until_readable({signals.descriptor(), closed.reader.get()});
  state_->closer().begin();
  Result<> result = detail::drive_for_result(outcome);
  if (!result) log::error("{}", result.error().what());
  return result;
}

}  // namespace gyre
