#pragma once

#include <gyre/json.hpp>

#include <string_view>

namespace gyre::json {

// `Json::parse`, with errors that start with `origin`.
Json parse(std::string_view text, const JsonOptions& options, std::string_view origin);

}  // namespace gyre::json
