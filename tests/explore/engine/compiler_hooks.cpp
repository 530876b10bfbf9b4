// What the compiler calls for each access to memory under `-fsanitize=thread`, and the heap.

#include <tests/explore/engine/run.hpp>

#include <cstdlib>
#include <cstring>
#include <new>

namespace explore {
namespace {

using Order = Run::Order;
using Use = Run::Use;

void note_access(const void* address, std::size_t size, Use use, const void* code) {
  if (Run::of_program == nullptr || !Run::of_program->checks(address)) return;
  Run::Call()->access(address, size, use, code);
}

template <class T>
T load_atomic(T* atomic, Order order, const void* code) {
  const Run::Call run;
  return run ? static_cast<T>(run->load({atomic, sizeof(T), code}, order)) : *atomic;
}

template <class T>
void store_atomic(T* atomic, T value, Order order, const void* code) {
  if (const Run::Call run; run) return run->store({atomic, sizeof(T), code}, order, value);
  *atomic = value;
}

template <class T, class Change>
T modify_atomic(T* atomic, Order order, Order on_failure, const void* code, Change change) {
  const auto widened = [&](std::uint64_t before) { return std::optional<T>(change(static_cast<T>(before))); };
  const Run::Call run;
  if (!run) return std::exchange(*atomic, widened(*atomic).value_or(*atomic));
  return static_cast<T>(run->modify({atomic, sizeof(T), code}, order, on_failure, widened));
}

void* allocate_block(std::size_t size, std::size_t alignment) {
  if (const Run::Call run; run) return run->allocate(size, alignment);
  return std::aligned_alloc(alignment, (size / alignment + 1) * alignment);
}

void free_block(void* block, const void* code) noexcept {
  if (const Run::Call run; !run || !run->free(block, code)) std::free(block);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage, bugprone-macro-parentheses)
#define CALLER __builtin_return_address(0)

#define ACCESS_HOOKS(prefix, size)                                                                   \
  void __tsan_##prefix##read##size(void* address) { note_access(address, size, Use::read, CALLER); } \
  void __tsan_##prefix##write##size(void* address) { note_access(address, size, Use::write, CALLER); }

#define MODIFY_HOOK(bits, T, name, after)                                                   \
  T __tsan_atomic##bits##_##name(T* atomic, T operand, Order order) {                       \
    return modify_atomic(atomic, order, order, CALLER,                                      \
                         [&]([[maybe_unused]] T before) { return static_cast<T>(after); }); \
  }

#define ATOMIC_HOOKS(bits, T)                                                                             \
  T __tsan_atomic##bits##_load(T* atomic, Order order) { return load_atomic(atomic, order, CALLER); }     \
  void __tsan_atomic##bits##_store(T* atomic, T value, Order order) {                                     \
    store_atomic(atomic, value, order, CALLER);                                                           \
  }                                                                                                       \
  T __tsan_atomic##bits##_compare_exchange_val(T* atomic, T expected, T value, Order order, Order fail) { \
    return modify_atomic(atomic, order, fail, CALLER, [&](T before) {                                     \
      return before == expected ? std::optional(value) : std::nullopt;                                    \
    });                                                                                                   \
  }                                                                                                       \
  MODIFY_HOOK(bits, T, exchange, operand)                                                                 \
  MODIFY_HOOK(bits, T, fetch_add, before + operand)                                                       \
  MODIFY_HOOK(bits, T, fetch_sub, before - operand)                                                       \
  MODIFY_HOOK(bits, T, fetch_and, before& operand)                                                        \
  MODIFY_HOOK(bits, T, fetch_or, before | operand)

extern "C" {

ACCESS_HOOKS(, 1)
ACCESS_HOOKS(, 2)
ACCESS_HOOKS(, 4)
ACCESS_HOOKS(, 8)
ACCESS_HOOKS(, 16)
ACCESS_HOOKS(unaligned_, 2)
ACCESS_HOOKS(unaligned_, 4)
ACCESS_HOOKS(unaligned_, 8)
ACCESS_HOOKS(unaligned_, 16)

ATOMIC_HOOKS(8, std::uint8_t)
ATOMIC_HOOKS(16, std::uint16_t)
ATOMIC_HOOKS(32, std::uint32_t)
ATOMIC_HOOKS(64, std::uint64_t)

void __tsan_init() {}
void AnnotateIgnoreWritesBegin(const char* /*file*/, int /*line*/) {}
void AnnotateIgnoreWritesEnd(const char* /*file*/, int /*line*/) {}
void __tsan_vptr_read(void** address) { note_access(address, sizeof(void*), Use::read, CALLER); }

void __tsan_vptr_update(void** address, void* /*value*/) {
  note_access(address, sizeof(void*), Use::write, CALLER);
}

void* __tsan_memset(void* target, int value, std::size_t size) {
  note_access(target, size, Use::write, CALLER);
  return std::memset(target, value, size);
}

void* __tsan_memmove(void* target, const void* source, std::size_t size) {
  note_access(source, size, Use::read, CALLER);
  note_access(target, size, Use::write, CALLER);
  return std::memmove(target, source, size);
}

[[gnu::alias("__tsan_memmove")]] void* __tsan_memcpy(void* target, const void* source, std::size_t size);

}  // extern "C"
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage, bugprone-macro-parentheses)

}  // namespace explore

// The standard library's other forms call these.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void* operator new(std::size_t size) { return explore::allocate_block(size, alignof(std::max_align_t)); }

void* operator new(std::size_t size, std::align_val_t alignment) {
  return explore::allocate_block(size, static_cast<std::size_t>(alignment));
}

void operator delete(void* block) noexcept { explore::free_block(block, CALLER); }
void operator delete(void* block, std::size_t /*size*/) noexcept { explore::free_block(block, CALLER); }

void operator delete(void* block, std::align_val_t /*alignment*/) noexcept {
  explore::free_block(block, CALLER);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#undef CALLER
