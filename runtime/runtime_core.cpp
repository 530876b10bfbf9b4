#include <runtime/runtime_core.hpp>

#include <gyre/host_loop.hpp>
#include <gyre/log.hpp>
#include <runtime/checker/environment.hpp>
#include <runtime/host/host_thread.hpp>
#include <runtime/host/hosted_loop.hpp>
#include <runtime/os/system.hpp>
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
  require(std::ssize(options.per_loop) <= options.loops, "per_loop has more entries than there are loops");
  for (const LoopOptions& loop : options.per_loop) {
    require(loop.core.value_or(0) >= 0, "a loop's core must not be negative");
    require(!loop.core || loop.host == nullptr,
            "a hosted loop takes no core: its thread is the host's to pin");
  }
  const CheckerOptions& checker = options.checker;
  for (const Duration time :
       {checker.interval, checker.loop_limit, checker.worker_limit, checker.trace_after}) {
    require(time.count() > 0, "the checker's interval and limits must be above zero");
  }
  return options;
}

void pin_loop(int core) {
  try {
    if (!pin_thread(core)) log::warn("This system cannot pin a thread, so core {} is ignored", core);
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("pin {} to core {}: {}", thread_name(), core, error.what()));
  }
}

}  // namespace

std::shared_ptr<RuntimeCore> RuntimeCore::start(RuntimeOptions options) {
  auto runtime = std::make_shared<RuntimeCore>(checked(std::move(options)));
  runtime->start_threads();
  return runtime;
}

RuntimeCore::RuntimeCore(RuntimeOptions options)
    : options_(std::move(options)), supervisor_lane_(Lane::unnumbered, {}) {}

RuntimeCore::~RuntimeCore() {
  if (supervisor_thread_.joinable()) supervisor_thread_.detach();
}

void RuntimeCore::start_threads() {
  const int spinnable_cores = SpinPolicy::spinnable_cores();
  threads_.emplace(weak_from_this(), std::exchange(options_.on_thread_start, {}));
  const auto warn = [this](std::string line) {
    supervisor_lane_.loop().post(nullptr, [line = std::move(line)] { log::warn("{}", line); });
  };
  pools_.emplace(*threads_, options_, options_.waiting == Waiting::block ? 0 : spinnable_cores, warn);
  std::vector<std::future<void>> preparations;
  try {
    auto prepare = preparation(std::nullopt, std::nullopt);
    preparations.push_back(prepare.get_future());
    supervisor_thread_ = std::thread(
        [self = shared_from_this(), prepare = std::move(prepare)]() mutable { self->supervise(prepare); });
  } catch (const std::system_error& error) {
    throw Error::from_errno(error.code().value(), "start thread gyre-supervisor");
  }
  supervisor_ = ContextState::make(*this, supervisor_lane_, {.role = ContextState::Role::supervisor});
  try {
    start_loops(spinnable_cores, preparations);
    // Waiting for a thread costs a wake-up, so it is only for when there is something that can fail.
    const auto is_pinned = [](const LoopOptions& loop) { return loop.core.has_value(); };
    if (threads_->has_start_hook() || std::ranges::any_of(options_.per_loop, is_pinned)) {
      for (std::future<void>& prepared : preparations) prepared.get();
    }
  } catch (...) {
    close_and_join();
    throw;
  }
  ambient_ = ContextState::make(*this, *lanes_.back(), {.role = ContextState::Role::ambient});
  if (ManualTime* time = manual_time()) time->add(weak_from_this());
  if (options_.checker.enabled) supervisor_->run_on_context([this] { checker_.start(); });
}

void RuntimeCore::start_loops(int spinnable_cores, std::vector<std::future<void>>& preparations) {
  lanes_.reserve(static_cast<std::size_t>(options_.loops) + 1);
  const auto start = [&](std::optional<int> index, const LoopOptions& own) {
    HostedLoop* hosted = own.host != nullptr ? Access::state(*own.host).get() : nullptr;
    auto lane =
        std::make_unique<Lane>(index.value_or(Lane::unnumbered),
                               Loop::Settings{.waiting = own.waiting.value_or(options_.waiting),
                                              .spinnable_cores = spinnable_cores,
                                              .manual_time = manual_time(),
                                              .poller = hosted != nullptr ? hosted->poller() : nullptr});
    if (hosted != nullptr) {
      hosted->attach(*this, *lane);
    } else {
      auto prepare = preparation(index, own.core);
      preparations.push_back(prepare.get_future());
      threads_->start(ThreadRole::Kind::loop, index ? fmt::format("gyre-loop-{}", *index) : "gyre-futures",
                      options_.checker.loop_limit,
                      [&loop = lane->loop(), prepare = std::move(prepare)]() mutable {
                        prepare();
                        loop.run();
                      });
    }
    lanes_.push_back(std::move(lane));
  };
  for (int index = 0; index < options_.loops; ++index) {
    const auto position = static_cast<std::size_t>(index);
    start(index, position < options_.per_loop.size() ? options_.per_loop[position] : LoopOptions());
  }
  start(std::nullopt, {.waiting = options_.waiting == Waiting::block ? Waiting::block : Waiting::adaptive});
}

/// What a thread does before its loop runs.
std::packaged_task<void()> RuntimeCore::preparation(std::optional<int> loop, std::optional<int> core) {
  return std::packaged_task<void()>([this, loop, core] {
    if (core) pin_loop(*core);
    threads_->call_start_hook(loop);
  });
}

void RuntimeCore::supervise(std::packaged_task<void()>& prepare) noexcept {
  const ThreadRole role{
      .owner = &*threads_, .kind = ThreadRole::Kind::supervisor, .name = "gyre-supervisor", .time_limit = {}};
  const RoleScope scope(role);
  prepare();
  supervisor_lane_.loop().run();
  threads_->join_ended();

  // These are users' closures, which may hold contexts, which hold this.
  data_.close();
  factories_.clear();
  bus_.close();
  shared_store_.close();
  options_.checker.on_blocked = {};
  threads_->drop_start_hook();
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
  // A turn cannot run inside a handler, not even another runtime's.
  const bool would_wait_for_itself =
      threads_->is_own_thread() || (this_thread.executor != nullptr && loop_driven_here(*this) != nullptr);
  if (!would_wait_for_itself) {
    drive_until_closed(*this);
    if (closer_.wait_for_supervisor()) supervisor_thread_.join();
  }
  let_go_of_own_contexts();
}

ManualTime* RuntimeCore::manual_time() const noexcept {
  return options_.clock ? Access::state(*options_.clock).get() : nullptr;
}

ContextCore& RuntimeCore::context_for_caller() const noexcept {
  ContextState* caller = calling_context(*this);
  return (caller != nullptr ? *caller : ContextState::of(*ambient_)).home_for_caller();
}

std::shared_ptr<const DeploymentRecord> RuntimeCore::deployment_of(const ContextCore* context) {
  std::shared_ptr<const DeploymentRecord> deployment;
  for_each_context([&](const ContextState& each) {
    if (&each == context) deployment = each.deployment();
  });
  return deployment;
}

}  // namespace gyre::detail
