#include <gyre/net.hpp>
#include <tests/http/site.hpp>
#include <tests/support/certificates.hpp>
#include <tests/support/process.hpp>

using namespace support;

TEST_CASE("curl gets large and small answers over TLS, on one connection") {
  const Site site(each_context_kind(), {.tls = authority().server()});
  const Folder folder;
  const auto url = [&](std::string_view target) {
    return fmt::format("https://127.0.0.1:{}{}", site.server.port(), target);
  };
  Process curl({"curl", "--disable", "--silent", "--show-error", "--noproxy", "*", "--cacert",
                authority().certificate(), "--data-binary", "@" + folder.write("sent", pattern(3'000'000)),
                "--write-out", "%{num_connects}\n", "--output", folder / "echo", url("/echo"), "--output",
                folder / "small", url("/small")});
  CHECK(curl.wait() == "exit 0");
  CHECK(curl.output() == Lines{"1", "0"});
  CHECK(folder.read("echo") == pattern(3'000'000));
  CHECK(folder.read("small") == "/small");
}

TEST_CASE(
    "a response that ends with the connection ends with close_notify, and the handler sees the handshake") {
  const Site site(each_context_kind());
  const auto handler = [](const gyre::http::Request& request) {
    request.response().stream().end(request.tls().value_or(gyre::net::TlsInfo()).server_name);
  };
  const int port = gyre::http::serve(site.context, {.tls = authority().server()}, handler).get().port();
  const auto fetch = [&]() -> gyre::Future<std::string> {
    const auto socket = co_await gyre::net::connect(
        site.context, {.port = port, .host = "localhost", .tls = authority().client()});
    socket.write("GET / HTTP/1.0\r\n\r\n");
    co_return co_await socket.read_all();
  };
  CHECK(site.context.spawn(fetch).get().ends_with("\r\n\r\nlocalhost"));
}
