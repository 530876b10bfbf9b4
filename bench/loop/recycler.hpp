#pragma once

#include <atomic>
#include <cstddef>
#include <new>
#include <utility>

namespace bench {

/// Who gives a `Recycler` its blocks back.
enum class FreedBy { same_thread, any_thread };

/// Keeps the memory of finished handlers for the next ones. Asio's own cache holds two blocks for each
/// thread, so with more in flight it falls back on malloc. One thread allocates.
template <FreedBy freed_by>
class Recycler {
 public:
  static constexpr std::size_t block_size = 64;

  Recycler() = default;
  Recycler(const Recycler&) = delete;
  Recycler& operator=(const Recycler&) = delete;
  ~Recycler() {
    for (Block* block : {free_, returned_.load()}) {
      while (block) delete std::exchange(block, block->next);
    }
  }

  void* allocate() {
    if (freed_by == FreedBy::any_thread && !free_)
      free_ = returned_.exchange(nullptr, std::memory_order_acquire);
    return free_ ? std::exchange(free_, free_->next) : new Block;
  }

  void deallocate(void* memory) {
    auto* block = new (memory) Block;
    if constexpr (freed_by == FreedBy::same_thread) {
      block->next = std::exchange(free_, block);
    } else {
      block->next = returned_.load(std::memory_order_relaxed);
      while (!returned_.compare_exchange_weak(block->next, block, std::memory_order_release)) {
      }
    }
  }

 private:
  struct alignas(block_size) Block {
    Block* next;
  };

  Block* free_ = nullptr;
  alignas(64) std::atomic<Block*> returned_ = nullptr;
};

/// A standard allocator of single objects from a `Recycler`.
template <class T, class Source>
struct RecyclingAllocator {
  using value_type = T;

  explicit RecyclingAllocator(Source* recycler) : source(recycler) {}
  template <class U>
  RecyclingAllocator(const RecyclingAllocator<U, Source>& other) : source(other.source) {}

  T* allocate(std::size_t /*one*/) {
    static_assert(sizeof(T) <= Source::block_size);
    return static_cast<T*>(source->allocate());
  }
  void deallocate(T* memory, std::size_t /*one*/) { source->deallocate(memory); }
  bool operator==(const RecyclingAllocator&) const = default;

  Source* source;
};

/// A handler whose memory Asio takes from a `Recycler`.
template <class Source, class Function>
struct Recycled {
  using allocator_type = RecyclingAllocator<void, Source>;

  Recycled(Source& recycler, Function body) : source(&recycler), function(body) {}
  allocator_type get_allocator() const { return allocator_type(source); }
  void operator()() { function(); }

  Source* source;
  Function function;
};

}  // namespace bench
