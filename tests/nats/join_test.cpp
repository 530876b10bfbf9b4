// Options, credentials and TLS.

#include <net/nats/settings.hpp>
#include <tests/nats/operator.hpp>
#include <tests/nats/servers.hpp>

#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>

using namespace support;
using namespace std::chrono_literals;
using gyre::Errc;
using gyre::nats::Options;

namespace {

const TextAddress echo{"echo"};

gyre::Error refusal_of(Options options) {
  gyre::Runtime runtime{{.loops = 1}};
  return failure_of(gyre::nats::join(runtime, std::move(options), echo));
}

bool works(Options options) {
  Node node(std::move(options), echo);
  node.consume(echo, echo_back);
  return node.bus.request(echo, "hello").get() == "hello";
}

/// The sockets that a program would inherit from this process.
int inheritable_sockets() {
  int count = 0;
  for (int descriptor = 0; descriptor < 1024; ++descriptor) {
    struct stat file{};
    if (::fcntl(descriptor, F_GETFD) == 0 && ::fstat(descriptor, &file) == 0 && S_ISSOCK(file.st_mode))
      ++count;
  }
  return count;
}

/// A certificate that signs itself.
struct Identity {
  explicit Identity(const std::string& name) {
    Process openssl({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                     "-nodes", "-days", "2", "-subj", "/CN=test", "-addext", "subjectAltName=" + name,
                     "-keyout", key, "-out", certificate});
    if (openssl.wait() != "exit 0") openssl.fail("it made no certificate");
  }

  [[nodiscard]] std::string configuration(std::string_view more = "") const {
    return fmt::format("tls {{\n cert_file: \"{}\"\n key_file: \"{}\"\n timeout: 20\n{}\n}}", certificate,
                       key, more);
  }

  Folder folder;
  std::string certificate = folder / "certificate.pem";
  std::string key = folder / "key.pem";
};

}  // namespace

TEST_CASE("joining leaves SIGPIPE as the host had it") {
  const auto before = std::signal(SIGPIPE, SIG_DFL);
  const NatsServer nats;
  CHECK(works(options_for(nats.url())));
  CHECK((std::signal(SIGPIPE, before) == SIG_DFL));
}

TEST_CASE("the connection is close-on-exec, also when it is made again") {
  const CapturedLog log;
  NatsServer nats;
  const int before = inheritable_sockets();
  const Node node(nats, echo);
  CHECK(inheritable_sockets() == before);

  nats.kill();
  REQUIRE(node.comes_to(&gyre::nats::Status::is_connected, false));
  nats.start();
  REQUIRE(node.comes_to(&gyre::nats::Status::is_connected, true));
  CHECK(inheritable_sockets() == before);
}

TEST_CASE("a cluster needs no turns from a host") {
  const NatsServer nats;
  Node server(nats, echo);
  server.consume(echo, echo_back);
  gyre::HostLoop loop;
  gyre::Runtime runtime{{.loops = 1, .per_loop = {{.host = &loop}}}};
  std::string reply;
  std::thread([&] {
    if (gyre::nats::join(runtime, options_for(nats.url()), echo).timeout(patience).result().get())
      reply = runtime.bus().request(echo, "hello").get();
  }).join();
  CHECK(reply == "hello");
}

TEST_CASE("with no server, joining fails, shares nothing, and can be tried again") {
  const HeldPort closed;
  gyre::Runtime runtime{{.loops = 1}};
  const gyre::Error error =
      failure_of(gyre::nats::join(runtime, options_for("nats://ada:secret@" + closed.place()), echo));
  CHECK(error.code() == std::errc::connection_refused);
  CHECK(std::string(error.what()) ==
        fmt::format("join cluster \"test\" at {}: No server available for connection", closed.place()));
  CHECK(failure_of(runtime.bus().send(echo, "")).code() == Errc::no_handlers);

  const NatsServer nats;
  CHECK(gyre::nats::join(runtime, options_for(fmt::format("{}, {}/\r\n", url_of(closed), nats.place())), echo)
            .get()
            .status()
            .is_connected);
  runtime.close().get();
  CHECK(failure_of(gyre::nats::join(runtime, options_for(nats.url()))).code() == Errc::closed);
}

