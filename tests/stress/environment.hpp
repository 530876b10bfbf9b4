#pragma once

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace support {

/// The variable's value, or `fallback` if it is not set. Throws unless it is a whole number.
inline std::uint64_t number_from_environment(const char* name, std::uint64_t fallback) {
  const char* set = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets one meanwhile
  if (set == nullptr) return fallback;
  const std::string text = set;
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size()) return number;
  throw std::invalid_argument(std::string(name) + " must be a whole number, not \"" + text + '"');
}

}  // namespace support
