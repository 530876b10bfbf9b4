#include "runtime/json/errors.hpp"

#include "runtime/json/foreign.hpp"
#include "runtime/json/storage.hpp"

#include <fmt/format.h>

namespace gyre::json {
namespace {

std::string describe(const Json& value) {
  switch (value.type()) {
    case Json::Type::string: return "a string";  // Its text may be a secret, and errors get logged.
    case Json::Type::array: return "an array";
    case Json::Type::object: return "an object";
    default: return value.dump();
  }
}

}  // namespace

void refuse(std::string_view cause) { throw Error(Errc::invalid_argument, fmt::format("JSON: {}", cause)); }

void fail(const Json& value, std::string_view cause) {
  const std::uint8_t head = cell_of(value).head;
  const std::string place =
      (head & Cell::keyed) != 0 ? " member " + quote(cell_of(*(&value - 1)).text()) : "";
  throw Error(Errc::wrong_type, fmt::format("JSON{}: {}", place, cause),
              (head & Cell::foreign) != 0 ? foreign_reason : 0);
}

void mismatch(const Json& value, std::string_view expected) {
  fail(value, fmt::format("expected {}, found {}", expected, describe(value)));
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 100;
  return fmt::format("{:?}{}", text.substr(0, longest), text.size() > longest ? "..." : "");
}

}  // namespace gyre::json
