#pragma once

#include <http/open_beneath.hpp>

#include <memory>
#include <span>

namespace gyre::detail {

/// A file that is ready to be sent, with the fields that describe it. It never changes, so threads can share
/// it.
struct ServedFile {
  /// Up to this size a file is read whole, and closed.
  static constexpr std::size_t largest_in_memory = 256UZ * 1024;

  /// Blocks. The type comes from `name`.
  static ServedFile load(OpenFile file, std::string_view name);

  [[nodiscard]] bool is_in_memory() const noexcept { return !descriptor; }

  /// Fills as much of `buffer` as the file has from `offset`, and gives that size. Blocks, and may throw.
  [[nodiscard]] std::size_t read(std::span<char> buffer, std::uint64_t offset) const;

  std::string name;
  Descriptor descriptor;  ///< None if it is in memory.
  std::uint64_t size = 0;
  std::string_view type;
  std::string contents;
  std::string gzipped;      ///< Empty unless the contents have been compressed ahead.
  std::string validators;   ///< Field lines for conditions and ranges, which a 304 has too.
  std::string description;  ///< Field lines that go with the body.
};

using SharedFile = std::shared_ptr<const ServedFile>;

}  // namespace gyre::detail
