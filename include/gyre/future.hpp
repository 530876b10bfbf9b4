#pragma once

#include <gyre/clock.hpp>
#include <gyre/detail/access.hpp>
#include <gyre/detail/operation.hpp>
#include <gyre/result.hpp>

namespace gyre {

template <class T = void>
class Future;

template <class T>
class Outcome;

namespace detail {
template <class T>
class CoroutinePromise;
struct Futures;
Error consumed_error() noexcept;
}  // namespace detail

/// The outcome of work that has already started, and the return type of coroutines.
///
/// A future has one consumer: `co_await`, `get` and each call that returns another future use it up. It may
/// be moved to any thread and used there. Dropping it lets the work go on, and reports a failure to the
/// exception handler of its context.
///
/// A function chained on it runs later, on the context that chained it; when a plain thread did, on the
/// future's own context. The function may return a value, a `Result` or a future, and what it throws is the
/// new failure. It and its argument live until the future that it returned has ended.
template <class T>
class Future {
 public:
  /// The type of the value.
  using Value = T;
  using promise_type = detail::CoroutinePromise<T>;

  /// A `Future<>` that has succeeded already.
  Future() noexcept
    requires std::is_void_v<T>
      : result_(), holds_(Holds::result) {}

  /// A future that has succeeded already.
  template <detail::ValueFor<T, Future> U = detail::Stored<T>>
    requires(!std::is_same_v<std::remove_cvref_t<U>, Result<T>>)
  Future(U&& value) : result_(std::forward<U>(value)), holds_(Holds::result) {}

  /// A future that has failed already.
  Future(const Error& error) noexcept : result_(error), holds_(Holds::result) {}

  /// A future that has ended already.
  template <std::same_as<Result<T>> R>
  Future(R result) : result_(std::move(result)), holds_(Holds::result) {}

  /// A `Future<>` from any other, whose value is dropped.
  template <class U>
    requires(std::is_void_v<T> && !std::is_void_v<U>)
  Future(Future<U>&& other) : Future(other.then([](U&& /*value*/) {})) {}

  Future(Future&& other) noexcept { move_from(other); }
  Future& operator=(Future&& other) noexcept {
    if (this != &other) {
      drop();
      move_from(other);
    }
    return *this;
  }
  ~Future() { drop(); }

  /// Whether `get` and `co_await` would not have to wait.
  [[nodiscard]] bool is_ready() const noexcept {
    return holds_ != Holds::operation || operation_->is_ready();
  }

  /// Waits, then gives the value or throws the failure. Only a plain thread or a blocking job may wait: in a
  /// handler, or on the thread of a `HostLoop`, `get` on a future that is not ready throws
  /// `Errc::wrong_thread`.
  T get() { return std::move(*this).result().get().value(); }

  /// The outcome as a `Result`, for `co_await` or `get` that does not throw the failure.
  [[nodiscard]] Outcome<T> result() && noexcept { return Outcome<T>(std::move(*this)); }
  [[nodiscard]] Outcome<T> result() & noexcept { return Outcome<T>(hand_over()); }

  /// On success, calls `function(value)`. A failure passes through.
  template <class F>
  auto then(F function);

  /// On failure, calls `function(error)` for a `T` in its place. The cancellation of the future that this
  /// returns is not recovered from.
  template <class F>
  Future recover(F function);

  /// Calls `function(result)` with either outcome.
  template <class F>
  auto on_complete(F function);

  /// Calls `cleanup()` after either outcome and waits for it, even when cancelled. The outcome passes
  /// through, unless it was a success and the cleanup fails.
  template <class F>
  Future finally(F cleanup);

  /// Cancels the work if it has not ended within `limit`, and fails with `Errc::timeout` once it has unwound.
  /// Work that still ends with a value, or with a failure of its own, gives that; but not a blocking job.
  Future timeout(Duration limit);

  /// Asks the work to end soon, with `Errc::cancelled`. The future is not used up, and is ready once the work
  /// has unwound. It also works on a named future that a coroutine is awaiting.
  void cancel() const noexcept {
    if (holds_ >= Holds::operation) operation_->cancel();
  }

 private:
  friend struct detail::Futures;

  /// `sight` is a share in an operation that something else now waits for, kept so that `cancel` still works.
  enum class Holds : std::uint8_t { nothing, result, operation, sight };

  explicit Future(detail::OperationOf<T>& operation) noexcept
      : operation_(&operation), holds_(Holds::operation) {}

  /// An empty future that tells a coroutine where it is.
  explicit Future(Future** whereabouts) noexcept : holds_(Holds::nothing) { *whereabouts = this; }

