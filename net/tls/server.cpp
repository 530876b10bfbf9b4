#include <net/own_pool.hpp>
#include <net/tls/context.hpp>
#include <net/tls/openssl_session.hpp>
#include <net/tls/settings.hpp>

#include <algorithm>

namespace gyre::detail {
namespace {

class ServerContext final : public TlsContext, public std::enable_shared_from_this<ServerContext> {
 public:
  explicit ServerContext(const net::ServerTls& settings)
      : protocols_(encode_protocols(settings.protocols)),
        min_version_(settings.min_version),
        handshake_timeout_(checked_handshake_timeout(settings.handshake_timeout)) {
    add({.certificate = settings.certificate, .key = settings.key});
    for (const net::TlsIdentity& other : settings.others) add(other);
    SSL_CTX_set_cert_cb(context_.get(), choose_credentials, this);
    if (!protocols_.empty()) SSL_CTX_set_alpn_select_cb(context_.get(), choose_protocol, this);
    if (!settings.client_authorities.empty()) verify_clients(settings);
    SSL_CTX_set_num_tickets(context_.get(), 1);
    // For TLS 1.2, only what 1.3 also has: a key exchange with forward secrecy, and authenticated encryption.
    SSL_CTX_set_cipher_list(context_.get(), "ECDHE+AESGCM:ECDHE+CHACHA20");
  }

  Future<Transport> handshake(Context context, Transport transport, std::string /*host*/) override {
    Owned<SSL> ssl = own(SSL_new(context_.get()));
    require_version(ssl.get(), min_version_);
    SSL_set_accept_state(ssl.get());
    std::string name = transport.peer.to_string();
    return OpenSslSession::handshake(std::move(context), std::move(transport),
                                     std::make_unique<OpenSslSession>(std::move(ssl), shared_from_this()),
                                     handshake_timeout_, std::move(name));
  }

 private:
  void add(const net::TlsIdentity& files) {
    const PemFile certificate = PemFile::read(files.certificate, "TLS certificate");
    credentials_.emplace_back(certificate, PemFile::read(files.key, "TLS key"));
  }

  void verify_clients(const net::ServerTls& settings) {
    const auto authorities =
        parse_certificates(PemFile::read(settings.client_authorities, "TLS authorities"));
    trust(context_.get(), authorities.get());
    for (int index = 0; index < sk_X509_num(authorities.get()); ++index) {
      SSL_CTX_add_client_CA(context_.get(), sk_X509_value(authorities.get(), index));
    }
    const int insistence = settings.allow_anonymous_clients ? 0 : SSL_VERIFY_FAIL_IF_NO_PEER_CERT;
    SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER | insistence, nullptr);
    // Without any, a server that verifies clients fails each handshake that resumes a session.
    const unsigned char session_context = 0;
    SSL_CTX_set_session_id_context(context_.get(), &session_context, 1);
  }

  static int choose_credentials(SSL* session, void* self) noexcept {
    // A ticket of TLS 1.2 holds its session's secret, under a key that lives as long as the server.
    if (SSL_version(session) < TLS1_3_VERSION) SSL_set_options(session, SSL_OP_NO_TICKET);
    const std::vector<Credentials>& all = static_cast<const ServerContext*>(self)->credentials_;
    const char* host = SSL_get_servername(session, TLSEXT_NAMETYPE_host_name);
    const auto found =
        std::ranges::find_if(all, [&](const auto& each) { return host != nullptr && each.is_for(host); });
    return (found != all.end() ? *found : all.front()).give_to(session) ? 1 : 0;
  }

  static int choose_protocol(SSL* /*session*/, const unsigned char** chosen, unsigned char* size,
                             const unsigned char* offer, unsigned offer_size, void* self) noexcept {
    const std::vector<unsigned char>& own_list = static_cast<const ServerContext*>(self)->protocols_;
    const int outcome = SSL_select_next_proto(const_cast<unsigned char**>(chosen), size, own_list.data(),
                                              static_cast<unsigned>(own_list.size()), offer, offer_size);
    return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
  }

  Owned<SSL_CTX> context_ = make_openssl_context(TLS_server_method());
  std::vector<Credentials> credentials_;
  std::vector<unsigned char> protocols_;
  net::TlsVersion min_version_;
  Duration handshake_timeout_;
};

}  // namespace

Future<std::shared_ptr<TlsContext>> load_tls(const Context& context, const net::ServerTls& settings) {
  return context.execute_blocking(
      [settings]() -> std::shared_ptr<TlsContext> { return std::make_shared<ServerContext>(settings); },
      on_own_pool(context, OwnPool::files));
}

}  // namespace gyre::detail
