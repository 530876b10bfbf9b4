#include <tests/support/certificates.hpp>

#include <tests/support/process.hpp>

namespace support {
namespace {

void make_certificate(const gyre::net::TlsIdentity& files, const std::string& name, const Lines& more) {
  Lines command{"openssl",   "req",         "-x509",    "-config",
                "/dev/null", "-nodes",      "-days",    "2",
                "-newkey",   "ec",          "-pkeyopt", "ec_paramgen_curve:P-256",
                "-subj",     "/CN=" + name, "-out",     files.certificate,
                "-keyout",   files.key};
  command.append_range(more);
  Process openssl(command);
  if (openssl.wait() != "exit 0") openssl.fail("could not make a certificate");
}

}  // namespace

Authority::Authority() {
  make_certificate({.certificate = certificate(), .key = folder_ / "authority.key"}, "Test authority",
                   {"-addext", "basicConstraints=critical,CA:TRUE", "-addext", "keyUsage=keyCertSign"});
  local_ = issue("local", "DNS:localhost,IP:127.0.0.1");
}

gyre::net::TlsIdentity Authority::issue(const std::string& name, const std::string& hosts) const {
  gyre::net::TlsIdentity files{.certificate = folder_ / (name + ".pem"), .key = folder_ / (name + ".key")};
  make_certificate(
      files, name,
      {"-CA", certificate(), "-CAkey", folder_ / "authority.key", "-addext", "subjectAltName=" + hosts});
  return files;
}

const Authority& authority() {
  static const Authority shared;
  return shared;
}

}  // namespace support
