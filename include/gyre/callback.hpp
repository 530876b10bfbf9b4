#pragma once

#include <gyre/detail/toolchain.hpp>

#include <memory>
#include <type_traits>
#include <utility>

namespace gyre {

template <class Signature>
class Callback;

/// Holds any callable, move-only ones too, or nothing. Copies share the one callable, so a copy that is being
/// called keeps it alive even if it replaces the original.
template <class R, class... Args>
class Callback<R(Args...)> {
 public:
  Callback() noexcept = default;

  template <class F>
    requires(!std::is_same_v<F, Callback> && std::is_invocable_r_v<R, F&, Args...>)
  Callback(F function)
      : function_(std::make_shared<F>(std::move(function))), call_([](void* target, Args... args) {
          return static_cast<R>((*static_cast<F*>(target))(std::forward<Args>(args)...));
        }) {
    static_assert(
        !std::is_void_v<R> || !requires { typename std::invoke_result_t<F&, Args...>::promise_type; },
        "this hook cannot be a coroutine, since nothing would keep it alive: call Context::spawn from it");
  }

  /// Whether there is something to call.
  explicit operator bool() const noexcept { return function_ != nullptr; }

  /// Calls it, on the calling thread.
  R operator()(Args... args) const { return call_(function_.get(), std::forward<Args>(args)...); }

 private:
  std::shared_ptr<void> function_;
  R (*call_)(void*, Args...) = nullptr;
};

}  // namespace gyre
