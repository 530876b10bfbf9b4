#include <runtime/runtime_core.hpp>

#include <gyre/log.hpp>
#include <runtime/checker/environment.hpp>
#include <runtime/text.hpp>

#include <fmt/format.h>

namespace gyre::detail {
namespace {

RuntimeOptions checked(RuntimeOptions options) {
  apply_environment(options.checker);
  const auto require = [](bool holds, std::string_view rule) {
    if (!holds) throw Error(Errc::invalid_argument, fmt::format("runtime options: {}", rule));
  };
  require(options.loops >= 1, "loops must be at least 1");
  require(options.workers >= 1, "workers must be at least 1");
  require(options.max_waiting_jobs >= 1, "max_waiting_jobs must be at least 1");
  require(options.grace.count() >= 0, "grace must not be negative");
  require(options.deadline.count() > 0, "deadline must be above zero");
  const CheckerOptions& checker = options.checker;
  for (const Duration time :
       {checker.interval, checker.loop_limit, checker.worker_limit, checker.trace_after}) {
    require(time.count() > 0, "the checker's interval and limits must be above zero");
  }
  return options;
}

}  // namespace

std::shared_ptr<RuntimeCore> RuntimeCore::start(RuntimeOptions options) {
  auto runtime = std::make_shared<RuntimeCore>(checked(std::move(options)));
  runtime->start_threads();
  return runtime;
}

RuntimeCore::RuntimeCore(RuntimeOptions options) : options_(std::move(options)), supervisor_lane_(-1, {}) {}

RuntimeCore::~RuntimeCore() {
  if (supervisor_thread_.joinable()) supervisor_thread_.detach();
}

void RuntimeCore::start_threads() {
  const int spinnable_cores = options_.waiting == Waiting::block ? 0 : SpinPolicy::spinnable_cores();
  threads_.emplace(weak_from_this());
  pools_.emplace(*threads_, options_, spinnable_cores);
  try {
    supervisor_thread_ = std::thread([self = shared_from_this()] { self->supervise(); });
  } catch (const std::system_error& error) {
    throw Error::from_errno(error.code().value(), "start thread gyre-supervisor");
  }
  supervisor_ = ContextState::make(*this, supervisor_lane_, {.role = ContextState::Role::supervisor});
  try {
    for (int index = 0; index < options_.loops; ++index) {
      auto lane = std::make_unique<Lane>(index, Loop::Settings{.waiting = options_.waiting,
                                                               .spinnable_cores = spinnable_cores,
                                                               .manual_time = manual_time()});
      lanes_.reserve(static_cast<std::size_t>(options_.loops));
      threads_->start(ThreadRole::Kind::loop, fmt::format("gyre-loop-{}", index), options_.checker.loop_limit,
                      [&loop = lane->loop()] { loop.run(); });
      lanes_.push_back(std::move(lane));
    }
  } catch (...) {
    close_and_join();
    throw;
  }
  ambient_ = ContextState::make(*this, lane(0), {.role = ContextState::Role::ambient});
  if (ManualTime* time = manual_time()) time->add(weak_from_this());
  if (options_.checker.enabled) supervisor_->run_on_context([this] { checker_.start(); });
}

void RuntimeCore::supervise() noexcept {
  const ThreadRole role{
      .owner = &*threads_, .kind = ThreadRole::Kind::supervisor, .name = "gyre-supervisor", .time_limit = {}};
  const RoleScope scope(role);
  supervisor_lane_.loop().run();
  threads_->join_ended();

  // These are users' closures, which may hold contexts, which hold this.
  data_.close();
  factories_.clear();
  bus_.close();
  shared_store_.close();
  options_.checker.on_blocked = {};
  closer_.on_supervisor_done();
  let_go_of_own_contexts();
}

void RuntimeCore::let_go_of_own_contexts() noexcept {
  if (--users_of_own_contexts_ > 0) return;
  supervisor_.reset();
  ambient_.reset();
}

void RuntimeCore::stop_supervisor() noexcept {
  supervisor_lane_.stop_when_empty();
  ContextState::of(*supervisor_).end({});
}

void RuntimeCore::close_and_join() noexcept {
  closer_.begin_unobserved();
  if (!threads_->is_own_thread() && closer_.wait_for_supervisor()) supervisor_thread_.join();
  let_go_of_own_contexts();
}

ManualTime* RuntimeCore::manual_time() const noexcept {
  return options_.clock ? Access::state(*options_.clock).get() : nullptr;
}

ContextCore& RuntimeCore::context_for_caller() const noexcept {
  ContextCore* handler = current_context();
  if (handler != nullptr && !ContextState::of(*handler).is_supervisor()) return *handler;
  ContextState* job = calling_context(*this);
  return job != nullptr ? *job : core_of(*ambient_);
}

std::shared_ptr<const DeploymentRecord> RuntimeCore::deployment_of(const ContextCore* context) {
  std::shared_ptr<const DeploymentRecord> deployment;
  for_each_context([&](const ContextState& each) {
    if (&each == context) deployment = each.deployment();
  });
  return deployment;
}

}  // namespace gyre::detail
