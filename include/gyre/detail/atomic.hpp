#pragma once

#include <gyre/detail/atomic_type.hpp>
#include <gyre/detail/toolchain.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace gyre::detail {

/// Keeps apart fields that different threads write. Apple's cores move 128 bytes at a time, and x86
/// prefetches lines in pairs.
inline constexpr std::size_t cache_line = 128;

/// Starts to take a cache line away from other cores. The address need not be valid.
inline void prefetch_for_writing(std::uintptr_t address) noexcept {
#ifdef __x86_64__
  // The builtin asks only for a shared copy, unless the whole program is compiled for a newer processor.
  asm("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(reinterpret_cast<const void*>(address), 1);
#endif
}

/// The same for each line of an object that another core has had, so that their transfers overlap.
template <class T>
  requires std::is_class_v<T>
void prefetch_for_writing(const T& object) noexcept {
  constexpr std::uintptr_t line = 64;
  constexpr std::uintptr_t end = sizeof(T) < 7 * line ? sizeof(T) + line - 1 : 8 * line;
  const auto start = reinterpret_cast<std::uintptr_t>(&object);
  for (std::uintptr_t offset = 0; offset < end; offset += line)
    prefetch_for_writing(start + (offset < sizeof(T) ? offset : sizeof(T) - 1));
}

/// A count of owners, any of which may be on any thread. A sole owner pays no atomic write.
class OwnerCount {
 public:
  explicit OwnerCount(std::uint32_t owners = 1) noexcept : owners_(owners) {}

  /// The caller is an owner already, so the object is alive and no ordering is needed.
  void add() noexcept { owners_.fetch_add(1, std::memory_order_relaxed); }

  /// True for the last owner, who then sees all that the others wrote.
  [[nodiscard]] bool drop() noexcept {
    return is_sole() || owners_.fetch_sub(1, std::memory_order_acq_rel) == 1;
  }

  [[nodiscard]] bool is_sole() const noexcept { return owners_.load(std::memory_order_acquire) == 1; }

 private:
  Atomic<std::uint32_t> owners_;
};

}  // namespace gyre::detail
