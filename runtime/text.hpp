#pragma once

#include <algorithm>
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

/// Without the spaces, tabs and line ends around it.
constexpr std::string_view trim(std::string_view text) noexcept {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

/// Removes what stands before the first `separator` from `text`, with the separator, and gives it.
constexpr std::string_view take_until(std::string_view& text, char separator) noexcept {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

}  // namespace gyre::detail
