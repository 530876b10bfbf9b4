#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace explore {

inline constexpr std::size_t most_threads = 16;

using Bytes = std::span<std::byte>;

inline bool contains(Bytes bytes, const void* address) noexcept {
  return address >= bytes.data() && address < bytes.data() + bytes.size();
}

/// All the memory of the explored program: its variables, and the stacks and heap of its threads. The engine
/// is a shared library, so none of its own is among that.
class AddressSpace {
 public:
  AddressSpace();

  /// Empties the heap, and gives the variables the values that they had when this was made.
  void reset() noexcept;

  [[nodiscard]] Bytes stack(std::size_t thread) const noexcept;

  /// The running thread's `thread_local` variables. Threads take turns at this one place.
  [[nodiscard]] Bytes thread_locals() const noexcept { return thread_locals_; }
  [[nodiscard]] const std::vector<std::byte>& fresh_thread_locals() const noexcept {
    return fresh_thread_locals_;
  }

  /// Whether two threads could meet there.
  [[nodiscard]] bool is_shared(const void* address) const noexcept {
    return contains(stacks_, address) || is_in_heap(address) || contains(variables_, address);
  }

  [[nodiscard]] bool is_in_heap(const void* address) const noexcept { return contains(heap_, address); }

  [[nodiscard]] bool is_freed(const void* address) const noexcept {
    return is_in_heap(address) && is_freed_[grain_of(address)] != 0;
  }

  /// No address is given twice in a run, so any use of freed memory shows. Null if the heap is full.
  void* allocate(std::size_t size, std::size_t alignment) noexcept;
  [[nodiscard]] static Bytes block_at(void* address) noexcept;
  void free(Bytes block) noexcept;

  /// An address of code as `addr2line` takes it.
  [[nodiscard]] std::size_t offset_of(const void* code) const noexcept;

 private:
  static constexpr std::size_t grain = 16;

  [[nodiscard]] std::size_t grain_of(const void* address) const noexcept {
    return static_cast<std::size_t>(static_cast<const std::byte*>(address) - heap_.data()) / grain;
  }

  std::byte* program_ = nullptr;
  Bytes variables_;
  std::vector<std::byte> fresh_variables_;
  Bytes thread_locals_;
  std::vector<std::byte> fresh_thread_locals_;
  Bytes stacks_;
  Bytes heap_;
  std::size_t heap_used_ = 0;
  std::vector<unsigned char> is_freed_;
};

}  // namespace explore
