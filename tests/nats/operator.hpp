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
};

}  // namespace support
