#include <gyre/detail/block_cache.hpp>

#include <runtime/sanitizers.hpp>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

namespace gyre::detail {
namespace {

// AddressSanitizer can only find a use after free in blocks that are really freed.
constexpr bool caching = GYRE_ADDRESS_SANITIZER == 0;

constexpr std::size_t batch_bytes = 16UZ * 1024;
constexpr std::size_t depot_bytes_per_large_class = 4UZ * 1024 * 1024;

/// Blocks that `malloc` places in a row are 16 bytes apart within their pages, and AMD's processors copy many
/// times slower between addresses that are so nearly alike.
constexpr std::align_val_t large_block_alignment{64};

struct SizeClass {
  explicit SizeClass(std::size_t size) noexcept
      : index(block_class(size)),
        is_small(size <= largest_stepped_block),
        block_size(is_small ? (index + 1) * block_step : std::bit_ceil(size)),
        batch(std::max<std::size_t>(batch_bytes / block_size, 1)) {}

  std::size_t index;
  bool is_small;
  std::size_t block_size;
  std::size_t batch;  ///< A thread keeps about two of these.
};

template <class F>
void for_each_size_class(F visit) {
  for (std::size_t size = block_step; size <= largest_cached_block;
       size += size < largest_stepped_block ? block_step : size) {
    visit(SizeClass(size));
  }
}

void free_all(FreeBlock* block) noexcept {
  while (block != nullptr) ::operator delete(std::exchange(block, block->next), large_block_alignment);
}

/// The blocks of one size class that no thread holds, in batches.
class Depot {
 public:
  /// A list of at least one block.
  FreeBlock* take(const SizeClass& size) {
    std::unique_lock lock(mutex_);
    if (first_ != nullptr) {
      --batches_;
      return std::exchange(first_, first_->next_batch);
    }
    lock.unlock();
    return size.is_small ? cut_slab(size)
                         : ::new (::operator new(size.block_size, large_block_alignment)) FreeBlock{};
  }

  void give(FreeBlock* batch, const SizeClass& size) noexcept {
    if (batch == nullptr) return;
    std::unique_lock lock(mutex_);
    if (!size.is_small && batches_ * size.batch * size.block_size >= depot_bytes_per_large_class) {
      lock.unlock();
      return free_all(batch);
    }
    ++batches_;
    batch->next_batch = std::exchange(first_, batch);
  }

  /// Adds batches until it has `bytes`, or all that it may keep.
  void stock(std::size_t bytes, const SizeClass& size) {
    const std::size_t kept = size.is_small ? bytes : std::min(bytes, depot_bytes_per_large_class);
    const std::size_t batch_size = size.batch * size.block_size;
    std::unique_lock lock(mutex_);
    const std::size_t present = batches_;
    lock.unlock();
    for (std::size_t batches = present; batches * batch_size < kept; ++batches) {
      give(size.is_small ? cut_slab(size) : touched_large_batch(size), size);
    }
  }

 private:
  static FreeBlock* touched_large_batch(const SizeClass& size) {
    FreeBlock* list = nullptr;
    for (std::size_t index = 0; index < size.batch; ++index) {
      void* block = std::memset(::operator new(size.block_size, large_block_alignment), 0, size.block_size);
      asm volatile("" : : "r"(block) : "memory");  // or the compiler may ask for zeroed pages, and touch none
      list = ::new (block) FreeBlock{.next = list, .next_batch = nullptr};
    }
    return list;
  }

  FreeBlock* cut_slab(const SizeClass& size) {
    // Its first block links the slabs, so that a leak checker can reach each by its start.
    auto* slab = static_cast<std::byte*>(::operator new(batch_bytes + size.block_size));
    FreeBlock* list = nullptr;
    for (std::size_t index = size.batch; index > 0; --index) {
      list = ::new (slab + index * size.block_size) FreeBlock{.next = list, .next_batch = nullptr};
    }
    const std::scoped_lock lock(mutex_);
    slabs_ = ::new (slab) FreeBlock{.next = slabs_, .next_batch = nullptr};
    return list;
  }

  std::mutex mutex_;
  FreeBlock* first_ = nullptr;
  std::size_t batches_ = 0;
  FreeBlock* slabs_ = nullptr;
};

Depot& depot(const SizeClass& size) {
  // Never destroyed, since threads may free blocks while the process exits.
  static auto* const depots = new std::array<Depot, block_classes>();
  return (*depots)[size.index];
}

constinit thread_local bool thread_is_ending = false;

/// False once the thread's lists have been given up for good.
bool has_lists() noexcept {
  struct Cleaner {
    ~Cleaner() {
      thread_is_ending = true;
      for_each_size_class([](const SizeClass& size) {
        depot(size).give(std::exchange(free_lists[size.index], {}).first, size);
      });
    }
  };
  if (thread_is_ending) return false;
  thread_local const Cleaner cleaner;
  return true;
}

}  // namespace

constinit thread_local std::array<FreeList, block_classes> free_lists;

void reserve_blocks(std::size_t bytes) {
  if (!caching) return;
  for_each_size_class([bytes](const SizeClass& size) { depot(size).stock(bytes / block_classes, size); });
}

void prepare_block_lists() noexcept { has_lists(); }

void* allocate_uncached(std::size_t size) {
  if (!caching || size > largest_cached_block) return ::operator new(size);
  const SizeClass size_class(size);
  FreeBlock* batch = depot(size_class).take(size_class);
  if (has_lists()) {
    free_lists[size_class.index] = {.first = batch->next, .room = size_class.batch + 1};
  } else {
    depot(size_class).give(batch->next, size_class);
  }
  return batch;
}

void deallocate_uncached(void* block, std::size_t size) noexcept {
  if (!caching || size > largest_cached_block) return ::operator delete(block);
  const SizeClass size_class(size);
  if (!has_lists()) return depot(size_class).give(::new (block) FreeBlock{}, size_class);

  // The newest blocks stay, since they are the likeliest to be in the cache.
  FreeList& list = free_lists[size_class.index];
  FreeBlock** older = &list.first;
  std::size_t kept = 0;
  for (; kept < size_class.batch && *older != nullptr; ++kept) older = &(*older)->next;
  depot(size_class).give(std::exchange(*older, nullptr), size_class);
  list.room = 2 * size_class.batch - kept;
  deallocate_block(block, size);
}

}  // namespace gyre::detail
