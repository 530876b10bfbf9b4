#pragma once

// The part of a context that templates need inline: posting, and the counts that keep it alive.
//
// A context is held by references, which are atomic and work on any thread, and by pins, which its own
// handlers take with a plain increment. Queued tasks hold neither. Instead, the last reference travels
// through the queues behind them, and the context ends only if nothing took hold of it on the way.

#include <gyre/clock.hpp>
#include <gyre/detail/executor.hpp>
#include <gyre/detail/list.hpp>
#include <gyre/detail/ref.hpp>

namespace gyre::detail {

class Operation;

/// The life of a context, in order.
enum class Phase : std::uint8_t {
  open,
  closing,     ///< It takes no new resources, and closes those it has.
  cancelling,  ///< Every wait is cancelled, and it waits for them to unwind.
  sealed,      ///< It takes no new tasks, and runs those it took.
  ended,
};

class ContextCore {
 public:
  ContextCore(const ContextCore&) = delete;
  ContextCore& operator=(const ContextCore&) = delete;

  [[nodiscard]] bool is_current() const noexcept { return current_context() == this; }
  [[nodiscard]] Executor& executor() const noexcept { return *executor_; }
  [[nodiscard]] TimePoint now() const noexcept;

  /// Relaxed order is enough to refuse a task: see `Executor::post_if`. So on another thread, no phase is a
  /// reason to touch what the context owns. Only a `post` that fails is.
  [[nodiscard]] Phase phase() const noexcept { return phase_.load(std::memory_order_relaxed); }

  /// Queues new work, which is sure to run before the context ends if this says true. Any thread.
  template <class F>
  bool submit(F closure) {
    return executor_->post_if([this] { return phase() < Phase::sealed; }, this, closure);
  }

  /// Queues a step of something that holds the context. It can fail only once the context has ended.
  template <class F>
  bool post(F closure) {
    return executor_->post(this, std::move(closure));
  }

  /// Relaxed, since the caller holds the context already.
  void retain() noexcept { references_.fetch_add(one_reference + one_revival, std::memory_order_relaxed); }
  void release() noexcept;

  /// The context cannot end while an operation is enlisted. From its handlers only.
  void enlist(Listed<Operation>& operation) noexcept {
    operations_.push_back(operation);
    if (phase() >= Phase::cancelling) [[unlikely]]
      on_operations_changed();
  }

  void retire(Listed<Operation>& operation) noexcept {
    operation.unlist();
    if (phase() >= Phase::cancelling) [[unlikely]]
      on_operations_changed();
  }

 protected:
  explicit ContextCore(Executor& executor) noexcept : executor_(&executor) {}
  virtual ~ContextCore() = default;

  /// Nothing refers to the context any more, and none of its tasks is queued.
  virtual void on_unreferenced() noexcept = 0;

  /// An operation has come or gone while the context is ending.
  virtual void on_operations_changed() noexcept = 0;

  void set_phase(Phase phase) noexcept { phase_.store(phase, std::memory_order_relaxed); }

  /// The last step of a context, which may destroy it.
  void mark_ended() noexcept;

  List<Operation>& operations() noexcept { return operations_; }

 private:
  friend class ContextPin;

  // The fields of `references_`. Revivals count every `retain`, to show that there was none in a while.
  static constexpr std::uint64_t one_reference = 1;
  static constexpr std::uint64_t ended_flag = std::uint64_t{1} << 31U;
  static constexpr std::uint64_t one_revival = std::uint64_t{1} << 32U;
  static constexpr std::uint64_t count(std::uint64_t references) noexcept {
    return references & (ended_flag - 1);
  }

  [[nodiscard]] bool can_pin() const noexcept { return is_current() && phase() != Phase::ended; }

  /// The count can fall to one only in this context's own task, so a relaxed load does not miss that.
  void unpin() noexcept {
    if (!can_pin()) [[unlikely]] {
      unpin_from_elsewhere();
    } else if (--pins_ == 0 && count(references_.load(std::memory_order_relaxed)) == 1) {
      retain();  // so that there is a last reference to send through the queues
      release();
    }
  }

  void unpin_from_elsewhere() noexcept;
  void end_if_unreferenced(std::uint64_t references_when_sent) noexcept;

  // Read by every thread that posts.
  Executor* executor_;
  Atomic<Phase> phase_ = Phase::open;

  /// Starts with the creator's, and the one that a context has on itself until it ends.
  alignas(cache_line / 2) Atomic<std::uint64_t> references_ = 2;

  alignas(cache_line / 2) std::size_t pins_ = 0;
  List<Operation> operations_;
};

/// Holds a context, or none, with no atomic operation when made and destroyed in its handlers. Any thread.
class ContextPin {
 public:
  explicit ContextPin(ContextCore* context) noexcept : bits_(reinterpret_cast<std::uintptr_t>(context)) {
    if (context == nullptr) return;
    if (context->can_pin()) {
      ++context->pins_;
      bits_ |= pinned;
    } else {
      context->retain();
    }
  }

  ContextPin(const ContextPin&) = delete;
  ContextPin& operator=(const ContextPin&) = delete;
  ~ContextPin() { reset(); }

  [[nodiscard]] ContextCore* get() const noexcept { return reinterpret_cast<ContextCore*>(bits_ & ~pinned); }

  void reset() noexcept {
    if ((bits_ & pinned) != 0) {
      get()->unpin();
    } else if (bits_ != 0) {
      get()->release();
    }
    bits_ = 0;
  }

 private:
  static constexpr std::uintptr_t pinned = 1;
  std::uintptr_t bits_;
};

}  // namespace gyre::detail
