#include <runtime/checker/environment.hpp>

#include <gyre/error.hpp>

#include <fmt/format.h>

#include <charconv>
#include <cstdlib>

namespace gyre::detail {
namespace {

/// Empty if it is not set.
std::string_view variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): Gyre never changes the environment
  return value != nullptr ? value : "";
}

[[noreturn]] void refuse(const char* name, std::string_view expected) {
  throw Error(Errc::invalid_argument, fmt::format("{}=\"{}\": expected {}", name, variable(name), expected));
}

void read_duration(const char* name, Duration& duration) {
  const std::string_view text = variable(name);
  if (text.empty()) return;
  std::int64_t number = 0;
  const char* unit_start = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  const std::string_view unit(unit_start, std::to_address(text.end()));
  if (number <= 0 || (unit != "ms" && unit != "s"))
    refuse(name, "a whole number above zero and a unit, as in 500ms or 2s");
  duration =
      unit == "s" ? Duration(std::chrono::seconds(number)) : Duration(std::chrono::milliseconds(number));
}

}  // namespace

void apply_environment(CheckerOptions& options) {
  if (const std::string_view value = variable("GYRE_CHECKER"); !value.empty()) {
    if (value != "on" && value != "off") refuse("GYRE_CHECKER", "on or off");
    options.enabled = value == "on";
  }
  read_duration("GYRE_CHECKER_INTERVAL", options.interval);
  read_duration("GYRE_CHECKER_LOOP_LIMIT", options.loop_limit);
  read_duration("GYRE_CHECKER_WORKER_LIMIT", options.worker_limit);
  read_duration("GYRE_CHECKER_TRACE_AFTER", options.trace_after);
}

}  // namespace gyre::detail
