#pragma once

// Coroutines that return a `Future`.
//
// One that ends without waiting writes its result straight into the future that its caller is about to get,
// and costs only its frame. An operation is made at its first wait, and stands in the future from then on.

#include <gyre/future.hpp>

#include <coroutine>

namespace gyre::detail {

template <class T>
class Coroutine final : public OperationOf<T> {
 public:
  Coroutine(ContextCore* home, std::coroutine_handle<> frame, Operation* first_input) noexcept
      : OperationOf<T>(home), frame_(frame), first_input_(first_input) {}

  /// With nothing to wait for, this yields to the tasks that are queued.
  void wait_for(Operation* input) noexcept {
    if (!this->await(input)) this->wake();
  }

  void set_result(Result<T>&& result) noexcept {
    this->store(std::move(result));
    *has_returned_ = true;
  }

 private:
  void begin(Operation::Start /*start*/) noexcept override { wait_for(first_input_); }

  /// The frame must still be resumed to be unwound.
  void refuse() noexcept override {
    this->leave_home();
    wait_for(first_input_);
  }

  void resume() noexcept override {
    // On the stack, because a coroutine with no home may be running elsewhere as soon as it has suspended.
    bool has_returned = false;
    has_returned_ = &has_returned;
    frame_.resume();
    if (has_returned) this->finish();  // only now, when its locals and parameters are gone
  }

  std::coroutine_handle<> frame_;
  Operation* first_input_;
  bool* has_returned_ = nullptr;
};

/// What is being awaited.
enum class Awaited : std::uint8_t { temporary, named, outcome };

template <class T, Awaited Kind>
class Awaiter {
 public:
  explicit Awaiter(Future<T>& future) noexcept : future_(&future) {}
  Awaiter(const Awaiter&) = delete;
  Awaiter& operator=(const Awaiter&) = delete;
  ~Awaiter() {
    if (future_ == &taken_) taken_.~Future();
  }

  [[nodiscard]] bool await_ready() const noexcept {
    return future_->is_ready() && --this_thread.ready_awaits_left >= 0;
  }

  /// Other handlers run meanwhile, and may await, replace or destroy the original.
  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> frame) {
    future_ = ::new (&taken_) Future<T>(take_over());
    return frame.promise().suspend(frame, Futures::operation(*future_), yielded_);
  }

  [[gnu::always_inline]] auto await_resume() {
    // Without this, nothing could stop a coroutine that never has to wait.
    if (yielded_ != nullptr && yielded_->is_cancelled()) [[unlikely]]
      Futures::set(*future_, cancelled_error());
    if constexpr (Kind == Awaited::outcome) {
      return Futures::take(*future_);
    } else {
      return Futures::take(*future_).value();
    }
  }

 private:
  Future<T> take_over() noexcept {
    if constexpr (Kind == Awaited::named)
      return Futures::hand_over(*future_);
    else
      return std::move(*future_);
  }

  Future<T>* future_;
  const Operation* yielded_ = nullptr;
  union {
    Future<T> taken_;
  };
};

template <class T>
class CoroutinePromiseBase {
 public:
  static void* operator new(std::size_t size) { return allocate_block(size); }
  static void operator delete(void* frame, std::size_t size) noexcept { deallocate_block(frame, size); }

  Future<T> get_return_object() noexcept { return Futures::empty_at(&future_); }
  std::suspend_never initial_suspend() noexcept { return {}; }
  std::suspend_never final_suspend() noexcept { return {}; }
  void unhandled_exception() noexcept { set_result(Error::from_exception()); }

  // Only futures can be awaited: anything else could resume the coroutine on another thread.
  template <class U>
  auto await_transform(Future<U>& future) noexcept {
    return Awaiter<U, Awaited::named>(future);
  }
  template <class U>
  auto await_transform(Future<U>&& future) noexcept {
    return Awaiter<U, Awaited::temporary>(future);
  }
  template <class U>
  auto await_transform(Outcome<U>&& outcome) noexcept {
    return Awaiter<U, Awaited::outcome>(Access::state(outcome));
  }

  /// Waits for `input`, or yields if that is ready, and then says so in `yielded`. False to go on at once.
  [[gnu::noinline]] bool suspend(std::coroutine_handle<> frame, Operation* input, const Operation*& yielded) {
    const bool yields = input == nullptr || input->is_ready();
    ContextCore* home = current_context();
    if (yields && (home == nullptr || home->phase() == Phase::ended ||
                   (operation_ != nullptr && operation_->home() == nullptr))) {
      this_thread.ready_awaits_left = ready_awaits_per_handler;
      return false;
    }
    const bool is_first_wait = operation_ == nullptr;
    if (is_first_wait) {
      operation_ = new Coroutine<T>(home != nullptr ? home : input->home(), frame, input);
      *future_ = Futures::own<T>(*operation_);
    }
    if (yields) yielded = operation_;
    if (is_first_wait) {
      operation_->launch();
    } else {
      operation_->wait_for(input);
    }
    return true;
  }

 protected:
  template <class U>
  void set_result(U&& outcome) {
    if (operation_ == nullptr) {
      Futures::set(*future_, std::forward<U>(outcome));
    } else {
      operation_->set_result(Result<T>(std::forward<U>(outcome)));
    }
  }

 private:
  Future<T>* future_ = nullptr;  ///< Valid until the first wait.
  Coroutine<T>* operation_ = nullptr;
};

template <class T>
class CoroutinePromise : public CoroutinePromiseBase<T> {
 public:
  /// Takes a value, an `Error` or a `Result`.
  template <class U = T>
    requires std::is_convertible_v<U, Result<T>>
  void return_value(U&& outcome) {
    this->set_result(std::forward<U>(outcome));
  }
};

template <>
class CoroutinePromise<void> : public CoroutinePromiseBase<void> {
 public:
  void return_void() noexcept { set_result(Unit{}); }
};

}  // namespace gyre::detail
