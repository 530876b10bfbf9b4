#include <tests/net/host.hpp>
#include <tests/support/certificates.hpp>
#include <tests/support/process.hpp>

#include <sys/socket.h>

#include <fstream>
#include <regex>

using namespace std::chrono_literals;
using namespace std::string_literals;
using namespace support;
using gyre::Errc;
using gyre::Future;
using gyre::net::ClientTls;
using gyre::net::ServerTls;
using gyre::net::Socket;
using gyre::net::TlsInfo;

namespace {

TlsInfo info_of(const Host& host, const Socket& socket) {
  return host.run([&] { return socket.tls().value_or(TlsInfo()); });
}

std::string text_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::string refusal_of(const Host& host, ServerTls settings) {
  return failure_of(gyre::net::serve(host.context, {.tls = std::move(settings)}, echo)).what();
}

bool has_line(const Process& process, std::string_view text) {
  return std::ranges::any_of(process.output(), [&](const std::string& line) { return contains(line, text); });
}

}  // namespace

TEST_CASE("bytes come back whole over TLS, with a clean end") {
  Host host(each_context_kind());
  const int port = host.serve(echo, {.tls = authority().server()});
  for (const std::size_t size : {0UZ, 1UZ, std::size_t{16'385}, huge}) {
    const Socket socket = host.connect({.port = port, .tls = authority().client()}).get();
    CHECK(host.exchange(socket, pattern(size)).get() == pattern(size));
    socket.closed().get();
  }
  CHECK(host.failures.lines() == Lines{});
}

TEST_CASE("a client verifies the authority and the name") {
  Host host;
  const int port = host.serve(echo, {.tls = authority().server()});
  const gyre::Error unknown = failure_of(host.connect({.port = port, .tls = ClientTls{}}));
  CHECK(unknown.code() == Errc::tls);
  CHECK(contains(unknown.what(), "unable to get local issuer certificate"));

  const auto [certificate, key] = authority().issue("other", "DNS:other.test");
  const int other = host.serve(echo, {.tls = ServerTls{.certificate = certificate, .key = key}});
  const gyre::Error by_name =
      failure_of(host.connect({.port = other, .host = "localhost", .tls = authority().client()}));
  CHECK(contains(by_name.what(), "TLS handshake with localhost at 127.0.0.1:"));
  CHECK(contains(by_name.what(), "hostname mismatch"));
  CHECK(contains(failure_of(host.connect({.port = other, .tls = authority().client()})).what(),
                 "IP address mismatch"));

  ClientTls named = authority().client();
  named.server_name = ".test";
  CHECK(failure_of(host.connect({.port = other, .tls = named})).code() == Errc::invalid_argument);
  named.server_name = "other.test.";
  CHECK(host.connect({.port = other, .tls = named}).result().get());
  CHECK(host.connect({.port = other, .tls = ClientTls{.insecure_skip_verification = true}}).result().get());
}

TEST_CASE("SNI goes with names only, and chooses the certificate") {
  Host host;
  ServerTls settings = authority().server();
  settings.others = {authority().issue("shop", "DNS:*.shop.test")};
  const int port = host.listen({.tls = settings});
  ClientTls client = authority().client();
  CHECK(info_of(host, host.connect({.port = port, .tls = client}).get()).peer_subject == "CN=local");
  const Socket unnamed = host.accepted();
  CHECK(info_of(host, unnamed).server_name.empty());

  client.server_name = "www.shop.test";
  const Socket socket = host.connect({.port = port, .tls = client}).get();
  CHECK(info_of(host, socket).peer_subject == "CN=shop");
  CHECK(info_of(host, socket).peer_certificate == text_of(settings.others[0].certificate));
  CHECK(info_of(host, host.accepted()).server_name == "www.shop.test");
}

TEST_CASE("ALPN takes the server's best, and refuses a client with none of them") {
  Host host;
  ServerTls settings = authority().server();
  settings.protocols = {"new", "old"};
  const int port = host.serve(echo, {.tls = settings});
  ClientTls client = authority().client();
  CHECK(info_of(host, host.connect({.port = port, .tls = client}).get()).protocol.empty());
  client.protocols = {"old", "new"};
  CHECK(info_of(host, host.connect({.port = port, .tls = client}).get()).protocol == "new");
  client.protocols = {"other"};
  CHECK(contains(failure_of(host.connect({.port = port, .tls = client})).what(), "no application protocol"));
  client.protocols = {""};
  CHECK(failure_of(host.connect({.port = port, .tls = client})).code() == Errc::invalid_argument);
}

TEST_CASE("a server can require a client's certificate") {
  Host host(each_context_kind());
  const auto greet = [](const Socket& socket) {
    socket.end("hello " + socket.tls().value_or(TlsInfo()).peer_subject);
  };
  const auto greeting = [&](int port, const gyre::net::TlsIdentity& identity) -> Future<std::string> {
    const ClientTls client{
        .trust = authority().certificate(), .certificate = identity.certificate, .key = identity.key};
    return host.connect({.port = port, .tls = client}).then([](const Socket& socket) {
      return socket.read_all();
    });
  };
  ServerTls settings = authority().server();
  settings.client_authorities = authority().certificate();
  const int strict = host.serve(greet, {.tls = settings});
  settings.allow_anonymous_clients = true;
  const int lenient = host.serve(greet, {.tls = settings});

  const Authority stranger;
  CHECK(greeting(strict, authority().issue("billing", "DNS:billing.test")).get() == "hello CN=billing");
  CHECK(contains(failure_of(greeting(strict, {})).what(), "certificate required"));
  CHECK(greeting(lenient, {}).get() == "hello ");
  CHECK_FALSE(greeting(lenient, stranger.issue("billing", "DNS:billing.test")).result().get());
}

TEST_CASE("a reload changes the certificate for new connections, and a bad one changes nothing") {
  Host host(each_context_kind());
  const Folder folder;
  const auto install = [&](const std::string& name) {
    const auto [certificate, key] = authority().issue(name, "IP:127.0.0.1");
    return folder.write("both.pem", text_of(key) + text_of(certificate));
  };
  const std::string both = install("first");
  const int port = host.serve(echo, {.tls = ServerTls{.certificate = both, .key = both}});
  const auto connect = [&] { return host.connect({.port = port, .tls = authority().client()}).get(); };
  const Socket early = connect();

  install("second");
  host.server.reload_tls().get();
  CHECK(info_of(host, connect()).peer_subject == "CN=second");
  folder.write("both.pem", "half a file");
  CHECK(contains(failure_of(host.server.reload_tls()).what(), both));
  CHECK(info_of(host, connect()).peer_subject == "CN=second");
  CHECK(host.exchange(early, "still here").get() == "still here");
}

TEST_CASE("a bad file fails the listen, with its name and the cause") {
  const Host host;
  const Folder folder;
  const ServerTls good = authority().server();
  const std::string pem = text_of(good.certificate);
  const auto with_certificate = [&](std::string_view content) {
    return refusal_of(host, {.certificate = folder.write("bad.pem", content), .key = good.key});
  };
  const std::string bad = "TLS certificate " + folder / "bad.pem" + ": ";
  CHECK(with_certificate("") == bad + "it is empty");
  CHECK(with_certificate("\x30\x82") == bad + "it holds no certificate in PEM form");
  CHECK(with_certificate(pem + "\xff\xfe-\0-\0-\0"s).starts_with(bad + "it is saved as UTF-16"));
  CHECK(with_certificate(" \n") == bad + "it is empty");
  CHECK(with_certificate("# to do\n") == bad + "it holds only comments");
  const auto lines = std::ranges::count(pem, '\n');
  CHECK(with_certificate(pem + pem.substr(1))
            .starts_with(fmt::format("{}line {}: BEGIN and END", bad, lines + 1)));
  CHECK(with_certificate(pem.substr(0, pem.size() - 1) + pem)
            .starts_with(fmt::format("{}line {}: BEGIN and END", bad, lines)));
  CHECK(with_certificate(pem + pem.substr(pem.find('\n') + 1)) ==
        fmt::format("{}line {}: the BEGIN line before it is missing", bad, 2 * lines - 1));
  CHECK(with_certificate(pem + pem.substr(0, 200)).starts_with(bad + "a certificate in it is damaged"));
  CHECK(refusal_of(host, {.certificate = good.certificate, .key = folder / "none"}) ==
        "TLS key " + folder / "none" + ": No such file or directory");
  CHECK(contains(refusal_of(host, {.certificate = good.certificate, .key = good.certificate}),
                 "no valid private key"));
  CHECK(contains(refusal_of(host, {.certificate = authority().certificate(), .key = good.key}),
                 "it is not the key of"));
  CHECK(contains(refusal_of(host, {}), "both a certificate and its key"));

  Process encrypt(
      {"openssl", "pkey", "-in", good.key, "-aes128", "-passout", "pass:secret", "-out", folder / "locked"});
  REQUIRE(encrypt.wait() == "exit 0");
  CHECK(
      contains(refusal_of(host, {.certificate = good.certificate, .key = folder / "locked"}), "passphrase"));
}

TEST_CASE("no certificate of a bundle is skipped for the way that it was pasted in") {
  Host host;
  const Folder folder;
  const int port = host.serve(echo, {.tls = authority().server()});
  const std::string other = text_of(authority().server().certificate);
  const std::string needed = text_of(authority().certificate());
  int count = 0;
  for (const auto& [before, line_end] : {std::pair{"\n\xef\xbb\xbf", "\n"},
                                         {"  ", "\n  "},
                                         {"", "\r"},
                                         {"", "\n\n"},
                                         {"# -----BEGIN X-----\n", "\n"}}) {
    const std::string bundle = other + before + std::regex_replace(needed, std::regex("\n"), line_end);
    const ClientTls client{.trust = folder.write(std::to_string(++count), bundle)};
    CHECK(host.exchange(host.connect({.port = port, .tls = client}).get(), "x").get() == "x");
  }
}

TEST_CASE("files with a byte-order mark, CRLF or no last line end work") {
  Host host;
  const Folder folder;
  const auto as_on_windows = [&](const char* name, const std::string& path) {
    std::string text = "\xef\xbb\xbf" + std::regex_replace(text_of(path), std::regex("\n"), "\r\n");
    return folder.write(name, text.substr(0, text.size() - 2));
  };
  const ServerTls good = authority().server();
  const int port = host.serve(echo, {.tls = ServerTls{.certificate = as_on_windows("c", good.certificate),
                                                      .key = as_on_windows("k", good.key)}});
  const ClientTls client{.trust = as_on_windows("a", authority().certificate())};
  CHECK(host.exchange(host.connect({.port = port, .tls = client}).get(), "x").get() == "x");
}

TEST_CASE("a silent or plain peer harms nobody, and does not hold up a close") {
  Host host(each_context_kind());
  const int port = host.serve(echo, {.tls = authority().server()});
  Client plain(port);
  plain.send("GET / HTTP/1.1\r\n\r\n");
  Client silent(port);
  CHECK(host.exchange(host.connect({.port = port, .tls = authority().client()}).get(), "x").get() == "x");
  CHECK(eventually([&] { return !plain.is_held(); }));
  host.clock.advance(10s);
  CHECK(silent.is_at_end());

  Client late(port);
  REQUIRE(eventually([&] { return late.is_held(); }));
  host.server.close().get();
  CHECK(eventually([&] { return !late.is_held(); }));

  Future<Socket> waiting = host.connect({.port = host.listen(), .tls = authority().client()});
  const Socket mute = host.accepted();
  CHECK_FALSE(host.read(mute).get().empty());
  host.clock.advance(10s);
  CHECK(failure_of(std::move(waiting)).code() == Errc::timeout);
  CHECK(host.failures.lines() == Lines{});
}

TEST_CASE("an end without close_notify is not taken for a proper one") {
  Host host(each_context_kind());
  const Socket client =
      host.connect({.port = host.listen({.tls = authority().server()}), .tls = authority().client()}).get();
  const Socket server = host.accepted();
  host.run([&] {
    server.write("part");
    server.flush();
    ::shutdown(server.native_descriptor(), SHUT_WR);
  });
  CHECK(host.read(client).get() == "part");
  CHECK(contains(failure_of(host.read(client)).what(), "may have been cut short"));
}

TEST_CASE("openssl s_client talks to the server, at the versions that it allows") {
  Host host;
  const auto greet = [](const Socket& socket) { socket.end("greetings\n"); };
  const auto is_greeted = [&](int port, const char* version) {
    Process client({"openssl", "s_client", "-quiet", "-verify_return_error", "-verify_ip", "127.0.0.1",
                    version, "-cipher", "DEFAULT:@SECLEVEL=0", "-CAfile", authority().certificate(),
                    "-connect", fmt::format("127.0.0.1:{}", port)});
    return client.wait() == "exit 0" && has_line(client, "greetings");
  };
  ServerTls settings = authority().server();
  const int port = host.serve(greet, {.tls = settings});
  CHECK(is_greeted(port, "-tls1_3"));
  CHECK(is_greeted(port, "-tls1_2"));
  CHECK_FALSE(is_greeted(port, "-tls1_1"));
  settings.min_version = gyre::net::TlsVersion::v1_3;
  CHECK_FALSE(is_greeted(host.serve(greet, {.tls = settings}), "-tls1_2"));
}

TEST_CASE("with TLS 1.2, the server keeps to modern ciphers and issues no ticket") {
  Host host;
  const int port =
      host.serve([](const Socket& socket) { socket.end("greetings\n"); }, {.tls = authority().server()});
  const auto shows = [&](const char* cipher, std::string_view text) {
    Process client({"openssl", "s_client", "-ign_eof", "-tls1_2", "-cipher", cipher, "-connect",
                    fmt::format("127.0.0.1:{}", port)});
    client.wait();
    return has_line(client, text);
  };
  CHECK(shows("DEFAULT", "greetings"));
  CHECK_FALSE(shows("DEFAULT", "TLS session ticket"));
  CHECK_FALSE(shows("ECDHE-ECDSA-AES128-SHA", "greetings"));
}

TEST_CASE("the client talks to openssl s_server") {
  const Host host(each_context_kind());
  const ServerTls files = authority().server();
  for (const char* version : {"-tls1_2", "-tls1_3"}) {
    Process server({"openssl", "s_server", "-rev", version, "-accept", "127.0.0.1:0", "-cert",
                    files.certificate, "-key", files.key});
    while (!has_line(server, "ACCEPT ")) REQUIRE(server.read_line());
    const int port = std::stoi(server.output().back().substr(server.output().back().rfind(':') + 1));
    const Socket socket = host.connect({.port = port, .tls = authority().client()}).get();
    socket.write("drawer\n");
    CHECK(host.read(socket).get() == "reward\n");
    CHECK((info_of(host, socket).version == gyre::net::TlsVersion::v1_3) ==
          (version == std::string_view("-tls1_3")));
  }
}
