#pragma once

#include <gyre/detail/block_cache.hpp>
#include <gyre/detail/this_thread.hpp>

#include <memory>
#include <type_traits>
#include <utility>

namespace gyre::detail {

/// The head of a record in a queue. The closure follows it directly, and the next record follows that:
/// the cost of a queue is the cache lines that cross between cores, so records are packed.
struct Task {
  /// Runs the closure, destroys it, and gives the size of the record.
  using Step = std::size_t (*)(Task&) noexcept;

  Atomic<Step> step;  ///< Null until the record is complete. Relaxed in a queue that has one thread.
  union {
    ContextCore* context;
    std::byte* next_segment;  ///< In a link: the last record of a segment, whose step gives zero.
  };

  static Task& at(std::byte* position) noexcept { return *reinterpret_cast<Task*>(position); }
  static std::size_t link_step(Task& /*link*/) noexcept { return 0; }
  void* closure() noexcept { return this + 1; }
};

inline constexpr std::size_t largest_inline_closure = 112;

/// A closure is moved in after its place is taken, when there is no way back, so the move may not throw.
template <class F>
concept InlineClosure = sizeof(F) <= largest_inline_closure && alignof(F) <= alignof(Task) &&
                        std::is_nothrow_move_constructible_v<F>;

template <InlineClosure F>
struct TaskOf {
  static constexpr std::size_t size = sizeof(Task) + ((sizeof(F) + alignof(Task) - 1) & ~(alignof(Task) - 1));

  static void fill(Task& task, ContextCore* context, F& closure) noexcept {
    task.context = context;
    // GCC would join this store and the next into a wide one, whose halves the reader waits much longer for.
    asm("" : "+m"(task.context));
    ::new (task.closure()) F(std::move(closure));
  }

  static std::size_t run(Task& task) noexcept {
    F& closure = *std::launder(static_cast<F*>(task.closure()));
    call_and_report(closure);
    closure.~F();
    return size;
  }

  /// The step of a place that was taken and then not needed.
  static std::size_t skip(Task& /*task*/) noexcept { return size; }
};

/// Wraps any closure in one that can be stored inline.
template <class F>
auto box(F& closure) {
  struct Box : Cached {
    explicit Box(F& source) : closure(std::move(source)) {}
    F closure;
  };
  return [boxed = std::make_unique<Box>(closure)] { call_and_raise(boxed->closure); };
}

}  // namespace gyre::detail
