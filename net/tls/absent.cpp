#include <net/tls/context.hpp>

namespace gyre::detail {
namespace {

Error left_out() {
  return {Errc::invalid_argument, "this build of Gyre has no TLS: set it up with -Dtls=enabled"};
}

}  // namespace

Future<std::shared_ptr<TlsContext>> load_tls(const Context& /*context*/, const net::ServerTls& /*settings*/) {
  return left_out();
}

Future<std::shared_ptr<TlsContext>> load_tls(const Context& /*context*/, const net::ClientTls& /*settings*/) {
  return left_out();
}

}  // namespace gyre::detail
