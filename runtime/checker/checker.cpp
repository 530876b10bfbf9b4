#include <runtime/checker/checker.hpp>

#include <gyre/log.hpp>
#include <runtime/checker/stack_capture.hpp>
#include <runtime/checker/symbols.hpp>
#include <runtime/runtime_core.hpp>

#include <fmt/format.h>

#include <csignal>

namespace gyre::detail {
namespace {

void log_blocked(const BlockedThread& blocked) {
  const std::string owner = blocked.verticle.empty() ? std::string()
                                                     : fmt::format(" in {} (deployment {})", blocked.verticle,
                                                                   blocked.deployment_id);
  log::warn("Thread {} has been blocked for {} ms{}; the limit is {} ms", blocked.thread,
            blocked.blocked_for.count(), owner, blocked.limit.count());
  for (const std::string& frame : blocked.stack) log::warn("    at {}", frame);
}

}  // namespace

std::vector<BusyThread> busy_threads(Threads& threads) {
  std::vector<BusyThread> busy;
  threads.for_each([&](const Threads::Member& member) {
    if (member.is_away.load(std::memory_order_relaxed)) return;
    const ThreadState& state = *member.state;
    const ContextCore* context = state.context.load(std::memory_order_relaxed);
    if (context == nullptr) context = state.job_context.load(std::memory_order_relaxed);
    if (context == nullptr) return;
    const std::chrono::nanoseconds reading(state.last_clock_reading.load(std::memory_order_relaxed));
    busy.push_back({.serial = member.serial,
                    .role = member.role,
                    .context = context,
                    .handlers_started = state.handlers_started.load(std::memory_order_relaxed),
                    .last_clock_reading = TimePoint(reading)});
  });
  return busy;
}

void Checker::start() {
  if (runtime_.is_closing()) return;
  last_check_ = real_now();
  check_at(after(last_check_, runtime_.options().checker.interval));
}

void Checker::check_at(TimePoint time) {
  timer_ = runtime_.supervisor().set_timer(time - real_now(), [this] { check(); });
}

void Checker::check() {
  const TimePoint now = real_now();
  const Duration interval = runtime_.options().checker.interval;
  TimePoint next_check = after(now, interval);
  const std::map<std::uint64_t, Stall> earlier = std::exchange(stalls_, {});
  for (const BusyThread& thread : busy_threads(runtime_.threads())) {
    const auto seen = earlier.find(thread.serial);
    const bool is_same_handler = seen != earlier.end() && seen->second.handler == thread.handlers_started;
    // A new handler began after the last sample, and after its thread last read the clock. If other handlers
    // came between, they held the thread just the same.
    const TimePoint began = std::max(last_check_, thread.last_clock_reading);
    const Stall fresh{.handler = thread.handlers_started,
                      .began = began,
                      .next_warning = after(began, thread.role.time_limit)};
    Stall& stall = stalls_[thread.serial] = is_same_handler ? seen->second : fresh;
    if (now >= stall.next_warning) {
      stall.next_warning = after(now, interval);
      warn(thread, stall, now);
    }
    // A handler that has been seen twice is worth a look at the moment when it reaches its limit.
    if (is_same_handler) next_check = std::min(next_check, stall.next_warning);
  }
  last_check_ = now;
  check_at(next_check);
}

void Checker::warn(const BusyThread& thread, Stall& stall, TimePoint now) {
  using std::chrono::duration_cast, std::chrono::milliseconds;
  const CheckerOptions& options = runtime_.options().checker;
  const auto deployment = runtime_.deployment_of(thread.context);
  BlockedThread blocked{.thread = thread.role.name,
                        .verticle = deployment ? deployment->name : std::string(),
                        .deployment_id = deployment ? deployment->id : std::string(),
                        .blocked_for = duration_cast<milliseconds>(now - stall.began),
                        .limit = duration_cast<milliseconds>(thread.role.time_limit),
                        .stack = {}};
  // A signal could cut short the very call that a worker is there to block in.
  if (thread.role.kind == ThreadRole::Kind::loop && now - stall.began > options.trace_after) {
    blocked.stack = stack_of(thread, stall);
  }
  if (options.on_blocked) {
    call_and_report([&] { options.on_blocked(blocked); });
  } else {
    log_blocked(blocked);
  }
}

std::vector<std::string> Checker::stack_of(const BusyThread& thread, Stall& stall) {
  const int signal = runtime_.options().checker.trace_signal.value_or(SIGURG);
  if (signal == 0 || stall.trace_attempts_left == 0) return {};
  const Result<std::vector<std::uintptr_t>> addresses = capture_stack(signal, [&] {
    runtime_.threads().for_each([&](Threads::Member& member) {
      if (member.serial == thread.serial) ::pthread_kill(member.handle, signal);
    });
  });
  const bool is_worth_retrying = !addresses && addresses.error().code() == Errc::timeout;
  stall.trace_attempts_left = is_worth_retrying ? stall.trace_attempts_left - 1 : 0;
  if (addresses) return describe_frames(addresses.value());
  log::warn("No stack trace of {}: {}", thread.role.name, addresses.error().what());
  return {};
}

}  // namespace gyre::detail
