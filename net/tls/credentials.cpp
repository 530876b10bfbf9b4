#include <net/tls/credentials.hpp>

#include <runtime/os/read_file.hpp>

#include <fmt/format.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>

namespace gyre::detail {
namespace {

/// Many times the bundle of all public authorities.
constexpr std::size_t largest_file = 16UZ * 1024 * 1024;

/// OpenSSL's own would ask the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*is_writing*/, void* /*user*/) { return -1; }

/// What editors, YAML and the joining of files leave around a line: blanks, and a byte-order mark.
std::string_view without_margins(std::string_view line) noexcept {
  line.remove_prefix(std::min(line.find_first_not_of(" \t\xef\xbb\xbf"), line.size()));
  return line.substr(0, line.find_last_not_of(" \t") + 1);
}

/// Whether `line` is `start`, a label and five dashes.
bool is_marker(std::string_view line, std::string_view start) noexcept {
  return line.starts_with(start) && line.find("-----", start.size()) == line.size() - 5;
}

/// OpenSSL skips, in silence, each block whose first line is not exactly in its form. So the lines are put
/// in that form, and a marker that would still be missed is refused.
std::string plain_lines(const PemFile& file, std::string_view text) {
  std::string plain;
  bool is_in_block = false;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const auto end = std::ranges::find_if(text, [](char c) { return c == '\r' || c == '\n'; }) - text.begin();
    const std::string_view line = without_margins(text.substr(0, static_cast<std::size_t>(end)));
    text.remove_prefix(static_cast<std::size_t>(end));
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
    if (line.empty() || line.starts_with('#')) continue;
    if (line.contains("--BEGIN ") || line.contains("--END ")) {
      if (!is_marker(line, "-----BEGIN ") && !is_marker(line, "-----END ")) {
        file.refuse(fmt::format(
            "line {}: BEGIN and END each need a line of their own, with five dashes on each side", number));
      }
      if (is_marker(line, "-----BEGIN ") == is_in_block) {
        file.refuse(
            fmt::format("line {}: the {} line before it is missing", number, is_in_block ? "END" : "BEGIN"));
      }
      is_in_block = !is_in_block;
    }
    plain.append(line).append("\n");
  }
  return plain;
}

Owned<BIO> source_of(const PemFile& file) {
  ERR_clear_error();
  return own(BIO_new_mem_buf(file.content.data(), static_cast<int>(file.content.size())));
}

Owned<EVP_PKEY> parse_key(const PemFile& file) {
  Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(source_of(file).get(), nullptr, no_passphrase, nullptr));
  ERR_clear_error();
  if (key) return key;
  const bool has_passphrase = file.content.contains("ENCRYPTED");
  file.refuse(has_passphrase ? "it needs a passphrase" : "it holds no valid private key in PEM form");
}

}  // namespace

PemFile PemFile::read(const std::string& path, const char* role) {
  if (path.empty()) return {.name = role, .content = {}};
  PemFile file{.name = fmt::format("{} {}", role, path), .content = {}};
  const std::string text = read_whole_file(path, file.name, largest_file).value();
  // Only a part may be, if it was appended with another tool.
  if (text.contains(std::string_view("-\0-\0-", 5))) {
    file.refuse("it is saved as UTF-16, and must be ASCII or UTF-8");
  }
  file.content = plain_lines(file, text);
  if (file.content.empty()) file.refuse(!text.contains('#') ? "it is empty" : "it holds only comments");
  return file;
}

void PemFile::refuse(std::string_view cause) const {
  throw Error(Errc::tls, fmt::format("{}: {}", name, cause));
}

Owned<STACK_OF(X509)> parse_certificates(const PemFile& file) {
  const Owned<BIO> source = source_of(file);
  Owned<STACK_OF(X509)> certificates = own(sk_X509_new_null());
  while (X509* certificate = PEM_read_bio_X509_AUX(source.get(), nullptr, no_passphrase, nullptr)) {
    sk_X509_push(certificates.get(), certificate);
  }
  // That is how the end of the file shows.
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    file.refuse("a certificate in it is damaged: " + take_openssl_error());
  }
  ERR_clear_error();
  if (sk_X509_num(certificates.get()) == 0) file.refuse("it holds no certificate in PEM form");
  return certificates;
}

Credentials::Credentials(const PemFile& certificate, const PemFile& key) {
  if (certificate.content.empty() || key.content.empty()) {
    throw Error(Errc::invalid_argument, "TLS needs the paths of both a certificate and its key");
  }
  chain_ = parse_certificates(certificate);
  certificate_.reset(sk_X509_shift(chain_.get()));
  key_ = parse_key(key);
  if (X509_check_private_key(certificate_.get(), key_.get()) != 1) {
    ERR_clear_error();
    key.refuse("it is not the key of the first in the " + certificate.name);
  }
  // A key that is too weak would otherwise fail only in each handshake.
  const Owned<SSL> trial = own(SSL_new(own(SSL_CTX_new(TLS_method())).get()));
  if (!give_to(trial.get())) certificate.refuse(take_openssl_error());
}

bool Credentials::is_for(const char* host) const noexcept {
  return X509_check_host(certificate_.get(), host, 0, 0, nullptr) == 1;
}

bool Credentials::give_to(SSL* session) const noexcept {
  return SSL_use_cert_and_key(session, certificate_.get(), key_.get(), chain_.get(), 1) == 1;
}

}  // namespace gyre::detail
