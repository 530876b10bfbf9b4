#pragma once

#include <gyre/result.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace gyre::detail {

/// An absolute http, https, ws or wss URL (RFC 3986), less its fragment. Each part can go into a request's
/// head as it is.
struct Url {
  /// The pair of schemes that a caller takes.
  enum class Family : std::uint8_t { http, websocket };

  /// Spaces and bytes outside ASCII in the path and query are percent-encoded. Fails with
  /// `Errc::invalid_argument`, and names the URL and its fault.
  static Result<Url> parse(std::string_view text, Family family);

  /// Where `reference`, such as the value of a `Location` header, leads from here.
  [[nodiscard]] Result<Url> resolve(std::string_view reference) const;

  [[nodiscard]] bool has_origin_of(const Url& other) const noexcept {
    return is_secure == other.is_secure && port == other.port && host == other.host;
  }

  /// The whole URL. For errors, `without_query` keeps what may be secret out of the logs.
  [[nodiscard]] std::string to_string() const;
  [[nodiscard]] std::string without_query() const;

  Family family = Family::http;
  bool is_secure = false;
  std::uint16_t port = 0;
  std::string host;       ///< In lower case. An IPv6 address has no brackets.
  std::string authority;  ///< The value of the `Host` header.
  std::string target;     ///< The path and query. It starts with a slash.
};

}  // namespace gyre::detail
