#pragma once

// Where a request from a browser comes from (RFC 6454).

#include <optional>
#include <string_view>

namespace gyre::detail {

class Exchange;

/// An origin as a browser writes it, less a port that is the scheme's own.
struct Origin {
  /// None unless `text` is a scheme and one host, with or without a port. So `null` is none: any page can
  /// make itself that.
  static std::optional<Origin> parse(std::string_view text) noexcept;

  Origin(std::string_view its_scheme, std::string_view its_authority) noexcept;

  bool operator==(const Origin& other) const noexcept;

  std::string_view scheme;
  std::string_view authority;
};

/// Here, or at a proxy that says so. Any client can say it, so it may only make a rule stricter. On the
/// exchange's context.
bool came_over_tls(const Exchange& exchange) noexcept;

}  // namespace gyre::detail
