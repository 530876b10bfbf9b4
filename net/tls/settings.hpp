#pragma once

// What the settings of servers and clients have in common. These calls throw if they cannot work.

#include <gyre/error.hpp>
#include <net/tls/credentials.hpp>

#include <fmt/format.h>

#include <climits>

namespace gyre::detail {

inline Owned<SSL_CTX> make_openssl_context(const SSL_METHOD* method) {
  Owned<SSL_CTX> context = own(SSL_CTX_new(method));
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
  // An idle connection then holds no buffer, and the chain is sent as its file has it.
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  // Whatever is named as trusted is an anchor, even if it is not a root.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context.get()), X509_V_FLAG_PARTIAL_CHAIN);
  return context;
}

inline void trust(SSL_CTX* context, const STACK_OF(X509) * authorities) {
  for (int index = 0; index < sk_X509_num(authorities); ++index) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), sk_X509_value(authorities, index));
  }
}

/// The system's configuration may ask for more, and keeps that.
inline void require_version(SSL* session, net::TlsVersion version) noexcept {
  const int wanted = version == net::TlsVersion::v1_3 ? TLS1_3_VERSION : TLS1_2_VERSION;
  if (SSL_get_min_proto_version(session) < wanted) SSL_set_min_proto_version(session, wanted);
}

/// As ALPN lists them: each behind a byte with its length.
inline std::vector<unsigned char> encode_protocols(const std::vector<std::string>& protocols) {
  std::vector<unsigned char> list;
  for (const std::string& protocol : protocols) {
    if (protocol.empty() || protocol.size() > UCHAR_MAX) {
      throw Error(Errc::invalid_argument,
                  fmt::format("{:?} cannot be a protocol, which has 1 to 255 bytes", protocol));
    }
    list.push_back(static_cast<unsigned char>(protocol.size()));
    list.append_range(protocol);
  }
  return list;
}

inline Duration checked_handshake_timeout(Duration limit) {
  if (limit.count() <= 0) throw Error(Errc::invalid_argument, "TLS's handshake_timeout must be above zero");
  return limit;
}

}  // namespace gyre::detail
