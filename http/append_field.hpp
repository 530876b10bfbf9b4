#pragma once

#include <http/fields.hpp>
#include <net/byte_queue.hpp>

namespace gyre::detail {

/// Adds the line of a field whose name and value have been checked.
[[gnu::always_inline]] inline void append_field(ByteQueue& lines, std::string_view name,
                                                std::string_view value) {
  char* out = lines.reserve(name.size() + value.size() + 4);
  out = copy_bytes(copy_bytes(out, name), ": ");
  lines.commit(copy_bytes(copy_bytes(out, value), crlf));
}

}  // namespace gyre::detail
