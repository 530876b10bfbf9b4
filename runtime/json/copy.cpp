#include "runtime/json/object.hpp"
#include "runtime/json/stack.hpp"
#include "runtime/json/storage.hpp"

namespace gyre {
namespace json {
namespace {

// Copies all but the children of a container, for which it makes room. Returns whether there are any.
bool copy_top(const Cell& from, Cell& to) {
  const bool has_children = from.is_container() && from.size > 0;
  if (from.tag() == Tag::long_text) {
    set_long_text(to, from.text(), Heap());
  } else if (from.is_container()) {
    to = Cell::of(from.tag());
    if (has_children) set_block(to, from.tag() == Tag::object ? 2 * from.size : from.size, Heap());
    to.size = from.size;
  } else {
    to = from;
  }
  to.head = static_cast<std::uint8_t>(from.head & ~Cell::keyed);
  return has_children;
}

struct Copying {
  const Json* next;
  Cell* to;
};

void copy_children(const Cell& from, Cell& to) {
  Stack<Copying> parents;
  parents.push({from.block->cells(), &to});
  while (!parents.empty()) {
    Copying open = parents.pop();
    while (open.to->block->used != open.to->block->capacity) {
      const Cell& child = cell_of(*open.next);
      if (child.tag() == Tag::erased) {
        open.next += child.size;
        continue;
      }
      ++open.next;
      if (Cell& copy = open.to->block->append(); copy_top(child, copy)) {
        parents.push(open);
        open = {child.block->cells(), &copy};
      }
    }
    if (open.to->tag() == Tag::object) finish_object(*open.to);
  }
}

}  // namespace
}  // namespace json

// Delegates so that the destructor frees a copy that fails half-way.
Json::Json(const Json& other) : Json() {
  if (json::copy_top(other.cell_, cell_)) json::copy_children(other.cell_, cell_);
}

}  // namespace gyre
