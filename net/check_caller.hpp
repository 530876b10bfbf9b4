#pragma once

#include <gyre/detail/context_core.hpp>

#include <string>

namespace gyre::detail {

/// Throws on the wrong thread, with the names of the `call` and of its object. False if `context` has ended.
template <class F>
[[nodiscard]] bool check_caller(const ContextCore& context, const char* call, F describe_object) {
  if (context.phase() == Phase::ended) return false;
  if (context.is_current()) [[likely]]
    return true;
  throw Error(Errc::wrong_thread,
              std::string(call) + " must be called on the context of " + describe_object());
}

}  // namespace gyre::detail
