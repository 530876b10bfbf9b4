#include <runtime/text.hpp>

#include <cxxabi.h>
#include <fmt/format.h>
#include <simdjson.h>

#include <cstdlib>
#include <memory>

namespace gyre::detail {

std::string to_text(std::chrono::nanoseconds duration) {
  const double seconds = std::chrono::duration<double>(duration).count();
  return seconds < 1 ? fmt::format("{:g} ms", seconds * 1000) : fmt::format("{:g} s", seconds);
}

std::string demangle(const char* name) {
  const std::unique_ptr<char, void (*)(void*)> readable(abi::__cxa_demangle(name, nullptr, nullptr, nullptr),
                                                        std::free);
  return readable ? readable.get() : name;
}

bool is_utf8(std::string_view text) noexcept { return simdjson::validate_utf8(text); }

}  // namespace gyre::detail
