#pragma once

#include <gyre/detail/alarm.hpp>
#include <gyre/detail/block_cache.hpp>

#include <array>

namespace gyre::detail {

/// Alarms in no order, any of which is added or removed in constant time.
///
/// It is a stack of pointers, whose top fills the hole that a removal leaves. Unlike a linked list, it makes
/// no visit to a neighbour that has long left the cache, and it can be read ahead. It grows in chunks, so it
/// is never copied.
class AlarmBag {
 public:
  AlarmBag() noexcept = default;
  AlarmBag(const AlarmBag&) = delete;
  AlarmBag& operator=(const AlarmBag&) = delete;
  ~AlarmBag() {
    while (top_ != nullptr) drop_chunk();
  }

  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  void add(Alarm& alarm) {
    if (size_ % chunk_size == 0) top_ = new Chunk(top_);
    alarm.cell_ = &top_->cells[size_++ % chunk_size];
    *alarm.cell_ = &alarm;
  }

  void remove(Alarm& alarm) noexcept {
    Alarm* last = top_->cells[--size_ % chunk_size];
    last->cell_ = alarm.cell_;
    *last->cell_ = last;
    // Timeouts tend to be cancelled in the order in which they were set.
    prefetch_for_writing(reinterpret_cast<std::uintptr_t>(alarm.cell_) + cache_line / 2);
    if (size_ % chunk_size == 0) drop_chunk();
  }

  /// The one that is cheapest to remove. It starts to fetch those that will follow.
  [[nodiscard]] Alarm& top() const noexcept {
    if (size_ % chunk_size == 0) {
      for (const Alarm* alarm : top_->cells) __builtin_prefetch(&alarm->deadline_);
    }
    return *top_->cells[(size_ - 1) % chunk_size];
  }

 private:
  static constexpr std::size_t chunk_size = 32;

  struct Chunk : Cached {
    explicit Chunk(Chunk* full) noexcept : below(full) {}

    Chunk* below;
    std::array<Alarm*, chunk_size> cells;
  };

  void drop_chunk() noexcept { delete std::exchange(top_, top_->below); }

  Chunk* top_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace gyre::detail
