#pragma once

// Certificates and keys, from their files. These calls block, and throw an error that names the file.

#include <gyre/net/tls.hpp>
#include <net/tls/openssl.hpp>

namespace gyre::detail {

/// A file and what it held when it was read.
struct PemFile {
  /// `role` is a literal for messages, such as "TLS key". With no path, there is no content.
  static PemFile read(const std::string& path, const char* role);

  [[noreturn]] void refuse(std::string_view cause) const;
  friend bool operator==(const PemFile&, const PemFile&) = default;

  std::string name;
  std::string content;
};

/// At least one.
Owned<STACK_OF(X509)> parse_certificates(const PemFile& file);

/// A certificate, its chain and its key, which OpenSSL has accepted together. Any thread.
class Credentials {
 public:
  Credentials(const PemFile& certificate, const PemFile& key);

  [[nodiscard]] bool is_for(const char* host) const noexcept;

  /// False if OpenSSL refuses.
  [[nodiscard]] bool give_to(SSL* session) const noexcept;

 private:
  Owned<STACK_OF(X509)> chain_;
  Owned<X509> certificate_;
  Owned<EVP_PKEY> key_;
};

}  // namespace gyre::detail
