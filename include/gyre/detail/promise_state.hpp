#pragma once

#include <gyre/callback.hpp>
#include <gyre/future.hpp>

namespace gyre::detail {

Error abandoned_error() noexcept;

/// An operation that any thread may complete. Its owners are its future, its `Promise` handles together, and
/// each task that is on its way to the home context.
template <class T>
class PromiseState final : public OperationOf<T> {
 public:
  /// What the `Promise` handles share.
  class Producers {
   public:
    explicit Producers(PromiseState& state) noexcept : state_(state) {}

    /// Relaxed, since it only picks the one taker.
    Future<T> take_future() noexcept {
      if (future_taken_.exchange(true, std::memory_order_relaxed)) return consumed_error();
      return Futures::own<T>(state_);
    }

    bool settle(Result<T>&& result) noexcept { return state_.settle(std::move(result)); }

    void retain() noexcept { handles_.add(); }
    void release() noexcept {
      if (!handles_.drop()) return;
      // The last handle sees what the others did, so relaxed loads will do. `settle` decides any race.
      const bool has_consumer = future_taken_.load(std::memory_order_relaxed);
      if (!state_.claimed_.load(std::memory_order_relaxed)) {
        settle(has_consumer ? abandoned_error() : cancelled_error());
      }
      if (!has_consumer) state_.detach();
      state_.release();
    }

   private:
    PromiseState& state_;
    OwnerCount handles_;
    Atomic<bool> future_taken_ = false;
  };

  /// With `ask_producer`, a cancellation only calls that, on any thread, and leaves the outcome to the
  /// producer.
  static Ref<Producers> make(ContextCore* home, Callback<void()> on_cancel, Callback<void()> ask_producer) {
    auto* state = new PromiseState(home, std::move(on_cancel));
    state->ask_producer_ = std::move(ask_producer);
    state->retain();
    auto producers = Ref<Producers>::adopt(&state->producers_);
    state->launch();
    return producers;
  }

 private:
  PromiseState(ContextCore* home, Callback<void()> on_cancel) noexcept
      : OperationOf<T>(home, true), on_cancel_(std::move(on_cancel)), producers_(*this) {}

  bool settle(Result<T>&& result, bool is_cancellation = false) noexcept {
    // Only one caller gets to write the outcome, and publishing orders that write.
    if (claimed_.exchange(true, std::memory_order_relaxed)) return false;
    this->store(std::move(result));
    if (this->is_at_home()) {
      wind_up(is_cancellation);
    } else if (this->home() != nullptr) {
      this->home()->post([self = Ref(this), is_cancellation] { self->wind_up(is_cancellation); });
    }
    this->publish();
    return true;
  }

  void wind_up(bool is_cancellation) noexcept {
    const Callback<void()> on_cancel = std::exchange(on_cancel_, {});
    if (is_cancellation && on_cancel && this->home()->phase() != Phase::ended) call_and_report(on_cancel);
    this->retire();
  }

  /// The task that retires it may have come first, by the other queue.
  void begin(Operation::Start /*start*/) noexcept override {
    if (claimed_.load(std::memory_order_relaxed)) this->retire();
  }

  void refuse() noexcept override { settle(closed_error()); }

  Operation* on_cancel() noexcept override {
    if (!ask_producer_) {
      settle(cancelled_error(), true);
    } else if (!claimed_.load(std::memory_order_relaxed)) {
      ask_producer_();
    }
    return nullptr;
  }

  Callback<void()> on_cancel_;
  Callback<void()> ask_producer_;
  Producers producers_;
  Atomic<bool> claimed_ = false;  ///< A load that misses a claim is only early: `wind_up` is still to come.
};

}  // namespace gyre::detail
