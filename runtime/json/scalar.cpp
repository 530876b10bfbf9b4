// Making and reading booleans, numbers and strings.
#include "runtime/json/errors.hpp"
#include "runtime/json/storage.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <bit>
#include <cmath>
#include <limits>
#include <utility>

namespace gyre {
namespace {

using json::Cell;
using json::Tag;

std::uint64_t magnitude(const Cell& cell) noexcept {
  if (cell.tag() == Tag::large_integer) return cell.large_integer;
  const auto bits = static_cast<std::uint64_t>(cell.integer);
  return cell.integer < 0 ? 0 - bits : bits;
}

template <class Real>
Real read_real(const Json& value, std::string_view expected) {
  if (!value.is_number()) json::mismatch(value, "a number");
  const Cell& cell = json::cell_of(value);
  if (cell.tag() == Tag::real) {
    const auto rounded = static_cast<Real>(cell.real);
    if (std::isinf(rounded) || (rounded == 0 && cell.real != 0)) json::mismatch(value, expected);
    return rounded;
  }
  const std::uint64_t bits = magnitude(cell);
  const int significant = 64 - std::countl_zero(bits) - std::countr_zero(bits);
  if (significant > std::numeric_limits<Real>::digits) json::mismatch(value, expected);
  return cell.tag() == Tag::integer ? static_cast<Real>(cell.integer) : static_cast<Real>(bits);
}

}  // namespace

Json::Json(std::string_view text) {
  if (text.size() > std::numeric_limits<std::uint32_t>::max()) json::refuse("a string is 4 GiB or longer");
  if (!simdjson::validate_utf8(text)) json::refuse("a string or key is not valid UTF-8");
  if (text.size() > Cell::short_capacity) {
    json::set_long_text(cell_, text, json::Heap());
    return;
  }
  auto* bytes = reinterpret_cast<char*>(&cell_);
  std::memset(bytes, json::short_text_padding, sizeof(Cell));
  text.copy(bytes + 1, text.size());
  cell_.head = json::head_for_text(text.size());
}

Json::Cell Json::real_cell(double number) {
  if (!std::isfinite(number)) json::refuse(fmt::format("a number must be finite, and this is {}", number));
  Cell cell = Cell::of(Tag::real);
  cell.real = number;
  return cell;
}

Json::Type Json::type() const noexcept {
  switch (cell_.tag()) {
    case Tag::null:
    case Tag::erased: return Type::null;
    case Tag::boolean: return Type::boolean;
    case Tag::integer:
    case Tag::large_integer:
    case Tag::real: return Type::number;
    case Tag::array: return Type::array;
    case Tag::object: return Type::object;
    default: return Type::string;
  }
}

bool Json::read_bool() const {
  if (!is_bool()) json::mismatch(*this, "true or false");
  return cell_.integer != 0;
}

float Json::read_float() const { return read_real<float>(*this, "a number that fits a float"); }

double Json::read_double() const { return read_real<double>(*this, "a number that fits a double"); }

std::uint64_t Json::read_integer(std::int64_t min, std::uint64_t max) const {
  if (cell_.tag() == Tag::large_integer && cell_.large_integer <= max) return cell_.large_integer;
  // From 2^53 on, a whole double may be what parsing made of another integer.
  const bool whole =
      cell_.tag() == Tag::real && std::abs(cell_.real) < 0x1p53 && std::trunc(cell_.real) == cell_.real;
  if (whole || cell_.tag() == Tag::integer) {
    const std::int64_t number = whole ? static_cast<std::int64_t>(cell_.real) : cell_.integer;
    if (number >= min && std::cmp_less_equal(number, max)) return static_cast<std::uint64_t>(number);
  }
  json::mismatch(*this, is_number() ? fmt::format("an integer from {} to {}", min, max) : "an integer");
}

std::string_view Json::read_text() const {
  if (!is_string()) json::mismatch(*this, "a string");
  return cell_.text();
}

}  // namespace gyre
