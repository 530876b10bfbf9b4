#pragma once

// What the two sides of the opening handshake share (RFC 6455, section 4).

#include <http/fields.hpp>

namespace gyre::detail::websocket {

inline constexpr std::string_view version = "13";

inline constexpr std::string_view accept_field = "Sec-WebSocket-Accept";
inline constexpr std::string_view extensions_field = "Sec-WebSocket-Extensions";
inline constexpr std::string_view key_field = "Sec-WebSocket-Key";
inline constexpr std::string_view protocol_field = "Sec-WebSocket-Protocol";
inline constexpr std::string_view version_field = "Sec-WebSocket-Version";

/// The values of all the `lines` that are called `name`, as one list. So a field that may stand only once
/// is not valid if it is repeated.
inline std::string joined_field(std::string_view lines, std::string_view name) {
  std::string list;
  while (!lines.empty()) {
    const std::string_view line = take_line(lines);
    if (is_field(line, name)) list.append(list.empty() ? "" : ",").append(split_field(line).value);
  }
  return list;
}

/// Whether the fields of a request or a response say that the connection becomes a WebSocket.
inline bool upgrades_to_websocket(std::string_view lines) {
  return list_has(joined_field(lines, "Upgrade"), "websocket") &&
         list_has(joined_field(lines, "Connection"), "upgrade");
}

}  // namespace gyre::detail::websocket
