#pragma once

#include <atomic>

namespace gyre::detail {

/// Every lock-free protocol goes through this name. The explorer of races puts its own file in place of this.
template <class T>
using Atomic = std::atomic<T>;

}  // namespace gyre::detail
