#include <http/fields.hpp>

#include <fmt/format.h>

#include <array>
#include <bit>
#include <charconv>
#include <cstring>

namespace gyre::detail {
namespace {

constexpr std::uint8_t in_name = 1;
constexpr std::uint8_t in_value = 2;
constexpr std::uint8_t in_host = 4;
constexpr std::uint8_t in_ipv6 = 8;

constexpr std::array<std::uint8_t, 256> allowed = [] {
  std::array<std::uint8_t, 256> table{};
  for (std::size_t byte = 0; byte < table.size(); ++byte) {
    const char c = to_lower(static_cast<char>(byte));
    const auto is_in = [c](std::string_view marks) {
      return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || marks.contains(c);
    };
    if (is_in("!#$%&'*+-.^_`|~")) table[byte] |= in_name;
    if (is_in("!$%&'()*+-.;=_~")) table[byte] |= in_host;  // a comma would make it two hosts to a proxy
    if (is_in(":.%-_")) table[byte] |= in_ipv6;            // with its zone
    if (c == '\t' || (byte >= ' ' && byte != 0x7f)) table[byte] |= in_value;
  }
  return table;
}();

bool is_allowed(char c, std::uint8_t where) noexcept {
  return (allowed[static_cast<unsigned char>(c)] & where) != 0;
}

bool is_allowed(std::string_view text, std::uint8_t where) noexcept {
  for (const char c : text) where &= allowed[static_cast<unsigned char>(c)];
  return where != 0;
}

using Lanes [[gnu::vector_size(16)]] = unsigned char;
using Words [[gnu::vector_size(16)]] = std::uint64_t;

/// Whether `text` has eight bytes or more, and `test`, which takes sixteen at a time, holds for each.
template <class F>
bool is_long_and_all(std::string_view text, F test) noexcept {
  const auto holds_at = [&](std::size_t first, std::size_t second) {
    std::array<std::uint64_t, 2> words{};
    std::memcpy(words.data(), text.data() + first, 8);
    std::memcpy(words.data() + 1, text.data() + second, 8);
    const auto verdicts = std::bit_cast<Words>(test(std::bit_cast<Lanes>(Words{words[0], words[1]})));
    return (verdicts[0] & verdicts[1]) == UINT64_MAX;
  };
  if (text.size() < 8) return false;
  std::size_t done = 0;
  for (; text.size() - done > 16; done += 16) {
    if (!holds_at(done, done + 8)) return false;
  }
  return holds_at(std::min(done, text.size() - 8), text.size() - 8);  // these may overlap
}

/// A short cut for most names, of fields and of hosts.
bool is_usual_name(std::string_view text) noexcept {
  return is_long_and_all(text, [](Lanes c) {
    return (Lanes((c | 0x20) - 'a') <= 'z' - 'a') | ((Lanes(c - '-') <= '9' - '-') & (c != '/'));
  });
}

/// A short cut for most values.
bool is_printable(std::string_view text) noexcept {
  return is_long_and_all(text, [](Lanes c) { return Lanes(c - ' ') <= '~' - ' '; });
}

[[noreturn, gnu::cold, gnu::noinline]] void refuse_field(std::string_view name) {
  throw invalid_field_error(name);
}

}  // namespace

bool is_token_char(char c) noexcept { return is_allowed(c, in_name); }

bool is_token(std::string_view text) noexcept {
  return is_usual_name(text) || (!text.empty() && is_allowed(text, in_name));
}

bool is_text_char(char c) noexcept { return is_allowed(c, in_value); }

[[gnu::flatten]] bool is_host(std::string_view value) noexcept {
  std::size_t end = value.size();
  while (end > 0 && value[end - 1] >= '0' && value[end - 1] <= '9') --end;
  if (end > 0 && value[end - 1] == ':') value = value.substr(0, end - 1);
  if (is_usual_name(value) || is_allowed(value, in_host)) return true;
  return value.size() > 2 && value.front() == '[' && value.back() == ']' &&
         is_allowed(value.substr(1, value.size() - 2), in_ipv6);
}

std::string unfold(std::string_view lines) {
  std::string unfolded;
  while (!lines.empty()) {
    std::string_view line = take_line(lines);
    if (is_fold(line.front()) && !unfolded.empty()) {
      unfolded.resize(unfolded.size() - crlf.size());
      while (!unfolded.empty() && is_fold(unfolded.back())) unfolded.pop_back();
      unfolded += ' ';
      line.remove_prefix(line.find_first_not_of(" \t"));
    }
    unfolded += line;
  }
  return unfolded;
}

http::Header split_field(std::string_view line) noexcept {
  const std::size_t colon = line.find(':');
  return {.name = line.substr(0, colon), .value = trim(line.substr(colon + 1))};
}

std::vector<http::Header> split_fields(std::string_view lines) {
  std::vector<http::Header> fields;
  fields.reserve(static_cast<std::size_t>(std::ranges::count(lines, '\n')));
  while (!lines.empty()) fields.push_back(split_field(take_line(lines)));
  return fields;
}

std::optional<std::string_view> find_field(std::string_view lines, std::string_view name) noexcept {
  while (!lines.empty()) {
    const std::string_view line = take_line(lines);
    if (is_field(line, name)) return split_field(line).value;
  }
  return std::nullopt;
}

std::optional<std::uint64_t> parse_length(std::string_view text) noexcept {
  std::uint64_t length = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), length);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(length) : std::nullopt;
}

bool list_has(std::string_view list, std::string_view token) noexcept {
  while (true) {
    const std::size_t comma = list.find(',');
    if (equals_ignoring_case(trim(list.substr(0, comma)), token)) return true;
    if (comma == std::string_view::npos) return false;
    list.remove_prefix(comma + 1);
  }
}

[[gnu::flatten]] bool is_valid_field(std::string_view name, std::string_view value) noexcept {
  return is_token(name) && (is_printable(value) || is_allowed(value, in_value));
}

Error invalid_field_error(std::string_view name) {
  if (!is_token(name))
    return {Errc::invalid_argument, fmt::format("{:?} cannot be the name of a header", name)};
  return {Errc::invalid_argument, fmt::format("the value of the header {} holds a control character", name)};
}

[[gnu::flatten]] void check_field(std::string_view name, std::string_view value) {
  if (!is_valid_field(name, value)) [[unlikely]]
    refuse_field(name);
}

}  // namespace gyre::detail
