#pragma once

#include <gyre/detail/block_cache.hpp>
#include <net/copy_bytes.hpp>

#include <algorithm>
#include <string_view>

namespace gyre::detail {

/// Bytes in one piece, added at the back and taken from the front. An empty queue holds no memory.
class ByteQueue {
 public:
  ByteQueue() noexcept = default;
  ByteQueue(const ByteQueue&) = delete;
  ByteQueue& operator=(const ByteQueue&) = delete;
  ~ByteQueue() { clear(); }

  [[nodiscard]] bool empty() const noexcept { return begin_ == end_; }
  [[nodiscard]] std::size_t size() const noexcept { return static_cast<std::size_t>(end_ - begin_); }

  /// It lives until the queue changes.
  [[nodiscard]] std::string_view view() const noexcept { return {begin_, size()}; }

  /// Room for `size` more bytes. Write them, then `commit` their end.
  [[nodiscard]] char* reserve(std::size_t size) {
    if (static_cast<std::size_t>(limit_ - end_) < size) grow(size);
    return end_;
  }
  void commit(char* end) noexcept { end_ = end; }

  void append(std::string_view bytes) { commit(copy_bytes(reserve(bytes.size()), bytes)); }

  void consume(std::size_t size) noexcept {
    begin_ += size;
    if (empty()) clear();
  }

  /// Removes `size` bytes at `offset`.
  void erase(std::size_t offset, std::size_t size) noexcept {
    end_ = std::copy(begin_ + offset + size, end_, begin_ + offset);
  }

  void clear() noexcept {
    if (block_ != nullptr) deallocate_block(block_, static_cast<std::size_t>(limit_ - block_));
    block_ = begin_ = end_ = limit_ = nullptr;
  }

 private:
  static constexpr std::size_t smallest_block = 4096;

  void grow(std::size_t more) {
    if (block_ != nullptr || more > smallest_block) return move_to_larger_block(more);
    block_ = begin_ = end_ = static_cast<char*>(allocate_block(smallest_block));
    limit_ = block_ + smallest_block;
  }

  [[gnu::noinline]] void move_to_larger_block(std::size_t more) {
    const std::size_t capacity = std::max(smallest_block, 2 * size() + more);
    const std::size_t rounded = capacity <= largest_cached_block ? std::bit_ceil(capacity) : capacity;
    auto* block = static_cast<char*>(allocate_block(rounded));
    char* end = std::copy(begin_, end_, block);
    clear();
    block_ = begin_ = block;
    end_ = end;
    limit_ = block + rounded;
  }

  char* block_ = nullptr;
  char* begin_ = nullptr;
  char* end_ = nullptr;
  char* limit_ = nullptr;
};

}  // namespace gyre::detail
