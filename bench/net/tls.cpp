#include "bench/net/tls.hpp"

#include "bench/support/harness.hpp"

#include <net/tls/openssl.hpp>

#include <fcntl.h>
#include <openssl/pem.h>
#include <sys/mman.h>

namespace bench {
namespace {

using gyre::detail::own;
using gyre::detail::Owned;

class TlsChannel final : public Channel {
 public:
  TlsChannel(SSL_CTX* context, Descriptor socket) : socket_(std::move(socket)), ssl_(own(SSL_new(context))) {
    SSL_set_fd(ssl_.get(), socket_.get());
    expect(SSL_connect(ssl_.get()) == 1, "the TLS handshake failed");
    checked(::fcntl(socket_.get(), F_SETFL, O_NONBLOCK), "fcntl");
  }

  std::size_t send(std::string_view bytes) override {
    std::size_t size = 0;
    check(SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &size));
    return size;
  }

  std::size_t receive(std::span<char> buffer) override {
    std::size_t size = 0;
    check(SSL_read_ex(ssl_.get(), buffer.data(), buffer.size(), &size));
    return size;
  }

 private:
  void check(int outcome) { expect(outcome == 1 || !SSL_want_nothing(ssl_.get()), "TLS failed"); }

  Descriptor socket_;
  Owned<SSL> ssl_;
};

}  // namespace

std::string make_identity() {
  const Owned<EVP_PKEY> key = own(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  const Owned<X509> certificate = own(X509_new());
  X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0);
  X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3'600);
  X509_set_pubkey(certificate.get(), key.get());
  X509_sign(certificate.get(), key.get(), EVP_sha256());

  const int file = checked(::memfd_create("identity", MFD_CLOEXEC), "memfd_create");
  const Owned<BIO> output = own(BIO_new_fd(file, BIO_NOCLOSE));
  PEM_write_bio_X509(output.get(), certificate.get());
  PEM_write_bio_PrivateKey(output.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  return "/proc/self/fd/" + std::to_string(file);
}

std::unique_ptr<Channel> connect_tls(std::uint16_t port) {
  static const Owned<SSL_CTX> context = [] {
    Owned<SSL_CTX> made = own(SSL_CTX_new(TLS_client_method()));
    SSL_CTX_set_ciphersuites(made.get(), "TLS_AES_128_GCM_SHA256");
    SSL_CTX_set_mode(made.get(), SSL_MODE_ENABLE_PARTIAL_WRITE);
    SSL_CTX_set_read_ahead(made.get(), 1);
    return made;
  }();
  return std::make_unique<TlsChannel>(context.get(), connected_socket(port));
}

}  // namespace bench
