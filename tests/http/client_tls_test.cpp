#include <tests/http/scripted_server.hpp>
#include <tests/support/certificates.hpp>

#include <sys/socket.h>

using namespace support;
using namespace std::chrono_literals;
using gyre::Errc;
using HttpClient = gyre::http::Client;

namespace {

/// Answers with the name that SNI asked for.
int serve_names(const Host& host, gyre::net::ServerTls tls) {
  const auto tell = [](const gyre::http::Request& request) {
    request.response().end(request.tls()->server_name);
  };
  return gyre::http::serve(host.context, {.tls = std::move(tls)}, tell).get().port();
}

enum class Ending : std::uint8_t { close_notify, bare_fin, silence };

/// What a GET comes to, if a TLS server sends `reply`.
gyre::Result<gyre::http::ClientResponse> outcome_of(Host& host, std::string_view reply, Ending ending) {
  const int port = host.listen({.tls = authority().server()});
  auto call =
      HttpClient(host.context, {.tls = authority().client()}).get(fmt::format("https://127.0.0.1:{}/", port));
  const gyre::net::Socket peer = host.accepted();
  host.read(peer).get();
  host.run([&] {
    peer.write(reply);
    peer.flush();
    if (ending == Ending::close_notify) peer.end();
    if (ending == Ending::bare_fin) ::shutdown(peer.native_descriptor(), SHUT_WR);
  });
  return call.result().get();
}

}  // namespace

TEST_CASE("https works, and SNI goes with a name but not with an address") {
  const Host host(each_context_kind());
  const int port = serve_names(host, authority().server());
  const HttpClient client(host.context, {.tls = authority().client()});
  CHECK(client.get(fmt::format("https://LocalHost:{}/", port)).get().body() == "localhost");
  CHECK(client.get(fmt::format("https://127.0.0.1:{}/", port)).get().body().empty());
}

TEST_CASE("a certificate that is not trusted, or is for another name, is refused with the cause") {
  const Host host;
  const std::string untrusted = fmt::format("https://127.0.0.1:{}/", serve_names(host, authority().server()));
  gyre::Error error = failure_of(HttpClient(host.context).get(untrusted));
  CHECK(error.code() == Errc::tls);
  CHECK(contains(error.what(), untrusted));
  CHECK(contains(error.what(), "certificate"));

  const gyre::net::TlsIdentity other = authority().issue("other", "DNS:other.test");
  const int port = serve_names(host, {.certificate = other.certificate, .key = other.key});
  error = failure_of(HttpClient(host.context, {.tls = authority().client()})
                         .get(fmt::format("https://127.0.0.1:{}/", port)));
  CHECK(error.code() == Errc::tls);
  CHECK(contains(error.what(), "mismatch"));
}

TEST_CASE("only a body that ends with its connection needs close_notify") {
  Host host(each_context_kind());
  const std::string whole = response("whole", "Connection: close\r\n");
  CHECK(outcome_of(host, whole, Ending::silence).value().body() == "whole");
  CHECK(outcome_of(host, whole, Ending::bare_fin).value().body() == "whole");
  CHECK(outcome_of(host, "HTTP/1.1 200 OK\r\n\r\nall", Ending::close_notify).value().body() == "all");
  const gyre::Error error = outcome_of(host, "HTTP/1.1 200 OK\r\n\r\nall?", Ending::bare_fin).error();
  CHECK(error.code() == Errc::truncated);
  CHECK(contains(error.what(), "may have been cut short"));
}

TEST_CASE("a redirect from https to http is not followed") {
  Host host;
  const ScriptedServer plain;
  const std::string reply = response("", fmt::format("Location: {}\r\n", plain.url()), 302);
  CHECK(outcome_of(host, reply, Ending::silence).value().status() == 302);
  CHECK_FALSE(plain.has_caller());
}

TEST_CASE("a client's certificate does not follow a redirect to another origin") {
  const Host host;
  const std::string other = fmt::format("https://127.0.0.1:{}/", serve_names(host, authority().server()));
  const auto redirect = [other](const gyre::http::Request& request) {
    request.response().status(302).header("Location", other).end();
  };
  const int port = gyre::http::serve(host.context, {.tls = authority().server()}, redirect).get().port();
  const std::string url = fmt::format("https://127.0.0.1:{}/", port);
  const auto [certificate, key] = authority().issue("caller", "DNS:caller.test");
  const gyre::net::ClientTls known{
      .trust = authority().certificate(), .certificate = certificate, .key = key};
  CHECK(HttpClient(host.context, {.tls = known}).get(url).get().status() == 302);
  CHECK(HttpClient(host.context, {.tls = authority().client()}).get(url).get().status() == 200);
}

TEST_CASE("the call's deadline covers the handshake") {
  const Host host(each_context_kind());
  const ScriptedServer silent;
  auto call =
      HttpClient(host.context, {.tls = authority().client(), .timeout = 2s}).get("https://" + silent.place());
  Peer peer = silent.accept();
  host.clock.advance(2s);
  CHECK(contains(failure_of(std::move(call)).what(), "timed out after 2 s while connecting"));
  CHECK(is_closed(peer));
}
