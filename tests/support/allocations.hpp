#pragma once

// Replaces operator new, so it belongs in one file of a program, and in no build with a sanitizer.

#include <algorithm>
#include <cstdlib>
#include <new>

namespace support {

/// The calls of operator new by this thread.
inline constinit thread_local long allocations = 0;

/// What those asked for.
inline constinit thread_local std::size_t allocated_bytes = 0;

}  // namespace support

// The forms for arrays, and those that do not throw, call these. They stay out of line, or GCC takes `free`
// for a mismatch. NOLINTBEGIN(misc-definitions-in-headers): a replacement may not be inline
[[gnu::noinline]] void* operator new(std::size_t size, std::align_val_t alignment) {
  ++support::allocations;
  support::allocated_bytes += size;
  void* block = nullptr;
  if (::posix_memalign(&block, static_cast<std::size_t>(alignment), std::max<std::size_t>(size, 1)) == 0)
    return block;
  throw std::bad_alloc();
}
[[gnu::noinline]] void* operator new(std::size_t size) {
  return operator new(size, std::align_val_t{__STDCPP_DEFAULT_NEW_ALIGNMENT__});
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::align_val_t /*alignment*/) noexcept {
  std::free(block);
}
// NOLINTEND(misc-definitions-in-headers)
