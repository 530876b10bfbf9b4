// Where the content of a Json lives.
//
// Long text and the children of a container each take one piece of memory, owned by one cell. A piece
// comes from the heap or, when parsed, from a slab that it shares with its neighbours. A slab counts its
// pieces and goes with the last, so any part of a tree may be moved out, even to another thread.
#pragma once

#include <gyre/json.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <span>
#include <string_view>

namespace gyre::json {
class KeyIndex;
}

namespace gyre::detail {

struct JsonAccess {
  static JsonCell& cell(Json& json) noexcept { return json.cell_; }
  static const JsonCell& cell(const Json& json) noexcept { return json.cell_; }
};

// The head of a container's memory. Its cells follow: items, or keys and values in turn.
//
// An erased member keeps its two cells until the block is replaced. The first key of a run of erased cells
// holds the run's length in `size`, and so does its last value. Keys inside a run reach no further than
// its end.
struct JsonBlock {
  std::uint32_t used = 0;
  std::uint32_t capacity = 0;
  json::KeyIndex* index = nullptr;  // owned; only a large object has one

  Json* cells() noexcept { return reinterpret_cast<Json*>(this + 1); }

  // Adds a cell that takes over whatever `content` owns. There must be room.
  JsonCell& append(const JsonCell& content = {}) noexcept {
    return JsonAccess::cell(*new (cells() + used++) Json) = content;
  }
};

}  // namespace gyre::detail

namespace gyre::json {

using Block = detail::JsonBlock;
using Cell = detail::JsonCell;
using Tag = detail::JsonTag;

static_assert(sizeof(Json) == Cell::short_capacity + 1);

// A cell's worth of bytes, which GCC and Clang handle with the target's vector instructions.
using Bytes = unsigned char __attribute__((vector_size(sizeof(Cell))));

// Fills what short text leaves of its cell. As neither this nor the tag needs escaping, the writer can
// check a whole cell at once.
inline constexpr unsigned char short_text_padding = ' ';

inline Cell& cell_of(Json& json) noexcept { return detail::JsonAccess::cell(json); }
inline const Cell& cell_of(const Json& json) noexcept { return detail::JsonAccess::cell(json); }

// The cells of a container, erased ones included.
inline std::span<Json> children(const Cell& container) noexcept {
  if (container.block == nullptr) return {};
  return {container.block->cells(), container.block->used};
}

constexpr std::uint8_t head_for_text(std::size_t size) noexcept {
  if (size > Cell::short_capacity) return static_cast<std::uint8_t>(Tag::long_text);
  return static_cast<std::uint8_t>(static_cast<std::size_t>(Tag::short_text) + size);
}

struct Piece {
  void* memory;
  std::uint16_t slab_offset;
};

// Gives each piece an allocation of its own.
struct Heap {
  static Piece allocate(std::size_t bytes) { return {::operator new(bytes), 0}; }
};

struct Slab;

// Cuts pieces from slabs. The pieces may outlive it, and until it ends they must stay on its thread.
class Arena {
 public:
  explicit Arena(std::size_t expected_bytes) noexcept : expected_(expected_bytes) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() { leave_slab(); }

  Piece allocate(std::size_t bytes) {
    bytes = (bytes + alignof(Json) - 1) & ~(alignof(Json) - 1);
    return bytes <= end_ - offset_ ? cut(bytes) : allocate_elsewhere(bytes);
  }

 private:
  Piece cut(std::size_t bytes) noexcept {
    const Piece piece{reinterpret_cast<char*>(slab_) + offset_, static_cast<std::uint16_t>(offset_)};
    offset_ += bytes;
    ++pieces_;
    return piece;
  }

  Piece allocate_elsewhere(std::size_t bytes);
  void leave_slab() noexcept;

  std::size_t expected_;
  Slab* slab_ = nullptr;
  std::size_t offset_ = 0;
  std::size_t end_ = 0;
  std::size_t pieces_ = 0;
};

// Makes an unmarked null cell hold `text`, which is longer than a cell and shorter than 4 GiB.
template <class Source>
void set_long_text(Cell& cell, std::string_view text, Source&& source) {
  const Piece piece = source.allocate(text.size());
  cell.head = static_cast<std::uint8_t>(Tag::long_text);
  cell.slab_offset = piece.slab_offset;
  cell.size = static_cast<std::uint32_t>(text.size());
  cell.chars = static_cast<char*>(std::memcpy(piece.memory, text.data(), text.size()));
}

// Points a container at a new, empty block.
template <class Source>
Block& set_block(Cell& container, std::uint32_t capacity, Source&& source) {
  const Piece piece = source.allocate(sizeof(Block) + (capacity * sizeof(Json)));
  container.slab_offset = piece.slab_offset;
  container.block = new (piece.memory) Block{.capacity = capacity};
  return *container.block;
}

// An empty array or object with room for `capacity` cells.
Json with_capacity(Tag tag, std::size_t capacity);

// Moves the live cells of a container (or null) to the empty `target`, which then takes its place.
void move_into_place(Json& container, Json target) noexcept;

}  // namespace gyre::json