TEST_CASE("a server that never speaks is given up") {
  const HeldPort mute;
  mute.listen();
  Options options = options_for(url_of(mute));
  options.server_timeout = 50ms;
  CHECK(refusal_of(options).code() == Errc::timeout);
}

TEST_CASE("a TLS handshake that is stuck holds up neither the join nor the close") {
  const HeldPort stuck;
  stuck.listen();
  Options options = options_for(url_of(stuck));
  options.server_timeout = 500ms;
  gyre::Runtime runtime{{.loops = 1}};
  gyre::Future<gyre::nats::Cluster> joined = gyre::nats::join(runtime, options);
  Client server = stuck.accept();
  server.send("INFO {\"tls_required\":true}\r\n");
  CHECK(failure_of(std::move(joined)).code() == Errc::timeout);
  CHECK(runtime.close().result().get());
}

TEST_CASE("a verticle may join, and the cluster outlasts it") {
  const NatsServer nats;
  gyre::Runtime runtime{{.loops = 1}};
  const auto join = [&](gyre::Verticle& self) -> gyre::Future<> {
    co_await gyre::nats::join(self.runtime(), options_for(nats.url()), echo);
  };
  runtime.undeploy(runtime.deploy<Scripted>({}, join).get()).get();
  Node server(nats, echo);
  server.consume(echo, echo_back);
  CHECK(runtime.bus().request(echo, "still").get() == "still");
}

TEST_CASE("options that make no sense are refused") {
  const HeldPort closed;
  const auto check_refused = [&](void (*spoil)(Options&), std::string_view words) {
    Options options = options_for(url_of(closed));
    spoil(options);
    const gyre::Error error = refusal_of(options);
    CHECK(error.code() == Errc::invalid_argument);
    CHECK_MESSAGE(contains(error.what(), words), error.what());
  };
  check_refused([](Options& options) { options.name = ""; }, "needs a name");
  check_refused([](Options& options) { options.name.assign(1000, 'x'); }, "too long");
  check_refused([](Options& options) { options.urls[0].replace(0, 4, "http"); }, "starts with nats://");
  check_refused([](Options& options) { options.urls[0] += "x"; }, "port is a number");
  check_refused([](Options& options) { options.password = "secret"; }, "needs a user");
  check_refused([](Options& options) { options.tls.key_file = "key.pem"; }, "go together");
  check_refused([](Options& options) { options.limit = 0; }, "at least 1");
  check_refused([](Options& options) { options.server_timeout = 0s; }, "above zero");
}

// Not through `join`, where a lapse would lead the client to its default address.
TEST_CASE("no URL stands for the client's default server") {
  for (const Lines& urls : {Lines{}, Lines{""}, Lines{"nats://"}, Lines{":1"}, Lines{"a:1,"}, Lines{"a:0"}}) {
    CHECK_THROWS_AS(gyre::detail::nats::Settings({.urls = urls, .name = "test"}), gyre::Error);
  }
  CHECK(gyre::detail::nats::Settings({.urls = {"tls://u:p@[::1]:7,b"}, .name = "test"}).places() ==
        "[::1]:7, b");
}

TEST_CASE("credentials") {
  const NatsServer nats("authorization { user: ada, password: \"p@ss\", timeout: 20 }");
  Options options = options_for(nats.url());
  CHECK(refusal_of(options).code() == std::errc::permission_denied);
  options.user = "ada";
  options.password = "wrong";
  CHECK(contains(refusal_of(options).what(), "Authorization Violation"));
  options.password = "p@ss";
  CHECK(works(options));
  CHECK(works(options_for("nats://ada:p@ss@" + nats.place())));
}

TEST_CASE("a .creds file, however it was saved") {
  const Operator trusted;
  const NatsServer nats(trusted.configuration);
  const Folder folder;
  Options options = options_for(nats.url());
  const auto with_file = [&](const std::string& text) {
    options.credentials_file = folder.write("user.creds", text);
    return options;
  };
  CHECK(refusal_of(options).code() == std::errc::permission_denied);
  CHECK(refusal_of(with_file(Operator().credentials)).code() == std::errc::permission_denied);

  const std::string& clean = trusted.credentials;
  std::string crlf;
  std::string padded;
  std::string utf16 = "\xff\xfe";
  for (const char c : clean) {
    crlf += c == '\n' ? "\r\n" : std::string{c};
    padded += c == '\n' ? " \n\t" : std::string{c};
    utf16 += {c, '\0'};
  }
  for (const std::string& text : {clean, crlf, padded, "\xef\xbb\xbf" + crlf}) CHECK(works(with_file(text)));

  CHECK(contains(refusal_of(with_file(utf16)).what(),
                 "user.creds\" has no JWT, so it is not a .creds file in UTF-8"));
  CHECK(contains(refusal_of(with_file(clean.substr(0, clean.find("\n\n")))).what(), "has no user's seed"));
  options.credentials_file = folder / "missing.creds";
  CHECK(contains(refusal_of(options).what(), "missing.creds\": No such file"));
}

