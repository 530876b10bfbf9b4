#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace gyre::json {

// Says where and why `text` is not JSON, which simdjson does not tell. Only text that simdjson refused
// comes here, so this decides the message and never the verdict.
std::optional<std::string> diagnose(std::string_view text, std::size_t max_depth);

}  // namespace gyre::json
