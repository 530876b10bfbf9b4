#pragma once

#include <gyre/net/tls.hpp>
#include <tests/support/folder.hpp>

namespace support {

/// An authority and what it signs, made with the `openssl` command.
class Authority {
 public:
  Authority();

  /// The path of its own certificate.
  [[nodiscard]] std::string certificate() const { return folder_ / "authority.pem"; }

  /// A certificate with the common name `name`, for `hosts` as in `subjectAltName`.
  [[nodiscard]] gyre::net::TlsIdentity issue(const std::string& name, const std::string& hosts) const;

  /// The settings of a server for `localhost` and 127.0.0.1, and of a client that trusts it.
  [[nodiscard]] gyre::net::ServerTls server() const {
    return {.certificate = local_.certificate, .key = local_.key};
  }
  [[nodiscard]] gyre::net::ClientTls client() const { return {.trust = certificate()}; }

 private:
  Folder folder_;
  gyre::net::TlsIdentity local_;
};

/// One for all the tests of a program.
const Authority& authority();

}  // namespace support
