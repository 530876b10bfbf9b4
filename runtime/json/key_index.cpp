#include "runtime/json/key_index.hpp"

#include <bit>

namespace gyre::json {
namespace {

std::uint32_t hash_of(std::string_view key) noexcept {
  return static_cast<std::uint32_t>(std::hash<std::string_view>()(key));
}

}  // namespace

// A member takes two cells, so the table is at most half full.
KeyIndex::KeyIndex(Block& block)
    : cells_(block.cells()), slots_(std::bit_ceil(std::size_t{block.capacity})) {}

Json* KeyIndex::key_in(Slot slot) const noexcept {
  return slot.value_position == 0 ? nullptr : cells_ + slot.value_position - 1;
}

std::size_t KeyIndex::probe(std::string_view key, std::uint32_t hash) const noexcept {
  for (std::size_t step = 0; step < window; ++step) {
    const std::size_t position = (hash + step) & (slots_.size() - 1);
    const Json* candidate = key_in(slots_[position]);
    if (candidate == nullptr || (slots_[position].hash == hash && holds_key(*candidate, key)))
      return position;
  }
  return slots_.size();
}

Json* KeyIndex::find(std::string_view key) const {
  const std::size_t position = probe(key, hash_of(key));
  if (position < slots_.size()) return key_in(slots_[position]);
  const auto entry = overflow_.find(key);
  return entry != overflow_.end() && holds_key(*entry->second, key) ? entry->second : nullptr;
}

Json* KeyIndex::insert(std::string_view key, Json* place) {
  const std::uint32_t hash = hash_of(key);
  const std::size_t position = probe(key, hash);
  if (position < slots_.size()) {
    Slot& slot = slots_[position];
    if (slot.value_position == 0) slot = {hash, static_cast<std::uint32_t>(place - cells_ + 1)};
    return key_in(slot);
  }
  Json*& entry = overflow_[std::string(key)];
  if (entry == nullptr || !holds_key(*entry, key)) entry = place;
  return entry;
}

}  // namespace gyre::json
