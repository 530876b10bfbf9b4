#include <tests/explore/engine/address_space.hpp>

#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace explore {
namespace {

constexpr std::size_t stack_size = 256UZ * 1024;
constexpr std::size_t heap_size = 16UZ * 1024 * 1024;

/// Aligned to its size, so that blocks lie the same way in each process.
Bytes reserve(std::size_t size) { return {static_cast<std::byte*>(std::aligned_alloc(size, size)), size}; }

dl_phdr_info main_program() {
  dl_phdr_info program{};
  const auto take_first = [](dl_phdr_info* info, std::size_t /*size*/, void* result) {
    *static_cast<dl_phdr_info*>(result) = *info;
    return 1;
  };
  ::dl_iterate_phdr(take_first, &program);
  return program;
}

}  // namespace

AddressSpace::AddressSpace()
    : stacks_(reserve(most_threads * stack_size)), heap_(reserve(heap_size)), is_freed_(heap_size / grain) {
  const dl_phdr_info program = main_program();
  program_ = reinterpret_cast<std::byte*>(program.dlpi_addr);
  std::byte* end_of_constants = nullptr;
  for (const auto& header : std::span(program.dlpi_phdr, program.dlpi_phnum)) {
    const Bytes segment(program_ + header.p_vaddr, header.p_memsz);
    if (header.p_type == PT_LOAD && (header.p_flags & PF_W) != 0) variables_ = segment;
    if (header.p_type == PT_GNU_RELRO) end_of_constants = segment.data() + segment.size();
    if (header.p_type == PT_TLS) {
      thread_locals_ = {static_cast<std::byte*>(program.dlpi_tls_data), segment.size()};
      fresh_thread_locals_.assign(segment.data(), segment.data() + header.p_filesz);
      fresh_thread_locals_.resize(segment.size());
    }
  }
  variables_ = {std::max(variables_.data(), end_of_constants), variables_.data() + variables_.size()};
  fresh_variables_.assign(variables_.begin(), variables_.end());
}

void AddressSpace::reset() noexcept {
  std::memcpy(variables_.data(), fresh_variables_.data(), variables_.size());
  std::memset(is_freed_.data(), 0, heap_used_ / grain + 1);
  heap_used_ = 0;
}

Bytes AddressSpace::stack(std::size_t thread) const noexcept {
  return stacks_.subspan(thread * stack_size, stack_size);
}

// Each block follows its size, and starts as rubbish that is the same in each run.
void* AddressSpace::allocate(std::size_t size, std::size_t alignment) noexcept {
  alignment = std::max(alignment, grain);
  const std::size_t start = (heap_used_ + sizeof(size) + alignment - 1) / alignment * alignment;
  if (start + size >= heap_.size()) return nullptr;
  heap_used_ = start + size;
  std::memcpy(&heap_[start - sizeof(size)], &size, sizeof(size));
  return std::memset(&heap_[start], 0xAB, size);
}

Bytes AddressSpace::block_at(void* address) noexcept {
  return {static_cast<std::byte*>(address), static_cast<const std::size_t*>(address)[-1]};
}

void AddressSpace::free(Bytes block) noexcept {
  std::memset(&is_freed_[grain_of(block.data())], 1, (block.size() + grain - 1) / grain);
}

std::size_t AddressSpace::offset_of(const void* code) const noexcept {
  return static_cast<std::size_t>(static_cast<const std::byte*>(code) - program_);
}

}  // namespace explore