TEST_CASE("a login is signed, even after a nonce whose signature the client would leave out") {
  const Operator trusted;
  const Folder folder;
  const HeldPort server;
  server.listen();
  Options options = options_for(server.place());
  options.credentials_file = folder.write("user.creds", trusted.credentials);
  gyre::Runtime runtime{{.loops = 1}};
  auto joining = gyre::nats::join(runtime, options, echo);
  const auto challenge = [&](std::string_view nonce) {
    Client peer = server.accept();
    peer.send(fmt::format("INFO {{\"max_payload\":1024,\"nonce\":\"{}\"}}\r\n", nonce));
    return peer;
  };
  REQUIRE_THROWS(challenge(trusted.zero_nonce).read_through("\r\n"));  // it hangs up
  CHECK(contains(challenge(trusted.usual_nonce).read_through("\r\n"), R"("sig":")"));
  CHECK_FALSE(joining.result().get());
}

TEST_CASE("a subscription that the server forbids fails its registration") {
  CapturedLog log;
  const NatsServer nats(R"(authorization { timeout: 20, users: [{ user: ada, password: p, permissions: {
      publish: { allow: "gyre.test.>", deny: "gyre.test.*.secret" }
      subscribe: { allow: "gyre.test.>", deny: "gyre.test.*.secret" }
  }}]})");
  const TextAddress secret{"secret"};
  Node node(options_for("ada:p@" + nats.place()), echo, secret);
  gyre::Future<> forbidden = node.bus.consumer(secret, echo_back).registered();
  node.consume(echo, echo_back);
  CHECK(failure_of(std::move(forbidden)).code() == std::errc::permission_denied);
  CHECK(node.bus.request(echo, "allowed").get() == "allowed");

  node.bus.publish(secret, "");
  CHECK(node.comes_to(&gyre::nats::Status::unsent, 1));
  CHECK(log.wait_for("lost a message: Permissions Violation for Publish"));
}

TEST_CASE("TLS verifies the server and its name") {
  const Identity right("IP:127.0.0.1");
  const Identity misnamed("DNS:elsewhere.invalid");
  NatsServer nats(right.configuration());
  Options options = options_for(nats.url());
  CHECK(contains(refusal_of(options).what(), "SSL handshake error"));
  options.tls.ca_file = right.certificate;
  CHECK(works(options));

  nats.kill();
  nats.start(misnamed.configuration());
  options.tls.ca_file = misnamed.certificate;
  CHECK(contains(refusal_of(options).what(), "mismatch"));
  options.tls.server_name = "elsewhere.invalid";
  CHECK(works(options));
  options.tls.ca_file = right.folder / "missing.pem";
  CHECK(contains(refusal_of(options).what(), "missing.pem"));
}

TEST_CASE("TLS that is asked for is never left out") {
  const NatsServer plain;
  Options options = options_for(plain.url());
  options.tls.required = true;
  CHECK(contains(refusal_of(options).what(), "Secure Connection"));
  CHECK(contains(refusal_of(options_for("tls://" + plain.place())).what(), "Secure Connection"));
}

TEST_CASE("TLS with a node's own certificate") {
  const Identity server("IP:127.0.0.1");
  const Identity node("DNS:node.invalid");
  const NatsServer nats(
      server.configuration(fmt::format("verify: true\n ca_file: \"{}\"", node.certificate)));
  Options options = options_for(nats.url());
  options.tls.ca_file = server.certificate;
  CHECK(contains(refusal_of(options).what(), "join cluster"));
  options.tls.certificate_file = node.certificate;
  options.tls.key_file = node.key;
  CHECK(works(options));
}
