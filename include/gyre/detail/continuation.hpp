#pragma once

#include <gyre/future.hpp>

namespace gyre {
namespace detail {

template <class R>
struct Unwrap {
  using Value = R;
};
template <class T>
struct Unwrap<Future<T>> {
  using Value = T;
};
template <class T>
struct Unwrap<Result<T>> {
  using Value = T;
};

/// The value that a function gives, whether directly, in a `Result` or in a `Future`.
template <class F, class... Args>
using ValueOf = typename Unwrap<std::remove_cvref_t<std::invoke_result_t<F&, Args...>>>::Value;

template <class F, class... Args>
concept ReturnsFuture = std::is_same_v<std::invoke_result_t<F&, Args...>, Future<ValueOf<F, Args...>>>;

/// Calls `function` and gives its outcome as a future, whatever it returns or throws.
template <class T, class F, class... Args>
Future<T> call_for_future(F& function, Args&&... args) noexcept {
  try {
    if constexpr (std::is_void_v<std::invoke_result_t<F&, Args...>>) {
      static_assert(std::is_void_v<T>, "this function must return a value");
      function(std::forward<Args>(args)...);
      return {};
    } else {
      return function(std::forward<Args>(args)...);
    }
  } catch (...) {
    return Error::from_exception();
  }
}

/// Waits for an input, calls `step(result, is_cancelled)`, and waits for the future that this returns.
/// With `Shielded`, a cancellation does not reach that second future.
template <class In, class Out, class Step, bool Shielded>
class Continuation final : public OperationOf<Out> {
 public:
  Continuation(ContextCore* home, Future<In>&& input, Step&& step)
      : OperationOf<Out>(home), work_(std::in_place, std::move(input), std::move(step)) {}

 private:
  struct Work {
    Work(Future<In>&& source, Step&& function) : input(std::move(source)), step(std::move(function)) {}
    Future<In> input;
    Step step;
    std::optional<Result<In>> argument;
    std::optional<Future<Out>> output;
  };

  void begin(Operation::Start start) noexcept override {
    had_to_wait_ = true;
    if (this->await(Futures::operation(work_->input))) return;
    had_to_wait_ = false;
    if (start == Operation::Start::in_task) {
      resume();  // a second task would let the sender's later ones overtake this
    } else {
      this->wake();
    }
  }

  /// New work for a context that has ended is refused. What follows an outcome of that context is not lost
  /// with it.
  void refuse() noexcept override {
    if (Futures::operation(work_->input) == nullptr) return Operation::refuse();
    this->leave_home();
    begin(Operation::Start::in_call);
  }

  void resume() noexcept override {
    Work& work = *work_;
    if (!work.output) {
      Result<In>& argument = work.argument.emplace(Futures::take(work.input));
      // Without this, nothing could stop a chain that never has to wait.
      if (this->is_cancelled() && !had_to_wait_ && argument) argument = cancelled_error();
      work.output.emplace(work.step(argument, this->is_cancelled()));
      if (this->await(Futures::operation(*work.output), Shielded)) return;
    }
    this->store(Futures::take(*work.output));
    work_.reset();
    this->finish();
  }

  std::optional<Work> work_;
  bool had_to_wait_ = false;
};

template <bool Shielded = false, class In, class Step>
auto chain(ContextCore* home, Future<In>& input, Step step) {
  using Out = ValueOf<Step, Result<In>&, bool>;
  return Futures::launch<Continuation<In, Out, Step, Shielded>>(home, std::move(input), std::move(step));
}

/// A future that has failed. A plain thread's gets `home`, so that dropping it tells that context's handlers.
template <class T>
Future<T> failed_future(ContextCore& home, const Error& error) {
  struct Failed final : OperationOf<T> {
    Failed(ContextCore& context, const Error& failure) noexcept : OperationOf<T>(&context) {
      this->fail(failure);
    }
    void begin(Operation::Start /*start*/) noexcept override {}
  };
  if (current_context() != nullptr || home.phase() >= Phase::sealed) return error;
  return Futures::own<T>(*new Failed(home, error));
}

template <class F, class T>
struct Then {
  static_assert(std::is_invocable_v<F&, T>, "then() takes a function of the future's value");
  using Value = ValueOf<F, T>;
};
template <class F>
struct Then<F, void> {
  static_assert(std::is_invocable_v<F&>, "then() on a Future<> takes a function with no parameters");
  using Value = ValueOf<F>;
};

/// `input.then(function)`, on a chosen context.
template <class T, class F>
auto then_on(ContextCore* home, Future<T>& input, F function) {
  using Out = typename Then<F, T>::Value;
  return chain(home, input, [function = std::move(function)](Result<T>& result, bool) mutable -> Future<Out> {
    if (!result) return result.error();
    if constexpr (std::is_void_v<T>) {
      return call_for_future<Out>(function);
    } else {
      return call_for_future<Out>(function, std::move(result.value()));
    }
  });
}

}  // namespace detail

template <class T>
template <class F>
auto Future<T>::then(F function) {
  return detail::then_on(detail::Futures::context_after(*this), *this, std::move(function));
}

template <class T>
template <class F>
Future<T> Future<T>::recover(F function) {
  static_assert(std::is_invocable_v<F&, const Error&>, "recover() takes a function of a const gyre::Error&");
  return detail::chain(detail::Futures::context_after(*this), *this,
                       [function = std::move(function)](Result<T>& result, bool cancelled) mutable -> Future {
                         if (result || cancelled) return std::move(result);
                         return detail::call_for_future<T>(function, result.error());
                       });
}

template <class T>
template <class F>
auto Future<T>::on_complete(F function) {
  static_assert(std::is_invocable_v<F&, Result<T>>, "on_complete() takes a function of a gyre::Result");
  return detail::chain(detail::Futures::context_after(*this), *this,
                       [function = std::move(function)](Result<T>& result, bool) mutable {
                         return detail::call_for_future<detail::ValueOf<F, Result<T>>>(function,
                                                                                       std::move(result));
                       });
}

template <class T>
template <class F>
Future<T> Future<T>::finally(F cleanup) {
  static_assert(std::is_invocable_v<F&>, "finally() takes a function with no parameters");
  auto step = [cleanup = std::move(cleanup)](Result<T>& result, bool) mutable -> Future {
    using Ignored = detail::ValueOf<F>;
    return detail::call_for_future<Ignored>(cleanup).on_complete(
        [&result](Result<Ignored>&& cleaned) -> Future {
          if (!cleaned && result) return cleaned.error();
          if (!cleaned) detail::report(detail::current_context(), cleaned.error());
          return std::move(result);
        });
  };
  return detail::chain<true>(detail::Futures::context_after(*this), *this, std::move(step));
}

}  // namespace gyre
