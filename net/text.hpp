#pragma once

// Cutting up the text of protocols.

#include <algorithm>
#include <string_view>

namespace gyre::detail {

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
