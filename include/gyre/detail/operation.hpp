#pragma once

// The shared state of a future that was not ready when it was made.
//
// An operation has a home context, on which it starts, resumes and is cancelled, and which cannot end while
// it is enlisted. Its `Future` owns it and may be on any thread. The two sides meet in `waiter_`:
//
// - The consumer moves it once from `none` to a waiter or to `detached`. The producer writes the outcome and
//   then moves it to `ready`. Whoever comes second acts. Release and acquire order carry the outcome one
//   way and the waiter the other.
// - A consumer on the home context cannot race with the producer, so it uses a plain store, and a producer
//   that finds a waiter has nobody left to race with. That is why a wait within one context costs no atomic
//   read-modify-write. A promise has no such guarantee, and says so with `completes_anywhere`.
// - Only the consumer moves it from `dormant`, and only the home context sets and tests `waits_at_home`, so
//   those steps are relaxed.
// - After publishing, the producer may touch the operation only if it has retained it.
//
// An operation with no home, such as one chained on `Runtime::close()` by a plain thread, resumes on the
// thread that completes its input.

#include <gyre/detail/context_core.hpp>
#include <gyre/result.hpp>

#include <optional>

namespace gyre::detail {

/// Is told once, on the completing thread, that an operation is ready.
class Waiter {
 public:
  virtual void wake() noexcept = 0;

  /// As `wake`, but it may go on with its work before it returns.
  virtual void wake_now() noexcept { wake(); }

 protected:
  ~Waiter() = default;
};

Error cancelled_error() noexcept;
Error closed_error() noexcept;

class Operation : public Waiter, public Listed<Operation>, public Cached {
 public:
  virtual ~Operation() = default;

  // For the consumer, on any thread.

  [[nodiscard]] ContextCore* home() const noexcept { return home_.get(); }
  [[nodiscard]] bool is_ready() noexcept { return sight() == ready; }

  /// Null unless it failed. Only once it is ready.
  [[nodiscard]] const Error* failure() const noexcept { return error_ ? &*error_ : nullptr; }

  /// False if the operation is ready, and then `waiter` is not woken.
  [[nodiscard]] bool attach(Waiter& waiter) noexcept {
    return hand_over(reinterpret_cast<std::uintptr_t>(&waiter) | (is_at_home() ? waits_at_home : 0));
  }

  /// Gives up the outcome and the consumer's ownership.
  void detach() noexcept;

  /// Blocks a plain thread until the operation is ready. Throws on any other.
  void block();

  /// Asks it, and all that it waits for, to end soon. It still publishes an outcome.
  void cancel() noexcept;

  void retain() noexcept { owners_.add(); }
  void release() noexcept {
    if (owners_.drop()) delete this;
  }

  // For the home context.

  /// Starts it on its home: now if that is the current context, else in a task. Any thread.
  void launch() {
    if (!try_launch()) refuse();
  }

  /// In place of `launch`: it starts when its future is first used, and never if that is only dropped.
  void launch_on_demand() noexcept { waiter_.store(dormant, std::memory_order_relaxed); }

  [[nodiscard]] bool is_cancelled() const noexcept { return cancelled_; }

  /// Whether no other operation of its home waits for it, and so could pass a cancellation on.
  [[nodiscard]] bool is_root() const noexcept {
    return (waiter_.load(std::memory_order_relaxed) & waits_at_home) == 0;
  }

  /// Schedules `resume`.
  void wake() noexcept final;
  void wake_now() noexcept final;

 protected:
  /// How `begin` was reached: inside the call that made the operation, or in a task of its own.
  enum class Start : bool { in_call, in_task };

  explicit Operation(ContextCore* home, bool completes_anywhere = false) noexcept
      : home_(home), completes_anywhere_(completes_anywhere) {}

  virtual void begin(Start start) noexcept = 0;

  /// What was awaited is ready.
  virtual void resume() noexcept {}

  /// Returns the operation to cancel next, so that long chains need no stack. It is called once, after
  /// `begin`, on the home context; for an operation that completes anywhere, at any time on any thread.
  virtual Operation* on_cancel() noexcept { return awaited_; }

  /// Whether it cannot end before the calling thread's job has. Any thread.
  [[nodiscard]] virtual bool waits_for_caller() const noexcept { return false; }

  /// See `launch_on_demand`. On the consumer's thread.
  virtual void on_demand() noexcept { launch(); }

  /// Launching failed because the home has ended.
  virtual void refuse() noexcept { fail(closed_error()); }

  [[nodiscard]] bool try_launch();

  /// Arranges for `resume` once `input` is ready, passing on a cancellation unless it is `shielded`.
  /// False if there is nothing to wait for.
  bool await(Operation* input, bool shielded = false) noexcept;

  /// When a waiter on the same context goes on. `now` saves a task, but is only for a place from which a
  /// handler could be called as well.
  enum class Resume : bool { in_task, now };

  /// Ends the operation with the outcome that it has stored.
  void finish(Resume when = Resume::in_task) noexcept {
    retire();
    publish(when);
  }

  void fail(const Error& error) noexcept {
    store_error(error);
    finish();
  }

  void retire() noexcept {
    if (is_listed()) home()->retire(*this);
  }

  void publish(Resume when = Resume::in_task) noexcept;
  void store_error(const Error& error) noexcept { error_.emplace(error); }
  void leave_home() noexcept { home_.reset(); }
  [[nodiscard]] bool is_at_home() const noexcept { return home() != nullptr && home()->is_current(); }

 private:
  // Besides these, `waiter_` can hold a waiter's address, with or without the flag.
  static constexpr std::uintptr_t none = 0;
  static constexpr std::uintptr_t ready = 2;
  static constexpr std::uintptr_t detached = 4;
  static constexpr std::uintptr_t dormant = 6;
  static constexpr std::uintptr_t waits_at_home = 1;

  /// The consumer's look at `waiter_`.
  std::uintptr_t sight() noexcept {
    const std::uintptr_t seen = waiter_.load(std::memory_order_acquire);
    return seen != dormant ? seen : rouse();
  }

  std::uintptr_t rouse() noexcept;

  bool hand_over(std::uintptr_t waiter) noexcept {
    std::uintptr_t seen = sight();
    if (seen != none) return false;
    if (completes_anywhere_ || !is_at_home()) {
      return waiter_.compare_exchange_strong(seen, waiter, std::memory_order_acq_rel,
                                             std::memory_order_acquire);
    }
    waiter_.store(waiter, std::memory_order_relaxed);
    return true;
  }

  static void cancel_chain(Operation* first) noexcept;
  void start_at_home(Start start) noexcept;
  void discard() noexcept;

  ContextPin home_;
  Atomic<std::uintptr_t> waiter_ = none;
  Operation* awaited_ = nullptr;
  std::optional<Error> error_;
  OwnerCount owners_;
  bool completes_anywhere_;
  bool cancelled_ = false;
};

/// An operation that gives a `T`.
template <class T>
class OperationOf : public Operation {
 public:
  /// Only once it is ready.
  Result<T> take() {
    if (const Error* error = failure()) return *error;
    return std::move(*value_);
  }

 protected:
  using Operation::Operation;

  void store(Result<T>&& result) noexcept {
    if (!result) {
      store_error(result.error());
    } else if constexpr (std::is_void_v<T>) {
      value_.emplace();
    } else {
      try {
        value_.emplace(std::move(result.value()));
      } catch (...) {
        store_error(Error::from_exception());
      }
    }
  }

  void complete(Result<T>&& result) noexcept {
    store(std::move(result));
    finish();
  }

 private:
  std::optional<Stored<T>> value_;
};

}  // namespace gyre::detail
