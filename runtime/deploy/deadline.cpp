#include <runtime/deploy/deadline.hpp>

#include <runtime/runtime_core.hpp>
#include <runtime/text.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gyre::detail {
namespace {

/// The contexts that are waiting for something, and the threads that have long been in one handler.
std::vector<std::string> what_is_stuck(RuntimeCore& runtime, const DeploymentRecord* within) {
  constexpr std::size_t most_contexts = 8;
  std::vector<std::string> stuck;
  runtime.for_each_context([&](const ContextState& context) {
    const char* step = context.awaited_step();
    const auto& deployment = context.deployment();
    const bool is_in_scope = within == nullptr || (deployment && deployment->is_within(within->number));
    if (step == nullptr || !is_in_scope || stuck.size() == most_contexts) return;
    stuck.push_back(fmt::format("{} waits for {}", deployment ? deployment->describe() : "a context", step));
  });

  const TimePoint long_ago = real_now() - runtime.options().deadline / 2;
  for (const BusyThread& thread : busy_threads(runtime.threads())) {
    if (thread.last_clock_reading > long_ago) continue;
    const auto deployment = runtime.deployment_of(thread.context);
    stuck.push_back(
        fmt::format("{} is blocked{}", thread.role.name, deployment ? " in " + deployment->describe() : ""));
  }
  runtime.threads().for_each([&](const Threads::Member& member) {
    if (member.is_away && member.last_visit.load() < long_ago) {
      stuck.push_back(fmt::format("{} gets no turns from its host", member.role.name));
    }
  });
  if (stuck.empty()) stuck.emplace_back("there was more to do than fitted");
  return stuck;
}

}  // namespace

Deadline::Deadline(RuntimeCore& runtime, const DeploymentRecord* deployment, const Future<>& work)
    : timer_(runtime.supervisor().set_timer(runtime.options().deadline, [this, &runtime, deployment, &work] {
        missed_.emplace(Errc::timeout,
                        fmt::format("{} did not end within {}: {}",
                                    deployment != nullptr ? deployment->describe() : "the runtime",
                                    to_text(runtime.options().deadline),
                                    fmt::join(what_is_stuck(runtime, deployment), "; ")));
        work.cancel();
      })) {}

Result<> Deadline::outcome(const Result<>& result) const {
  if (!missed_) return result;
  if (!result) report(current_context(), result.error());
  return *missed_;
}

}  // namespace gyre::detail
