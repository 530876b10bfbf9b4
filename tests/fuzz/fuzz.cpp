#include <tests/fuzz/fuzz.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <random>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz::try_input({reinterpret_cast<const char*>(data), size});
  return 0;
}

namespace fuzz {

void require(bool holds, std::source_location place) {
  if (holds) return;
  fmt::print(stderr, "{}:{}: this does not hold\n", place.file_name(), place.line());
  std::abort();
}

void require_same(std::string_view left, std::string_view right, std::source_location place) {
  if (left != right) fmt::print(stderr, "left:  {:?}\nright: {:?}\n", left, right);
  require(left == right, place);
}

unsigned take_choice(std::string_view& input, unsigned count) {
  if (input.empty()) return 0;
  const auto choice = static_cast<unsigned char>(input.front() - '0');
  input.remove_prefix(1);
  return choice % count;
}

std::string_view take_until(std::string_view& input, char separator) {
  const std::string_view part = input.substr(0, input.find(separator));
  input.remove_prefix(std::min(part.size() + 1, input.size()));
  return part;
}

Pieces cut_up(std::string_view input) {
  std::minstd_rand random(static_cast<std::uint32_t>(std::hash<std::string_view>()(input)));
  Pieces pieces;
  // Each piece costs turns of the loop, so there are few: a piece of any size, then a run of single bytes.
  for (auto runs = 1 + random() % 3; runs > 0 && input.size() > 1; --runs) {
    std::size_t size = 1 + random() % (input.size() - 1);
    for (auto count = 1 + random() % 4; count > 0 && size < input.size(); --count) {
      pieces.push_back(input.substr(0, size));
      input.remove_prefix(size);
      size = 1;
    }
  }
  pieces.push_back(input);
  return pieces;
}

bool is_utf8(std::string_view text) {
  constexpr std::array<std::uint32_t, 5> least_of_size{0, 0, 0x80, 0x800, 0x1'0000};
  for (std::size_t at = 0; at < text.size();) {
    const auto lead = static_cast<unsigned char>(text[at++]);
    if (lead < 0x80) continue;
    const auto size = static_cast<std::size_t>(std::countl_one(lead));
    if (size < 2 || size > 4 || text.size() - at < size - 1) return false;
    std::uint32_t point = lead & (0x7fU >> size);
    for (const std::size_t end = at + size - 1; at < end; ++at) {
      const auto next = static_cast<unsigned char>(text[at]);
      if (next >> 6U != 2) return false;
      point = point << 6U | (next & 0x3fU);
    }
    if (point < least_of_size[size] || point > 0x10'ffff || (point >= 0xd800 && point <= 0xdfff))
      return false;
  }
  return true;
}

}  // namespace fuzz
