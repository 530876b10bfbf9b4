#pragma once

#include <utility>

namespace gyre::detail {

/// The library's way in and out of its public handles, each of which wraps one `state_`.
struct Access {
  template <class Handle>
  static auto& state(Handle& handle) noexcept {
    return handle.state_;
  }

  template <class Handle, class... Parts>
  static Handle make(Parts&&... parts) {
    return Handle(std::forward<Parts>(parts)...);
  }
};

}  // namespace gyre::detail
