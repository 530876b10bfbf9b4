#pragma once

// Recycles the memory of coroutine frames, timers and buffers, so that a warm loop never calls malloc.
// Each thread has its own free lists. A block may be freed on any thread: lists that overflow pass whole
// batches to a depot, where threads that run dry find them.
//
// Small blocks are cut from slabs, and are kept for the life of the process. Handing a million of them back
// to glibc makes some later call merge them all, which stalls a loop for tens of milliseconds. Of the large
// blocks, the depot keeps a few megabytes.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>

namespace gyre::detail {

inline constexpr std::size_t block_step = 16;
inline constexpr std::size_t largest_stepped_block = 1024;
inline constexpr std::size_t largest_cached_block = 128UZ * 1024;

/// Sizes go up in steps, then in powers of two.
constexpr std::size_t block_class(std::size_t size) noexcept {
  if (size <= largest_stepped_block) return (size - 1) / block_step;
  return (largest_stepped_block / block_step) - 1 +
         static_cast<std::size_t>(std::bit_width((size - 1) / largest_stepped_block));
}

struct FreeBlock {
  FreeBlock* next;
  FreeBlock* next_batch;
};

struct FreeList {
  FreeBlock* first = nullptr;
  std::size_t room = 0;
};

inline constexpr std::size_t block_classes = block_class(largest_cached_block) + 1;
extern constinit thread_local std::array<FreeList, block_classes> free_lists;

void* allocate_uncached(std::size_t size);
void deallocate_uncached(void* block, std::size_t size) noexcept;

/// Stocks the depot with about `bytes` of free blocks, in equal shares for each size, and touches them.
void reserve_blocks(std::size_t bytes);

/// Sets up the calling thread's lists, which its first block would do otherwise.
void prepare_block_lists() noexcept;

/// `size` is above zero.
[[nodiscard, gnu::always_inline]] inline void* allocate_block(std::size_t size) {
  if (size <= largest_cached_block) {
    FreeList& list = free_lists[block_class(size)];
    if (FreeBlock* block = list.first) [[likely]] {
      list.first = block->next;
      ++list.room;
      return block;
    }
  }
  return allocate_uncached(size);
}

/// `size` is what the block was allocated with.
[[gnu::always_inline]] inline void deallocate_block(void* block, std::size_t size) noexcept {
  if (size <= largest_cached_block) {
    FreeList& list = free_lists[block_class(size)];
    if (list.room > 0) [[likely]] {
      auto* freed = ::new (block) FreeBlock;
      freed->next = list.first;
      list.first = freed;
      --list.room;
      return;
    }
  }
  deallocate_uncached(block, size);
}

/// The base of a class whose objects live in cached blocks.
struct Cached {
  static void* operator new(std::size_t size) { return allocate_block(size); }
  static void operator delete(void* block, std::size_t size) noexcept { deallocate_block(block, size); }
  static void* operator new(std::size_t size, std::align_val_t alignment) {
    return ::operator new(size, alignment);
  }
  static void operator delete(void* block, std::align_val_t alignment) noexcept {
    ::operator delete(block, alignment);
  }
};

/// Puts a container's memory in cached blocks.
template <class T>
struct CachedAllocator {
  using value_type = T;

  CachedAllocator() noexcept = default;
  template <class U>
  CachedAllocator(const CachedAllocator<U>& /*other*/) noexcept {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_block(count * sizeof(T))); }
  void deallocate(T* block, std::size_t count) noexcept { deallocate_block(block, count * sizeof(T)); }
  friend bool operator==(CachedAllocator, CachedAllocator) noexcept { return true; }
};

}  // namespace gyre::detail
