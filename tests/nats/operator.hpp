#pragma once

#include <string>

namespace support {

/// A NATS operator with one account and one user, whose keys are new.
struct Operator {
  Operator();

  /// For a server that trusts it.
  std::string configuration;
  /// The user's `.creds` file.
  std::string credentials;
  /// Nonces whose signatures by the user start with a zero byte, and with another.
  std::string zero_nonce;
  std::string usual_nonce;
};

}  // namespace support
