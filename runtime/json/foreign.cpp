#include "runtime/json/foreign.hpp"

#include "runtime/json/stack.hpp"
#include "runtime/json/storage.hpp"

namespace gyre::json {

void mark_foreign(Json& root) {
  Stack<const Cell*> containers;
  const auto mark = [&](Cell& cell) {
    cell.head |= Cell::foreign;
    if (cell.is_container()) containers.push(&cell);
  };
  mark(cell_of(root));
  while (!containers.empty()) {
    const Cell& container = *containers.pop();
    for (Json& child : children(container)) {
      Cell& cell = cell_of(child);
      if (container.tag() == Tag::array || (cell.head & Cell::keyed) != 0) mark(cell);
    }
  }
}

}  // namespace gyre::json
