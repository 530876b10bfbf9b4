#include "runtime/json/errors.hpp"
#include "runtime/json/storage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace gyre {
namespace {

std::span<Json> items_of(const Json& array) {
  if (array.is_null()) return {};
  if (!array.is_array()) json::mismatch(array, "an array");
  return json::children(json::cell_of(array));
}

}  // namespace

Json Json::array_from(std::span<Json> items) {
  Json array = json::with_capacity(Tag::array, items.size());
  for (Json& item : items) array.push_back(std::move(item));
  return array;
}

std::span<const Json> Json::items() const { return items_of(*this); }

// NOLINTNEXTLINE(readability-make-member-function-const): it grants write access
std::span<Json> Json::items() { return items_of(*this); }

std::size_t Json::size() const {
  if (is_null()) return 0;
  if (!cell_.is_container()) json::mismatch(*this, "an array or an object");
  return cell_.size;
}

const Json& Json::operator[](std::size_t index) const {
  const std::span<const Json> all = items();
  if (index >= all.size()) json::fail(*this, fmt::format("no item {} in an array of {}", index, all.size()));
  return all[index];
}

void Json::push_back(Json item) {
  const std::size_t count = items().size();
  if (is_null() || cell_.block == nullptr || count == cell_.block->capacity) {
    json::move_into_place(*this, json::with_capacity(Tag::array, std::max<std::size_t>(4, 2 * count)));
  }
  cell_.block->append(item.cell_.exchange({}));
  ++cell_.size;
}

void Json::erase(std::size_t index) {
  Json* gap = &(*this)[index];
  *gap = nullptr;
  std::move(gap + 1, cell_.block->cells() + cell_.size, gap);
  --cell_.block->used;
  --cell_.size;
}

}  // namespace gyre
