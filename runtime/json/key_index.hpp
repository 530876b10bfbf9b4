#pragma once

#include "runtime/json/storage.hpp"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gyre::json {

inline bool holds_key(const Json& candidate, std::string_view key) noexcept {
  const Cell& cell = cell_of(candidate);
  return cell.head == head_for_text(key.size()) && cell.text() == key;
}

// Finds the keys in the block of a large object.
//
// It is a hash table in which a key lies within a few slots of its home, or else in an ordered map. Keys
// that were made to collide therefore cost O(log n) each, whatever the hash function. Slots are never
// freed: one that leads to an erased member just fails to match.
class KeyIndex {
 public:
  // The index of `block`, which it must not outlive, with no keys yet.
  explicit KeyIndex(Block& block);

  // The cell that holds `key`, or null.
  [[nodiscard]] Json* find(std::string_view key) const;

  // Records that `key` is at `place`. If it is already elsewhere, returns that cell instead.
  Json* insert(std::string_view key, Json* place);

 private:
  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t value_position = 0;  // odd, so 0 means free
  };

  static constexpr std::size_t window = 12;

  // The slot that leads to `key`, else the first free one, else `slots_.size()`.
  [[nodiscard]] std::size_t probe(std::string_view key, std::uint32_t hash) const noexcept;
  [[nodiscard]] Json* key_in(Slot slot) const noexcept;

  Json* cells_;
  std::vector<Slot> slots_;
  std::map<std::string, Json*, std::less<>> overflow_;
};

}  // namespace gyre::json
