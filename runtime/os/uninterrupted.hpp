#pragma once

#include <cerrno>

namespace gyre::detail {

/// The result of the system call that `call` makes, again if a signal cut it short. On a network's file
/// system or FUSE, that can happen to any call on a file.
template <class Call>
auto uninterrupted(Call call) noexcept {
  while (true) {
    const auto result = call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

}  // namespace gyre::detail
