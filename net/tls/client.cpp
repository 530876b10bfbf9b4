#include <net/own_pool.hpp>
#include <net/tls/context.hpp>
#include <net/tls/openssl_session.hpp>
#include <net/tls/settings.hpp>
#include <runtime/os/read_file.hpp>
#include <runtime/runtime_core.hpp>

#include <openssl/x509v3.h>

namespace gyre::detail {
namespace {

using namespace std::chrono_literals;

/// What a client's files held.
struct ClientFiles {
  static ClientFiles read(const net::ClientTls& settings) {
    return {.trust = PemFile::read(settings.trust, "TLS authorities"),
            .certificate = PemFile::read(settings.certificate, "TLS certificate"),
            .key = PemFile::read(settings.key, "TLS key")};
  }
  friend bool operator==(const ClientFiles&, const ClientFiles&) = default;

  PemFile trust;
  PemFile certificate;
  PemFile key;
};

/// `SSL_CTX_set_default_verify_paths` would take a file that it had no descriptor for as one that the system
/// lacks, and the cache would keep that context, which trusts nobody, for good.
void trust_system(SSL_CTX* context) {
  ERR_clear_error();
  X509_LOOKUP* file = X509_STORE_add_lookup(SSL_CTX_get_cert_store(context), X509_LOOKUP_file());
  if (file == nullptr) throw std::bad_alloc();
  X509_LOOKUP_load_file(file, nullptr, X509_FILETYPE_DEFAULT);
  const unsigned long first = ERR_peek_error();
  const int cause = ERR_GET_LIB(first) == ERR_LIB_SYS ? ERR_GET_REASON(first) : 0;
  SSL_CTX_set_default_verify_dir(context);
  SSL_CTX_set_default_verify_store(context);
  ERR_clear_error();
  if (is_systems_failure({cause, std::generic_category()})) {
    throw Error::from_errno(cause, "read the system's TLS authorities");
  }
}

/// A client's files, parsed. Any thread.
struct ClientMaterial {
  explicit ClientMaterial(ClientFiles read) : files(std::move(read)) {
    if (files.trust.content.empty()) {
      trust_system(context.get());
    } else {
      trust(context.get(), parse_certificates(files.trust).get());
    }
    if (!files.certificate.content.empty() || !files.key.content.empty()) {
      credentials.emplace(files.certificate, files.key);
    }
  }

  ClientFiles files;
  Owned<SSL_CTX> context = make_openssl_context(TLS_client_method());
  std::optional<Credentials> credentials;
};

/// Parsing the system's authorities takes tens of milliseconds, so the clients of a runtime share what has
/// been parsed. Named files are read again after a second, which picks up a renewed certificate. Any thread.
class MaterialCache {
 public:
  using Material = std::shared_ptr<const ClientMaterial>;

  /// Null unless it is fresh.
  Material find(const net::ClientTls& settings) {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(key_of(settings));
    return found != entries_.end() && real_now() < found->second.read_at + 1s ? found->second.material
                                                                              : nullptr;
  }

  /// It blocks.
  Material load(const net::ClientTls& settings) {
    ClientFiles files = ClientFiles::read(settings);
    const std::scoped_lock one_at_a_time(parsing_);  // so that a burst of connections parses once
    std::unique_lock lock(mutex_);
    if (entries_.size() > most_entries) entries_.clear();
    const auto found = entries_.find(key_of(settings));
    Material material = found != entries_.end() ? found->second.material : nullptr;
    lock.unlock();
    if (!material || material->files != files) material = std::make_shared<ClientMaterial>(std::move(files));
    lock.lock();
    entries_[key_of(settings)] = {.material = material, .read_at = real_now()};
    return material;
  }

 private:
  using Key = std::array<std::string, 3>;

  struct Entry {
    Material material;
    TimePoint read_at;
  };

  static constexpr std::size_t most_entries = 256;
  static Key key_of(const net::ClientTls& settings) {
    return {settings.trust, settings.certificate, settings.key};
  }

  std::mutex parsing_;
  std::mutex mutex_;
  std::map<Key, Entry> entries_;
};

/// Has OpenSSL verify `host`, and ask for it unless it is an address (RFC 6066, section 3).
bool expect_host(SSL* session, std::string host) {
  if (host.contains('\0')) return false;
  X509_VERIFY_PARAM* check = SSL_get0_param(session);
  const std::string without_zone = host.substr(0, host.find('%'));
  if (X509_VERIFY_PARAM_set1_ip_asc(check, without_zone.c_str()) == 1) return true;
  if (host.ends_with('.')) host.pop_back();
  // OpenSSL would take the first for no check at all, and the second for any name in a domain.
  if (host.empty() || host.starts_with('.')) return false;
  X509_VERIFY_PARAM_set_hostflags(check, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  return X509_VERIFY_PARAM_set1_host(check, host.data(), host.size()) == 1 &&
         SSL_ctrl(session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, host.data()) == 1;
}

class ClientContext final : public TlsContext {
 public:
  ClientContext(MaterialCache::Material material, net::ClientTls settings)
      : material_(std::move(material)),
        settings_(std::move(settings)),
        protocols_(encode_protocols(settings_.protocols)) {
    checked_handshake_timeout(settings_.handshake_timeout);
  }

  Future<Transport> handshake(Context context, Transport transport, std::string host) override {
    if (!settings_.server_name.empty()) host = settings_.server_name;
    Owned<SSL> ssl = own(SSL_new(material_->context.get()));
    require_version(ssl.get(), settings_.min_version);
    SSL_set_connect_state(ssl.get());
    SSL_set_verify(ssl.get(), settings_.insecure_skip_verification ? SSL_VERIFY_NONE : SSL_VERIFY_PEER,
                   nullptr);
    SSL_set_alpn_protos(ssl.get(), protocols_.data(), static_cast<unsigned>(protocols_.size()));
    if (material_->credentials && !material_->credentials->give_to(ssl.get())) {
      return Error(Errc::tls, fmt::format("{}: {}", material_->files.certificate.name, take_openssl_error()));
    }
    if (!expect_host(ssl.get(), host)) {
      ERR_clear_error();
      return Error(Errc::invalid_argument, fmt::format("{:?} cannot be the name of a TLS server", host));
    }
    std::string name = fmt::format("{} at {}", host, transport.peer.to_string());
    return OpenSslSession::handshake(std::move(context), std::move(transport),
                                     std::make_unique<OpenSslSession>(std::move(ssl), nullptr),
                                     settings_.handshake_timeout, std::move(name));
  }

 private:
  MaterialCache::Material material_;
  net::ClientTls settings_;
  std::vector<unsigned char> protocols_;
};

}  // namespace

Future<std::shared_ptr<TlsContext>> load_tls(const Context& context, const net::ClientTls& settings) {
  auto& cache = ContextState::of(context).runtime().service<MaterialCache>();
  const auto make = [settings](MaterialCache::Material material) -> std::shared_ptr<TlsContext> {
    return std::make_shared<ClientContext>(std::move(material), settings);
  };
  if (MaterialCache::Material fresh = cache.find(settings)) {
    return call_for_future<std::shared_ptr<TlsContext>>(make, std::move(fresh));
  }
  return context.execute_blocking([&cache, settings, make] { return make(cache.load(settings)); },
                                  on_own_pool(context, OwnPool::files));
}

}  // namespace gyre::detail
