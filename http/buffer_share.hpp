#pragma once

#include <atomic>
#include <memory>
#include <utility>

namespace gyre::detail {

/// The bytes that one server holds of bodies and of WebSocket messages. Relaxed order is enough: only the
/// server's context adds, so a stale total is too high and never too low.
struct BufferBudget {
  explicit BufferBudget(std::size_t most) noexcept : limit(most) {}

  [[nodiscard]] bool has_room_for(std::size_t more) const noexcept {
    return more <= limit - held.load(std::memory_order_relaxed);
  }

  std::size_t limit;
  std::atomic<std::size_t> held = 0;
};

/// What one buffer has of a budget, if there is one. It may be dropped on any thread, and after its server.
class BufferShare {
 public:
  BufferShare() noexcept = default;
  explicit BufferShare(std::shared_ptr<BufferBudget> budget) noexcept : budget_(std::move(budget)) {}
  BufferShare(BufferShare&& other) noexcept
      : budget_(std::move(other.budget_)), size_(std::exchange(other.size_, 0)) {}
  BufferShare& operator=(BufferShare&&) = delete;
  ~BufferShare() { clear(); }

  /// False if there is no room, and then nothing has changed.
  bool resize(std::size_t size) noexcept {
    if (size == size_ || !budget_) return true;
    if (size > size_ && !budget_->has_room_for(size - size_)) return false;
    const std::size_t change = size - std::exchange(size_, size);  // modulo 2^64
    budget_->held.fetch_add(change, std::memory_order_relaxed);
    return true;
  }

  void clear() noexcept { resize(0); }

 private:
  std::shared_ptr<BufferBudget> budget_;
  std::size_t size_ = 0;
};

}  // namespace gyre::detail
