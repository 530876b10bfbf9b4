#pragma once

#include <gyre/detail/access.hpp>
#include <gyre/detail/toolchain.hpp>

#include <memory>

namespace gyre {

namespace detail {
class TurnHookState;
}

/// A handle to a hook from `Context::on_each_turn`. Dropping it leaves the hook running. Any thread.
class TurnHook {
 public:
  /// No hook.
  TurnHook() noexcept = default;

  /// True if it stopped the hook, which then never starts again.
  bool cancel() const noexcept;

 private:
  friend struct detail::Access;
  explicit TurnHook(std::weak_ptr<detail::TurnHookState> state) noexcept : state_(std::move(state)) {}
  std::weak_ptr<detail::TurnHookState> state_;
};

}  // namespace gyre
