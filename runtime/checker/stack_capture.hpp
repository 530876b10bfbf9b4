#pragma once

#include <gyre/callback.hpp>
#include <gyre/result.hpp>

#include <cstdint>
#include <vector>

namespace gyre::detail {

/// Gives the addresses on the stack of the loop thread that `send` sends `signal` to, innermost first, each
/// inside the instruction that was running or calling. The signal is handled only during this call, and not
/// at all if the host has given it an action.
Result<std::vector<std::uintptr_t>> capture_stack(int signal, const Callback<void()>& send);

}  // namespace gyre::detail