  /// As a move, but this can still cancel.
  Future hand_over() noexcept {
    if (holds_ == Holds::sight) return detail::consumed_error();
    if (is_ready()) return std::move(*this);
    operation_->retain();
    holds_ = Holds::sight;
    return Future(*operation_);
  }

  void move_from(Future& other) noexcept {
    holds_ = other.holds_;
    if (holds_ == Holds::result) {
      std::construct_at(&result_, std::move(other.result_));
      other.result_.~Result();
    } else if (holds_ >= Holds::operation) {
      operation_ = other.operation_;
    }
    other.holds_ = Holds::nothing;
  }

  /// Most futures have been used up by now.
  [[gnu::always_inline]] void drop() noexcept {
    if (holds_ != Holds::nothing) let_go();
  }

  void let_go() noexcept {
    if (holds_ == Holds::result) {
      if (!result_) [[unlikely]]
        detail::report(detail::current_context(), result_.error());
      result_.~Result();
    } else if (holds_ == Holds::operation) {
      operation_->detach();
    } else {
      operation_->release();
    }
    holds_ = Holds::nothing;
  }

  union {
    Result<T> result_;
    detail::OperationOf<T>* operation_;
  };
  Holds holds_;
};

namespace detail {

/// The library's view inside futures.
struct Futures {
  template <class T>
  static Future<T> own(OperationOf<T>& operation) noexcept {
    return Future<T>(operation);
  }

  template <class T>
  static Future<T> empty_at(Future<T>** whereabouts) noexcept {
    return Future<T>(whereabouts);
  }

  /// Makes an operation, starts it, and gives its future.
  template <class Kind, class... Args>
  static auto launch(Args&&... args) {
    auto* operation = new Kind(std::forward<Args>(args)...);
    auto future = own(*operation);
    operation->launch();
    return future;
  }

  template <class T>
  static Future<T> hand_over(Future<T>& future) noexcept {
    return future.hand_over();
  }

  /// Null if the future holds its result itself.
  template <class T>
  static Operation* operation(const Future<T>& future) noexcept {
    return future.holds_ == Future<T>::Holds::operation ? future.operation_ : nullptr;
  }

  /// The context for what is chained on `future` now, if any.
  template <class T>
  static ContextCore* context_after(const Future<T>& future) noexcept {
    if (ContextCore* context = current_context()) return context;
    const Operation* input = operation(future);
    return input != nullptr ? input->home() : nullptr;
  }

  /// Gives a result to a future that holds nothing, or replaces the one it holds.
  template <class T, class U>
  static void set(Future<T>& future, U&& outcome) {
    future.drop();
    std::construct_at(&future.result_, std::forward<U>(outcome));
    future.holds_ = Future<T>::Holds::result;
  }

  /// Whether a ready future has failed.
  template <class T>
  static bool has_failed(const Future<T>& future) noexcept {
    if (future.holds_ == Future<T>::Holds::result) return !future.result_;
    return future.holds_ != Future<T>::Holds::operation || future.operation_->failure() != nullptr;
  }

  /// Uses up a ready future.
  template <class T>
  [[gnu::always_inline]] static Result<T> take(Future<T>& future) noexcept {
    if (future.holds_ != Future<T>::Holds::result) [[unlikely]]
      return take_from_operation(future);
    Result<T> result = std::move(future.result_);
    future.result_.~Result();
    future.holds_ = Future<T>::Holds::nothing;
    return result;
  }

 private:
  template <class T>
  [[gnu::noinline]] static Result<T> take_from_operation(Future<T>& future) noexcept {
    if (future.holds_ != Future<T>::Holds::operation) return consumed_error();
    future.holds_ = Future<T>::Holds::nothing;
    return Ref<OperationOf<T>>::adopt(future.operation_)->take();
  }
};

}  // namespace detail

/// What `Future::result` gives: `co_await` it, or call `get`, for a `Result<T>`.
template <class T>
class Outcome {
 public:
  /// Waits as `Future::get` does.
  Result<T> get() {
    if (!state_.is_ready()) detail::Futures::operation(state_)->block();
    return detail::Futures::take(state_);
  }

 private:
  friend class Future<T>;
  friend struct detail::Access;
  explicit Outcome(Future<T>&& future) noexcept : state_(std::move(future)) {}
  Future<T> state_;
};

}  // namespace gyre

// These define what is only declared above.
#include <gyre/detail/continuation.hpp>
#include <gyre/detail/coroutine.hpp>
#include <gyre/detail/timeout.hpp>
