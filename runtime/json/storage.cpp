#include "runtime/json/storage.hpp"

#include "runtime/json/errors.hpp"
#include "runtime/json/key_index.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <utility>

namespace gyre::json {

struct Slab {
  // Small, because one surviving piece keeps the whole slab.
  static constexpr std::size_t max_bytes = 16UZ * 1024;

  // A slab starts with more shares than it can have pieces, and the arena returns the spare ones when it
  // moves on. So cutting a piece takes no atomic operation.
  static constexpr std::size_t all_shares = max_bytes;

  void give_back(std::size_t count) noexcept {
    // A tree is usually freed whole, and whoever holds all the shares has nobody to race with. Each holder
    // releases its use of the slab, and the last acquires them all.
    if (shares.load(std::memory_order_acquire) == count ||
        shares.fetch_sub(count, std::memory_order_acq_rel) == count) {
      ::operator delete(this);
    }
  }

  std::atomic<std::size_t> shares = all_shares;
};

namespace {

// Frees pieces, with one atomic operation for each run from the same slab.
class Releaser {
 public:
  Releaser() = default;
  Releaser(const Releaser&) = delete;
  Releaser& operator=(const Releaser&) = delete;
  ~Releaser() { flush(); }

  void add(Piece piece) noexcept {
    if (piece.slab_offset == 0) {
      ::operator delete(piece.memory);
      return;
    }
    auto* slab = reinterpret_cast<Slab*>(static_cast<char*>(piece.memory) - piece.slab_offset);
    if (slab != slab_) {
      flush();
      slab_ = slab;
    }
    ++count_;
  }

 private:
  void flush() noexcept {
    if (count_ != 0) slab_->give_back(std::exchange(count_, 0));
  }

  Slab* slab_ = nullptr;
  std::size_t count_ = 0;
};

// Overwrites the head of a block that waits to be freed, so that destruction needs neither recursion nor
// memory.
struct Doomed {
  std::uint32_t used;
  std::uint16_t slab_offset;
  Doomed* next;
};
static_assert(sizeof(Doomed) == sizeof(Block));

}  // namespace

Piece Arena::allocate_elsewhere(std::size_t bytes) {
  expected_ -= std::min(expected_, bytes);
  if (bytes > Slab::max_bytes / 4) return Heap::allocate(bytes);
  const std::size_t size = std::min(sizeof(Slab) + bytes + expected_, Slab::max_bytes);
  auto* slab = new (::operator new(size)) Slab;
  leave_slab();
  slab_ = slab;
  offset_ = sizeof(Slab);
  end_ = size;
  pieces_ = 0;
  return cut(bytes);
}

void Arena::leave_slab() noexcept {
  if (slab_ == nullptr) return;
  // No piece has left this thread yet.
  const std::size_t held = slab_->shares.load(std::memory_order_relaxed) - (Slab::all_shares - pieces_);
  slab_->shares.store(held, std::memory_order_relaxed);
  if (held == 0) ::operator delete(slab_);
}

Json with_capacity(Tag tag, std::size_t capacity) {
  if (capacity > std::numeric_limits<std::uint32_t>::max()) refuse("an array or object is too large");
  Json container;
  cell_of(container) = Cell::of(tag);
  set_block(cell_of(container), static_cast<std::uint32_t>(capacity), Heap());
  return container;
}

void move_into_place(Json& container, Json target) noexcept {
  const Cell& from = cell_of(container);
  Cell& to = cell_of(target);
  to.head |= from.head & Cell::foreign;
  if (from.is_container() && from.block != nullptr) {
    for (const Json& child : children(from)) {
      if (cell_of(child).tag() != Tag::erased) to.block->append(cell_of(child));
    }
    to.size = from.size;
    from.block->used = 0;
  }
  container = std::move(target);
}

}  // namespace gyre::json

void gyre::detail::release(const JsonCell& cell) noexcept {
  json::Releaser releaser;
  json::Doomed* waiting = nullptr;
  const auto drop = [&](const JsonCell& dropped) {
    if (dropped.tag() == JsonTag::long_text) {
      releaser.add({dropped.chars, dropped.slab_offset});
    } else if (dropped.block != nullptr) {
      const JsonBlock head = *dropped.block;
      delete head.index;
      waiting = new (dropped.block) json::Doomed{head.used, dropped.slab_offset, waiting};
    }
  };
  drop(cell);
  while (waiting != nullptr) {
    json::Doomed* block = std::exchange(waiting, waiting->next);
    for (const Json& child : std::span(reinterpret_cast<const Json*>(block + 1), block->used)) {
      if (json::cell_of(child).owns_memory()) drop(json::cell_of(child));
    }
    releaser.add({block, block->slab_offset});
  }
}
