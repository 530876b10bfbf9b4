// The samples that call a server.

#include <tests/samples/sample.hpp>
#include <tests/support/held_port.hpp>
#include <tests/support/traffic.hpp>

using namespace support;

namespace {

/// `reverse_proxy`, before a server that the test plays.
struct Proxied {
  Proxied() { upstream.listen(); }

  HeldPort upstream;
  Sample proxy{"reverse_proxy", {"http://" + upstream.place(), "--port", "0"}};
  Client caller{number_after("127.0.0.1:", proxy.wait_for("Open http://").message)};
};

bool passes_whole(Client& sender, Client& receiver, std::string_view text) {
  std::thread sending([&] { sender.send(text); });
  const bool is_whole = receiver.read(text.size()) == text;
  sending.join();
  return is_whole;
}

/// The one line that `http_get` fails with.
std::string complaint_of(Sample& sample) {
  sample.finish("exit 1");
  return sample.messages().back();
}

}  // namespace

TEST_CASE("http_get writes the body, or fails with the cause") {
  const HeldPort server;
  const std::string url = fmt::format("http://{}/a", server.place());
  Sample refused("http_get", {url});
  CHECK(complaint_of(refused) == fmt::format("GET {}: connect {}: Connection refused", url, server.place()));
  Sample bad("http_get", {"localhost"});
  CHECK(complaint_of(bad) == R"(bad URL "localhost": it must start with http:// or https://)");
  Sample bare("http_get");
  bare.finish("exit 2");
  CHECK(bare.messages().at(0) == "the URL is missing");

  server.listen();
  const auto answer = [&](std::string_view status, std::string_view body) {
    Client peer = server.accept();
    peer.read_through("\r\n\r\n");
    peer.send(fmt::format("HTTP/1.1 {}\r\nContent-Length: 8\r\n\r\n{}", status, body));
  };
  Sample whole("http_get", {url});
  answer("200 OK", "one\ntwo\n");
  whole.finish();
  CHECK(whole.messages() == Lines{"one", "two"});
  Sample cut("http_get", {url});
  answer("200 OK", "one\n");
  CHECK(contains(complaint_of(cut), "the response was cut short"));
  Sample missing("http_get", {url});
  answer("404 Not Found", "nothing\n");
  CHECK(complaint_of(missing) == fmt::format("GET {}: the status is 404", url));
}

TEST_CASE("reverse_proxy passes on all but the hop-by-hop headers") {
  Proxied rig;
  rig.caller.send(
      "GET /a?b HTTP/1.1\r\nHost: front\r\nConnection: keep-alive, x-hop\r\nX-Hop: 1\r\nTE: trailers\r\n"
      "X-Forwarded-For: forged\r\nCookie: c\r\nVia: 1.0 first\r\n\r\n");
  Client peer = rig.upstream.accept();
  CHECK(peer.read_through("\r\n\r\n") ==
        fmt::format("GET /a?b HTTP/1.1\r\nHost: {}\r\nCookie: c\r\nVia: 1.0 first\r\nVia: 1.1 "
                    "gyre\r\nX-Forwarded-For: 127.0.0.1\r\n"
                    "X-Forwarded-Host: front\r\n\r\n",
                    rig.upstream.place()));
  peer.send(
      "HTTP/1.1 302 Found\r\nLocation: /c\r\nSet-Cookie: a\r\nSet-Cookie: b\r\nConnection: X-Hop\r\nX-Hop: "
      "1\r\n"
      "Keep-Alive: timeout=99\r\nContent-Encoding: gzip\r\nContent-Length: 3\r\n\r\nraw");
  const Reply reply = rig.caller.reply();
  CHECK(reply.status == 302);
  CHECK(reply.body == "raw");
  CHECK(reply.values("Set-Cookie") == Lines{"a", "b"});
  CHECK_FALSE(contains(reply.head, "Hop"));
  CHECK_FALSE(contains(reply.head, "Keep-Alive"));

  rig.caller.send("HEAD / HTTP/1.1\r\nHost: front\r\n\r\n");
  peer.read_through("\r\n\r\n");
  peer.send("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n");
  CHECK(rig.caller.read_head().value("Content-Length") == "9");
  CHECK(rig.caller.ask("OPTIONS * HTTP/1.1\r\nHost: front\r\n\r\n").status == 400);
  rig.proxy.interrupt();
}

TEST_CASE("reverse_proxy passes on trailers, both ways") {
  Proxied rig;
  const std::string head = "Trailer: Sum\r\nConnection: X-Hop\r\nTransfer-Encoding: chunked\r\n\r\n";
  const std::string body = "4\r\nbody\r\n0\r\nSum: 4\r\n";
  rig.caller.send("PUT / HTTP/1.1\r\nHost: front\r\n" + head + body +
                  "X-Hop: 1\r\nX-Forwarded-For: forged\r\n\r\n");
  Client peer = rig.upstream.accept();
  CHECK(contains(peer.read_through("\r\n\r\n"), "Trailer: Sum\r\n"));
  CHECK(peer.read_through("\r\n\r\n") == body + "\r\n");
  peer.send("HTTP/1.1 200 OK\r\n" + head + body + "X-Hop: 1\r\n\r\n");
  CHECK(rig.caller.read_head().value("Trailer") == "Sum");
  CHECK(rig.caller.read_through("\r\n\r\n") == body + "\r\n");
  rig.proxy.interrupt();
}

TEST_CASE("reverse_proxy streams bodies past the limits of buffered ones, both ways") {
  Proxied rig;
  const std::string text = pattern(huge);
  const std::string length = fmt::format("Content-Length: {}\r\n\r\n", text.size());
  rig.caller.send("PUT / HTTP/1.1\r\nHost: front\r\n" + length);
  Client peer = rig.upstream.accept();
  CHECK(peer.read_through("\r\n\r\n").ends_with(length));
  CHECK(passes_whole(rig.caller, peer, text));
  peer.send("HTTP/1.1 200 OK\r\n" + length);
  CHECK(rig.caller.read_head().head.ends_with(length));
  CHECK(passes_whole(peer, rig.caller, text));
  rig.proxy.interrupt();
}

TEST_CASE("reverse_proxy answers 502 for no response, and does not finish one that was cut short") {
  Proxied rig;
  const auto answer = [&](std::string_view reply) {
    rig.caller.send("GET / HTTP/1.1\r\nHost: front\r\n\r\n");
    Client peer = rig.upstream.accept();
    peer.read_through("\r\n\r\n");
    peer.send(reply);
  };
  answer("nonsense");
  CHECK(rig.caller.reply().status == 502);
  answer("HTTP/1.1 999 Odd\r\nConnection: close\r\n\r\n");
  CHECK(rig.caller.reply().status == 502);
  answer("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\npart\r\n");
  CHECK(rig.caller.read_head().status == 200);
  CHECK(rig.caller.read(9) == "4\r\npart\r\n");
  CHECK(rig.caller.is_at_end());
  rig.proxy.interrupt();
}
