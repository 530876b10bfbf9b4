#pragma once

// Percent-coding, as in RFC 3986, section 2.1.

#include <optional>
#include <string>
#include <string_view>

namespace gyre::detail {

/// What a `+` stands for: a space in a query or a form, and itself anywhere else.
enum class Plus : bool { itself, space };

/// None if a `%` lacks its two hexadecimal digits. The result may hold any byte.
std::optional<std::string> percent_decode(std::string_view text, Plus plus = Plus::itself);

/// Escapes all but letters, digits, `-._~` and the characters of `also_kept`.
std::string percent_encode(std::string_view text, std::string_view also_kept = {});

}  // namespace gyre::detail
