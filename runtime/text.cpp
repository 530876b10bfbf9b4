#include <runtime/text.hpp>

#include <cxxabi.h>
#include <fmt/format.h>
#include <simdjson.h>

#include <cstdlib>
#include <memory>
#include <typeinfo>

namespace gyre::detail {
namespace {

std::string spell_out(const char* name) {
  const std::unique_ptr<char, void (*)(void*)> readable(abi::__cxa_demangle(name, nullptr, nullptr, nullptr),
                                                        std::free);
  return readable ? readable.get() : name;
}

}  // namespace

std::string to_text(std::chrono::nanoseconds duration) {
  const double seconds = std::chrono::duration<double>(duration).count();
  return seconds < 1 ? fmt::format("{:g} ms", seconds * 1000) : fmt::format("{:g} s", seconds);
}

std::string demangle(const char* name) {
  const std::string long_string = spell_out(typeid(std::string).name());
  std::string text = spell_out(name);
  for (std::size_t at = 0; (at = text.find(long_string, at)) != std::string::npos; ++at)
    text.replace(at, long_string.size(), "std::string");
  return text;
}

bool is_utf8(std::string_view text) noexcept { return simdjson::validate_utf8(text); }

}  // namespace gyre::detail
