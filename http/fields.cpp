#include <http/fields.hpp>

#include <fmt/format.h>

#include <array>

namespace gyre::detail {
namespace {

constexpr std::uint8_t in_name = 1;
constexpr std::uint8_t in_value = 2;

constexpr std::array<std::uint8_t, 256> allowed = [] {
  std::array<std::uint8_t, 256> table{};
  for (std::size_t byte = 0; byte < table.size(); ++byte) {
    const char c = to_lower(static_cast<char>(byte));
    const bool is_token = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ||
                          std::string_view("!#$%&'*+-.^_`|~").find(c) != std::string_view::npos;
    const bool is_text = c == '\t' || (byte >= ' ' && byte != 0x7f);
    table[byte] = static_cast<std::uint8_t>((is_token ? in_name : 0) | (is_text ? in_value : 0));
  }
  return table;
}();

bool is_allowed(std::string_view text, std::uint8_t where) noexcept {
  for (const char c : text) where &= allowed[static_cast<unsigned char>(c)];
  return where != 0;
}

std::string_view trim(std::string_view text) noexcept {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

}  // namespace

http::Header split_field(std::string_view line) noexcept {
  const std::size_t colon = line.find(':');
  return {.name = line.substr(0, colon), .value = trim(line.substr(colon + 1))};
}

bool list_has(std::string_view list, std::string_view token) noexcept {
  while (true) {
    const std::size_t comma = list.find(',');
    if (equals_ignoring_case(trim(list.substr(0, comma)), token)) return true;
    if (comma == std::string_view::npos) return false;
    list.remove_prefix(comma + 1);
  }
}

void check_field(std::string_view name, std::string_view value) {
  if (name.empty() || !is_allowed(name, in_name)) [[unlikely]] {
    throw Error(Errc::invalid_argument, fmt::format("{:?} cannot be the name of a header", name));
  }
  if (!is_allowed(value, in_value)) [[unlikely]] {
    throw Error(Errc::invalid_argument,
                fmt::format("the value of the header {} holds a control character", name));
  }
}

}  // namespace gyre::detail
