#include "runtime/json/object.hpp"

#include "runtime/json/errors.hpp"
#include "runtime/json/key_index.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <bitset>
#include <memory>
#include <utility>

namespace gyre {
namespace json {
namespace {

// Up to this many cells, a scan is about as quick as an index and costs nothing to set up.
constexpr std::uint32_t scan_limit = 128;

std::span<Json> members_of(const Json& object) {
  if (object.is_null()) return {};
  if (!object.is_object()) mismatch(object, "an object");
  return children(cell_of(object));
}

Json* scan(std::span<Json> cells, std::string_view key) noexcept {
  for (std::size_t position = 0; position < cells.size(); position += 2) {
    if (holds_key(cells[position], key)) return &cells[position];
  }
  return nullptr;
}

Json* find_key(const Json& object, std::string_view key) {
  const std::span<Json> cells = members_of(object);
  if (cells.empty()) return nullptr;
  const KeyIndex* index = cell_of(object).block->index;
  return index != nullptr ? index->find(key) : scan(cells, key);
}

std::uint32_t run_length(const Json& json) noexcept {
  return cell_of(json).tag() == Tag::erased ? cell_of(json).size : 0;
}

// Joins the member to the erased runs on both sides, so that iteration crosses them all in one step.
void erase_member(Cell& object, Json* key) noexcept {
  const std::span<Json> cells = children(object);
  Json* first = key == cells.data() ? key : key - run_length(key[-1]);
  Json* last = key + 1 == &cells.back() ? key + 1 : key + 1 + run_length(key[2]);
  for (Json* gone : {key, key + 1}) {
    *gone = nullptr;
    cell_of(*gone) = Cell::of(Tag::erased);
    cell_of(*gone).size = 2;
  }
  cell_of(*first).size = cell_of(*last).size = static_cast<std::uint32_t>(last + 1 - first);
  --object.size;
}

// Tells most new keys from earlier ones by sixteen of their bytes, which spares them a scan.
class KeyFilter {
 public:
  bool may_repeat(const Cell& key) noexcept {
    auto words = std::bit_cast<std::array<std::uint64_t, 2>>(key);
    if (!key.is_short_text()) std::memcpy(words.data(), key.chars + key.size - sizeof(words), sizeof(words));
    const std::size_t bit = ((words[0] + std::rotl(words[1], 29)) * 0x9E3779B97F4A7C15) >> 56U;
    const bool seen = seen_[bit];
    seen_[bit] = true;
    return seen;
  }

 private:
  std::bitset<256> seen_;
};

// `first_like` gives the first cell with the same text as a key.
template <class FirstLike>
void merge_equal_keys(Cell& object, FirstLike first_like) {
  const std::span<Json> cells = children(object);
  for (Json* key = cells.data(); key != cells.data() + cells.size(); key += 2) {
    cell_of(key[1]).head |= Cell::keyed;
    if (Json* first = first_like(key); first != key) [[unlikely]] {
      first[1] = std::move(key[1]);
      erase_member(object, key);
    }
  }
}

void grow(Json& object) {
  move_into_place(object, with_capacity(Tag::object, std::max<std::size_t>(8, 4 * object.size())));
  finish_object(cell_of(object));
}

}  // namespace

void finish_object(Cell& object) {
  Block& block = *object.block;
  if (block.capacity <= scan_limit) {
    KeyFilter filter;
    merge_equal_keys(object, [&](Json* key) {
      return filter.may_repeat(cell_of(*key)) ? scan({block.cells(), key + 2}, cell_of(*key).text()) : key;
    });
    return;
  }
  // Attached last, so that running out of memory leaves a slow object rather than a wrong one.
  auto index = std::make_unique<KeyIndex>(block);
  merge_equal_keys(object, [&](Json* key) { return index->insert(cell_of(*key).text(), key); });
  block.index = index.release();
}

}  // namespace json

Json Json::object_from(Entry* entries, std::size_t count) {
  Json object = json::with_capacity(Tag::object, 2 * count);
  for (Entry& entry : std::span(entries, count)) {
    object.cell_.block->append(Json(entry.key).cell_.exchange({}));
    object.cell_.block->append(entry.value.cell_.exchange({}));
    ++object.cell_.size;
  }
  json::finish_object(object.cell_);
  return object;
}

Json::Members<const Json> Json::members() const { return Members<const Json>(json::members_of(*this)); }

// NOLINTNEXTLINE(readability-make-member-function-const): it grants write access
Json::Members<Json> Json::members() { return Members<Json>(json::members_of(*this)); }

const Json* Json::find(std::string_view key) const {
  const Json* found = json::find_key(*this, key);
  return found != nullptr ? found + 1 : nullptr;
}

const Json& Json::at(std::string_view key) const {
  const Json* member = find(key);
  if (member == nullptr) json::fail(*this, fmt::format("{} is missing", json::quote(key)));
  return *member;
}

const Json& Json::operator[](std::string_view key) const {
  static const Json missing;
  static const Json missing_from_foreign(Cell{.head = Cell::foreign, .integer = 0});
  if (const Json* member = find(key)) return *member;
  return (cell_.head & Cell::foreign) != 0 ? missing_from_foreign : missing;
}

Json& Json::operator[](std::string_view key) {
  if (Json* member = find(key)) return *member;
  Json name(key);  // Before growing, as `key` may point into the old block.
  if (is_null() || cell_.block == nullptr || cell_.block->used == cell_.block->capacity) json::grow(*this);
  json::Block& block = *cell_.block;
  Json* place = block.cells() + block.used;
  if (block.index != nullptr) block.index->insert(name.cell_.text(), place);
  block.append(name.cell_.exchange({}));
  block.append().head = Cell::keyed | (cell_.head & Cell::foreign);
  ++cell_.size;
  return place[1];
}

bool Json::erase(std::string_view key) {
  Json* found = json::find_key(*this, key);
  if (found != nullptr) json::erase_member(cell_, found);
  return found != nullptr;
}

}  // namespace gyre
