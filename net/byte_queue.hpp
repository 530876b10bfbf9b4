#pragma once

#include <gyre/detail/block_cache.hpp>
#include <net/copy_bytes.hpp>

#include <algorithm>
#include <string_view>
#include <utility>

namespace gyre::detail {

/// Bytes in one piece, added at the back and taken from the front. An empty queue is one null pointer, which
/// keeps idle connections small.
class ByteQueue {
 public:
  ByteQueue() noexcept = default;
  ByteQueue(ByteQueue&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  ByteQueue& operator=(ByteQueue other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~ByteQueue() { clear(); }

  [[nodiscard]] bool empty() const noexcept { return block_ == nullptr; }
  [[nodiscard]] std::size_t size() const noexcept { return view().size(); }

  /// It lives until the queue changes.
  [[nodiscard]] std::string_view view() const noexcept {
    return block_ != nullptr ? std::string_view(block_->begin, block_->end) : std::string_view();
  }

  /// Room for `size` more bytes. Write at least one, then `commit` their end.
  [[nodiscard]] char* reserve(std::size_t size) {
    if (block_ == nullptr && size <= smallest_block - head_size) {
      block_ = make_block(smallest_block);
    } else if (block_ == nullptr || static_cast<std::size_t>(block_->limit - block_->end) < size) {
      move_to_larger_block(size);
    }
    return block_->end;
  }
  void commit(char* end) noexcept { block_->end = end; }

  [[gnu::always_inline]] void append(std::string_view bytes) {
    if (!bytes.empty()) commit(copy_bytes(reserve(bytes.size()), bytes));
  }

  void consume(std::size_t size) noexcept {
    if (size == this->size()) return clear();
    block_->begin += size;
  }

  /// Removes `size` bytes at `offset`.
  void erase(std::size_t offset, std::size_t size) noexcept {
    if (size == this->size()) return clear();
    block_->end = std::copy(block_->begin + offset + size, block_->end, block_->begin + offset);
  }

  [[gnu::always_inline]] void clear() noexcept {
    if (block_ == nullptr) return;
    Block* block = std::exchange(block_, nullptr);
    const auto size = static_cast<std::size_t>(block->limit - reinterpret_cast<char*>(block));
    // With a constant size, the list that it goes to need not be worked out.
    size == smallest_block ? deallocate_block(block, smallest_block) : deallocate_large(block, size);
  }

 private:
  struct Block {
    char* begin;
    char* end;
    char* limit;
  };

  static constexpr std::size_t smallest_block = 4096;

  /// The bytes start on the block's second cache line, since aligned copies are faster.
  static constexpr std::size_t head_size = 64;

  static Block* make_block(std::size_t size) {
    auto* memory = static_cast<char*>(allocate_block(size));
    char* first = memory + head_size;
    return ::new (memory) Block{.begin = first, .end = first, .limit = memory + size};
  }

  [[gnu::noinline]] static void deallocate_large(Block* block, std::size_t size) noexcept {
    deallocate_block(block, size);
  }

  [[gnu::noinline]] void move_to_larger_block(std::size_t more) {
    const std::size_t needed = std::max(smallest_block, head_size + 2 * size() + more);
    Block* block = make_block(needed <= largest_cached_block ? std::bit_ceil(needed) : needed);
    block->end = std::ranges::copy(view(), block->end).out;
    clear();
    block_ = block;
  }

  Block* block_ = nullptr;
};

}  // namespace gyre::detail
