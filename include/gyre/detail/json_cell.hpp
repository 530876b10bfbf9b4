#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace gyre::detail {

struct JsonBlock;

// NOLINTNEXTLINE(readability-enum-initial-value): only the last value matters
enum class JsonTag : std::uint8_t {
  null,
  boolean,
  integer,
  large_integer,  // 2^63 and above, so that each integer has one form
  real,
  erased,  // the key or value of a member that is gone
  long_text,
  array,
  object,
  short_text = 0x40,  // plus the length
};

// The sixteen bytes of a Json. Short text takes the place of all that follows `head`.
struct JsonCell {
  static constexpr std::size_t short_capacity = 15;

  // Marks a member's value, whose key is the cell before it. That lets an error name the key. The mark
  // belongs to the place, so it stays behind when the value moves.
  static constexpr std::uint8_t keyed = 0x80;

  // Marks a value that came from outside, whose sender is to blame if it is not what it is read as. This mark
  // goes with the value.
  static constexpr std::uint8_t foreign = 0x20;

  std::uint8_t head = 0;  // a JsonTag, and perhaps the marks
  std::uint8_t unused = 0;
  std::uint16_t slab_offset = 0;  // where `chars` or `block` lies in its slab; 0 if it is in none
  std::uint32_t size = 0;         // bytes of long text, items or members; erased: see JsonBlock
  union {
    std::int64_t integer = 0;
    std::uint64_t large_integer;
    double real;
    char* chars;
    JsonBlock* block;  // null until there is something to hold
  };

  static JsonCell of(JsonTag tag) noexcept {
    JsonCell cell;
    cell.head = static_cast<std::uint8_t>(tag);
    return cell;
  }

  static JsonCell of(JsonTag tag, std::int64_t integer) noexcept {
    JsonCell cell = of(tag);
    cell.integer = integer;
    return cell;
  }

  static JsonCell of(std::uint64_t number) noexcept {
    if (number <= INT64_MAX) return of(JsonTag::integer, static_cast<std::int64_t>(number));
    JsonCell cell = of(JsonTag::large_integer);
    cell.large_integer = number;
    return cell;
  }

  [[nodiscard]] JsonTag tag() const noexcept { return static_cast<JsonTag>(head & ~(keyed | foreign)); }
  [[nodiscard]] bool is_short_text() const noexcept { return tag() >= JsonTag::short_text; }
  [[nodiscard]] bool is_container() const noexcept {
    return tag() == JsonTag::array || tag() == JsonTag::object;
  }
  [[nodiscard]] bool owns_memory() const noexcept { return tag() == JsonTag::long_text || is_container(); }

  [[nodiscard]] std::string_view text() const noexcept {
    if (!is_short_text()) return {chars, size};
    return {reinterpret_cast<const char*>(this) + 1, head & short_capacity};
  }

  // Swaps in other content and returns the old, leaving the `keyed` mark where it is.
  JsonCell exchange(JsonCell content) noexcept {
    JsonCell old = *this;
    content.head |= head & keyed;
    old.head = static_cast<std::uint8_t>(old.head & ~keyed);
    *this = content;
    return old;
  }
};

// Frees all that a cell owns.
void release(const JsonCell& cell) noexcept;

}  // namespace gyre::detail
