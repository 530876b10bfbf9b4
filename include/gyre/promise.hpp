#pragma once

#include <gyre/callback.hpp>
#include <gyre/context.hpp>
#include <gyre/detail/promise_state.hpp>

namespace gyre {

/// The producing end of a future, for work that is not a coroutine. Any thread may call any member.
///
/// The first outcome wins. Copies share it, and dropping the last one fails the future with
/// `Errc::abandoned`. Cancelling the future, as the end of its context does, fails it at once with
/// `Errc::cancelled`.
template <class T = void>
class Promise {
 public:
  /// A promise whose future belongs to `context`. If the future is cancelled, `on_cancel` runs there.
  explicit Promise(const Context& context, Callback<void()> on_cancel = {})
      : Promise(&detail::core_of(context), std::move(on_cancel)) {}

  /// The future. A promise has one, so a second call gives a failed future.
  [[nodiscard]] Future<T> future() const {
    return state_ ? state_->take_future() : Future<T>(detail::consumed_error());
  }

  /// Succeeds. False if there was an outcome already.
  bool complete() const
    requires std::is_void_v<T>
  {
    return complete(Result<>());
  }

  /// Succeeds with a value, or passes on a `Result`. False if there was an outcome already.
  bool complete(Result<T> result) const { return state_ && state_->settle(std::move(result)); }

  /// Fails. False if there was an outcome already.
  bool fail(const Error& error) const { return complete(Result<T>(error)); }

 private:
  friend struct detail::Access;

  Promise(detail::ContextCore* home, Callback<void()> on_cancel, Callback<void()> ask_producer = {})
      : state_(detail::PromiseState<T>::make(home, std::move(on_cancel), std::move(ask_producer))) {}

  detail::Ref<typename detail::PromiseState<T>::Producers> state_;
};

}  // namespace gyre
