#pragma once

#include <runtime/context/context_state.hpp>

#include <mutex>

namespace gyre::detail {

/// A loop and the contexts that live on it. The loop runs for as long as any of them does.
class Lane {
 public:
  /// The index of the runtime's own lanes.
  static constexpr int unnumbered = -1;

  Lane(int index, const Loop::Settings& settings) : loop_(settings), index_(index) {}

  [[nodiscard]] Loop& loop() noexcept { return loop_; }
  [[nodiscard]] int index() const noexcept { return index_; }
  [[nodiscard]] bool is_numbered() const noexcept { return index_ != unnumbered; }

  /// False if the lane is stopping. Any thread.
  bool admit(ContextState& context) {
    const std::scoped_lock lock(mutex_);
    if (!is_stopping_) contexts_.push_back(context);
    return !is_stopping_;
  }

  /// Calls `visit(context)` for each, none of which can be freed meanwhile. Any thread, but only the loop's
  /// own may take a reference: on another, that could race with the end of a context that nothing referred
  /// to.
  template <class F>
  void for_each_context(F visit) {
    const std::scoped_lock lock(mutex_);
    for (ContextState& context : contexts_) visit(context);
  }

  /// Whether any of its contexts has ever had a server. Any thread.
  [[nodiscard]] bool has_served() const noexcept { return has_served_.load(); }
  void mark_served() noexcept { has_served_.store(true); }

  // On the loop.

  void dismiss(ContextState& context) noexcept {
    const std::scoped_lock lock(mutex_);
    context.unlist();
    stop_if_done();
  }

  /// Admits no more contexts, and stops the loop after the last has ended.
  void stop_when_empty() noexcept {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
    stop_if_done();
  }

 private:
  void stop_if_done() noexcept {
    if (is_stopping_ && contexts_.empty()) loop_.stop();
  }

  Loop loop_;
  int index_;
  std::mutex mutex_;
  List<ContextState> contexts_;
  bool is_stopping_ = false;
  std::atomic<bool> has_served_ = false;
};

}  // namespace gyre::detail
