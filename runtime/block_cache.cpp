#include <gyre/detail/block_cache.hpp>

#include <runtime/sanitizers.hpp>

#include <algorithm>
#include <mutex>
#include <utility>

namespace gyre::detail {
namespace {

// AddressSanitizer can only find a use after free in blocks that are really freed.
constexpr bool caching = GYRE_ADDRESS_SANITIZER == 0;

constexpr std::size_t batch_bytes = std::size_t{64} * 1024;
constexpr std::size_t largest_batch = 128;
constexpr std::size_t depot_bytes_per_class = std::size_t{4} * 1024 * 1024;

struct SizeClass {
  explicit SizeClass(std::size_t size) noexcept
      : index(block_class(size)),
        block_size(size <= largest_stepped_block ? (index + 1) * block_step : std::bit_ceil(size)),
        batch(std::clamp<std::size_t>(batch_bytes / block_size, 1, largest_batch)) {}

  std::size_t index;
  std::size_t block_size;
  std::size_t batch;  ///< A thread keeps up to two of these.
};

void free_all(FreeBlock* block) noexcept {
  while (block != nullptr) ::operator delete(std::exchange(block, block->next));
}

/// The full batches of one size class that no thread holds.
class Depot {
 public:
  FreeBlock* take() noexcept {
    const std::scoped_lock lock(mutex_);
    if (first_ == nullptr) return nullptr;
    --batches_;
    return std::exchange(first_, first_->next_batch);
  }

  void give(FreeBlock* batch, const SizeClass& size) noexcept {
    std::unique_lock lock(mutex_);
    if (batches_ * size.batch * size.block_size >= depot_bytes_per_class) {
      lock.unlock();
      return free_all(batch);
    }
    ++batches_;
    batch->next_batch = std::exchange(first_, batch);
  }

 private:
  std::mutex mutex_;
  FreeBlock* first_ = nullptr;
  std::size_t batches_ = 0;
};

Depot& depot(const SizeClass& size) {
  // Never destroyed, since threads may free blocks while the process exits.
  static auto* const depots = new std::array<Depot, block_classes>();
  return (*depots)[size.index];
}

constinit thread_local bool thread_is_ending = false;

/// False once the thread's lists have been given up for good.
bool may_cache() noexcept {
  struct Cleaner {
    ~Cleaner() {
      thread_is_ending = true;
      for (FreeList& list : free_lists) free_all(std::exchange(list, {}).first);
    }
  };
  if (!caching || thread_is_ending) return false;
  thread_local const Cleaner cleaner;
  return true;
}

}  // namespace

constinit thread_local std::array<FreeList, block_classes> free_lists;

void* allocate_uncached(std::size_t size) {
  if (!caching || size > largest_cached_block) return ::operator new(size);
  const SizeClass size_class(size);
  FreeBlock* batch = may_cache() ? depot(size_class).take() : nullptr;
  if (batch == nullptr) return ::operator new(size_class.block_size);
  free_lists[size_class.index] = {.first = batch->next, .room = size_class.batch + 1};
  return batch;
}

void deallocate_uncached(void* block, std::size_t size) noexcept {
  if (size > largest_cached_block || !may_cache()) return ::operator delete(block);
  const SizeClass size_class(size);
  FreeList& list = free_lists[size_class.index];
  if (list.first == nullptr) {
    list.room = 2 * size_class.batch;
  } else {
    FreeBlock* last_kept = list.first;
    for (std::size_t i = 1; i < size_class.batch; ++i) last_kept = last_kept->next;
    depot(size_class).give(std::exchange(last_kept->next, nullptr), size_class);
    list.room = size_class.batch;
  }
  deallocate_block(block, size);
}

}  // namespace gyre::detail
