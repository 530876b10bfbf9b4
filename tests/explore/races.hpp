#pragma once

// What the scenarios share. They keep their counts in plain variables on purpose: the explorer then checks
// that each protocol also orders the data that it hands over.

#include <gyre/runtime.hpp>
#include <tests/explore/explore.hpp>

#include <functional>
#include <initializer_list>
#include <memory>

namespace explore {

using Scenarios = std::vector<Scenario>;

Scenarios queue_races();
Scenarios context_races();
Scenarios worker_races();
Scenarios bus_races();

/// Shows when the last copy of a handler is destroyed.
class Witness {
 public:
  [[nodiscard]] std::shared_ptr<int> token() const { return token_; }
  [[nodiscard]] bool is_alone() const { return token_.use_count() == 1; }

 private:
  std::shared_ptr<int> token_ = std::make_shared<int>();
};

/// Lets every other thread run until it has nothing to do.
void settle();

/// Runs each function on a thread of its own, and then settles. Threads that were there before take part.
void race(std::initializer_list<std::function<void()>> runners);

/// A runtime of one loop, in which a line of log is a failure. It lasts until the
/// scenario ends, unless that deletes it.
gyre::Runtime& start_runtime(gyre::Waiting waiting = gyre::Waiting::block);

/// The context of a new verticle, which does nothing.
gyre::Context deploy_context(gyre::Runtime& runtime, gyre::DeployOptions options = {});

/// Returns once the handlers that are queued on `context` have run, and makes what they did visible.
void catch_up_with(const gyre::Context& context);

}  // namespace explore
