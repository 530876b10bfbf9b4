#pragma once

// The steps that end a context, as the supervisor takes them. The supervisor never depends on a context's
// answer: cancelling one of these futures ends it at once, and tells the context to cut that step short.

#include <runtime/context/context_state.hpp>

namespace gyre::detail {

/// Has the context's servers stop accepting and finish their requests. Any thread.
Future<> drain_servers(ContextState& context);

/// Drains its consumers, stops its verticle, closes its resources, and ends it. Gives the first failure, and
/// reports the others. Any thread, once for each context.
Future<> end_context(ContextState& context);

/// Cancels `work` once the runtime's grace has passed, which is then no failure. Any thread.
Future<> within_grace(RuntimeCore& runtime, Future<> work);

/// Keeps the first failure among steps that all have to be taken. Later ones are reported as unobserved.
class FirstFailure {
 public:
  void note(const Result<>& step) noexcept;
  [[nodiscard]] const Result<>& result() const noexcept { return result_; }

 private:
  Result<> result_;
};

}  // namespace gyre::detail
