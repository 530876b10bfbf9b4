#pragma once

// All that WebSocket needs of libcrypto. Any thread.

#include <array>
#include <string>
#include <string_view>

namespace gyre::detail::websocket {

using Mask = std::array<char, 4>;

/// One that nobody can predict (RFC 6455, section 10.3).
Mask random_mask() noexcept;

/// A value for `Sec-WebSocket-Key`.
std::string random_key();

/// Whether `key` is 16 bytes in base64.
bool is_key(std::string_view key) noexcept;

/// The value of `Sec-WebSocket-Accept` that answers `key`.
std::string accept_value(std::string_view key);

}  // namespace gyre::detail::websocket
