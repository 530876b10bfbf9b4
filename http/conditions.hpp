#pragma once

// Conditional requests and ranges: RFC 9110, sections 13 and 14.

#include <cstdint>
#include <string_view>

namespace gyre::detail {

/// The status that a request gets, and the bytes that go with it.
struct Selection {
  int status = 200;  ///< Or 206, 304, 412 or 416.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// For a GET or HEAD of a body of `size`, whose validators are among `response_fields`. Several ranges get
/// the whole body.
Selection select_part(std::string_view request_fields, bool is_get, std::string_view response_fields,
                      std::uint64_t size);

}  // namespace gyre::detail
