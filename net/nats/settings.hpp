#pragma once

#include <gyre/nats.hpp>

namespace gyre::detail::nats {

/// A server's URL in its parts.
struct ServerUrl {
  /// Throws unless it names a host. The client would take a missing one for this machine.
  static ServerUrl parse(std::string_view url);

  /// For messages, since it has no credentials.
  [[nodiscard]] std::string place() const { return host + port; }
  [[nodiscard]] std::string text() const { return "nats://" + credentials + place(); }
  [[nodiscard]] bool is_numeric() const noexcept {
    return host.starts_with('[') || host.find_first_not_of("0123456789.") == std::string::npos;
  }

  std::string credentials;  ///< With its `@`, or empty.
  std::string host;
  std::string port;  ///< With its colon, or empty.
  bool is_tls = false;
};

/// Options that have been checked.
struct Settings : gyre::nats::Options {
  /// Throws if they make no sense.
  explicit Settings(gyre::nats::Options options);

  /// The servers, for messages.
  [[nodiscard]] std::string places() const;

  std::vector<ServerUrl> servers;
};

}  // namespace gyre::detail::nats
