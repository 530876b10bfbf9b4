#pragma once

// Dates as RFC 9110, section 5.6.7, has them.

#include <array>
#include <ctime>
#include <optional>
#include <string_view>

namespace gyre::detail {

using HttpDate = std::array<char, std::string_view("Sun, 06 Nov 1994 08:49:37 GMT").size()>;

HttpDate format_http_date(std::time_t time);

/// Reads that form, and the two obsolete ones.
std::optional<std::time_t> parse_http_date(std::string_view text);

}  // namespace gyre::detail
