#include <tests/http/frames.hpp>
#include <tests/support/certificates.hpp>

using namespace support;
using gyre::Errc;
using gyre::http::connect_websocket;
using gyre::http::WebSocket;

namespace {

std::string serve_echo(const Site& site, const gyre::net::ServerTls& tls) {
  const auto server = gyre::http::serve(site.context, {.tls = tls}, gyre::http::websocket(echo)).get();
  return fmt::format("wss://127.0.0.1:{}/", server.port());
}

}  // namespace

TEST_CASE("wss carries messages of any size, and closes with nothing left open") {
  const Site site(each_context_kind());
  const std::string url = serve_echo(site, authority().server());
  const std::size_t descriptors = open_descriptors();
  const WebSocket socket = connect_websocket(site.context, url, {.tls = authority().client()}).get();
  const std::initializer_list<std::size_t> sizes{0, 5, 20'000, 3'000'000, 1};
  for (const std::size_t size : sizes) socket.send_binary(pattern(size));
  for (const std::size_t size : sizes) CHECK((receive(socket).get()->view() == pattern(size)));
  socket.close().get();
  CHECK(socket.closed().get().code == 1000);
  CHECK(eventually([&] { return open_descriptors() == descriptors; }));
}

TEST_CASE("a certificate that is not trusted, or is for another name, is refused") {
  const Site site(ContextKind::loop);
  CHECK(failure_of(connect_websocket(site.context, serve_echo(site, authority().server()))).code() ==
        Errc::tls);

  const gyre::net::TlsIdentity other = authority().issue("other", "DNS:other.test");
  const std::string url = serve_echo(site, {.certificate = other.certificate, .key = other.key});
  const gyre::Error error = failure_of(connect_websocket(site.context, url, {.tls = authority().client()}));
  CHECK(error.code() == Errc::tls);
  CHECK(contains(error.what(), url));
  CHECK(contains(error.what(), "mismatch"));
}

TEST_CASE("a page without TLS is from another origin than a server with it") {
  const Site site(ContextKind::loop);
  const std::string url = serve_echo(site, authority().server());
  const auto from = [&](const char* origin) {
    return connect_websocket(
        site.context, url, {.headers = {{"Host", "test"}, {"Origin", origin}}, .tls = authority().client()});
  };
  CHECK(failure_of(from("http://test")).reason() == 403);
  CHECK_NOTHROW(from("https://test").get());
}
