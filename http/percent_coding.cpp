#include <http/percent_coding.hpp>

#include <fmt/format.h>

#include <charconv>
#include <cstdint>
#include <iterator>

namespace gyre::detail {
namespace {

constexpr bool is_unreserved(char c) noexcept {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' || c == '.' ||
         c == '_' || c == '~';
}

}  // namespace

std::optional<std::string> percent_decode(std::string_view text, Plus plus) {
  std::string decoded(text);
  char* out = decoded.data();
  const char* const end = text.data() + text.size();
  for (const char* in = text.data(); in != end; ++in) {
    if (*in != '%') {
      *out++ = *in == '+' && plus == Plus::space ? ' ' : *in;
      continue;
    }
    std::uint8_t byte = 0;
    if (end - in < 3 || std::from_chars(in + 1, in + 3, byte, 16).ptr != in + 3) return std::nullopt;
    *out++ = static_cast<char>(byte);
    in += 2;
  }
  decoded.resize(static_cast<std::size_t>(out - decoded.data()));
  return decoded;
}

std::string percent_encode(std::string_view text, std::string_view also_kept) {
  std::string encoded;
  encoded.reserve(text.size());
  for (const char c : text) {
    if (is_unreserved(c) || also_kept.contains(c)) {
      encoded += c;
    } else {
      fmt::format_to(std::back_inserter(encoded), "%{:02X}", static_cast<std::uint8_t>(c));
    }
  }
  return encoded;
}

}  // namespace gyre::detail
