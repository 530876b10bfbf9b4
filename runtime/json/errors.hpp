#pragma once

#include <gyre/json.hpp>

#include <string>
#include <string_view>

namespace gyre::json {

// Throws for something that a Json cannot hold.
[[noreturn]] void refuse(std::string_view cause);

// Throws an error about `value`, with its key if it is a member.
[[noreturn]] void fail(const Json& value, std::string_view cause);

// Throws because `value` is not what was `expected`.
[[noreturn]] void mismatch(const Json& value, std::string_view expected);

// Text in quotes, made safe for a log: escaped, and cut if it is long.
std::string quote(std::string_view text);

}  // namespace gyre::json
