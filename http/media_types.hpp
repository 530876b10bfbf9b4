#pragma once

#include <string_view>

namespace gyre::detail {

/// The `Content-Type` for a file's name, by its extension in any case. Text is taken to be UTF-8.
std::string_view media_type_of(std::string_view name) noexcept;

}  // namespace gyre::detail
