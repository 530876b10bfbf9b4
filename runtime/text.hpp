#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace gyre::detail {

/// A duration for a message: "250 ms", "1.5 s".
std::string to_text(std::chrono::nanoseconds duration);

/// A C++ name as it stands in the source. Any other name is given back as it is.
std::string demangle(const char* name);

/// Whether `text` is well-formed UTF-8.
bool is_utf8(std::string_view text) noexcept;

}  // namespace gyre::detail
