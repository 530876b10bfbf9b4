#pragma once

// What every target is made of. `scripts/dev fuzz` runs them.

#include <source_location>
#include <string>
#include <string_view>
#include <vector>

namespace fuzz {

/// Each target defines this. It ends the process if the library gets `input` wrong.
void try_input(std::string_view input);

/// Ends the process unless the claim holds, upon which libFuzzer saves the input.
void require(bool holds, std::source_location place = std::source_location::current());

/// The same, and shows both sides.
void require_same(std::string_view left, std::string_view right,
                  std::source_location place = std::source_location::current());

/// Removes the first byte, and makes of it a number below `count`. The digits stand for themselves.
unsigned take_choice(std::string_view& input, unsigned count);

/// Removes what stands before the first `separator`, with the separator, and gives it.
std::string_view take_until(std::string_view& input, char separator);

using Pieces = std::vector<std::string_view>;

/// Cuts `input` at points that follow from its content, so that a saved input fails again.
Pieces cut_up(std::string_view input);

/// By RFC 3629, with none of the library's code.
bool is_utf8(std::string_view text);

}  // namespace fuzz
