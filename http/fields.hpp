#pragma once

// Header fields as they stand on the wire: lines of `name: value`, each with its CRLF.

#include <gyre/error.hpp>
#include <gyre/http/header.hpp>
#include <runtime/text.hpp>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

namespace gyre::detail {

inline constexpr std::string_view crlf = "\r\n";

constexpr char to_lower(char c) noexcept {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

constexpr bool equals_ignoring_case(std::string_view left, std::string_view right) noexcept {
  return std::ranges::equal(left, right, {}, to_lower, to_lower);
}

constexpr bool starts_with_ignoring_case(std::string_view text, std::string_view prefix) noexcept {
  return equals_ignoring_case(text.substr(0, prefix.size()), prefix);
}

constexpr bool ends_with_ignoring_case(std::string_view text, std::string_view suffix) noexcept {
  return equals_ignoring_case(text.substr(text.size() - std::min(text.size(), suffix.size())), suffix);
}

/// Whether `c` may stand in a field's name.
bool is_token_char(char c) noexcept;

/// Whether `text` has at least one character, and only such.
bool is_token(std::string_view text) noexcept;

/// Whether `c` may stand in a field's value.
bool is_text_char(char c) noexcept;

/// Whether `value` is a host with or without a port, or is empty (RFC 9110, section 7.2).
bool is_host(std::string_view value) noexcept;

/// Whether `line` is a field called `name`.
constexpr bool is_field(std::string_view line, std::string_view name) noexcept {
  return line.size() > name.size() && line[name.size()] == ':' &&
         equals_ignoring_case(line.substr(0, name.size()), name);
}

/// Removes the first line from `lines`, and gives it with its end.
inline std::string_view take_line(std::string_view& lines) noexcept {
  const std::string_view line = lines.substr(0, std::min(lines.find('\n'), lines.size() - 1) + 1);
  lines.remove_prefix(line.size());
  return line;
}

/// Whether a line that starts with `c` goes on with the field before it (RFC 9112, section 5.2).
constexpr bool is_fold(char c) noexcept { return c == ' ' || c == '\t'; }

/// `lines`, with one space for each fold.
std::string unfold(std::string_view lines);

/// The parts of a valid line.
http::Header split_field(std::string_view line) noexcept;

/// Of valid lines.
std::vector<http::Header> split_fields(std::string_view lines);

/// The value of the first of `lines` that is called `name`, in any case.
std::optional<std::string_view> find_field(std::string_view lines, std::string_view name) noexcept;

/// None unless `text` is all decimal digits, and fits.
std::optional<std::uint64_t> parse_length(std::string_view text) noexcept;

/// Whether a comma-separated value has `token`, in any case.
bool list_has(std::string_view list, std::string_view token) noexcept;

/// Whether the name is a token and the value cannot leave its line (RFC 9110, section 5).
bool is_valid_field(std::string_view name, std::string_view value) noexcept;

/// Why a field with this name is not valid.
Error invalid_field_error(std::string_view name);

/// Throws unless the field is valid.
void check_field(std::string_view name, std::string_view value);

}  // namespace gyre::detail
