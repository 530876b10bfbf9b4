#include <tests/http/static_site.hpp>

#define ZLIB_CONST
#include <zlib.h>

#include <random>

using namespace support;
using namespace std::chrono_literals;
using gyre::http::Response;

namespace {

constexpr std::string_view accepts = "Accept-Encoding: gzip\r\n";

gyre::http::ServerOptions with_gzip() { return {.gzip = {.enabled = true, .level = 1}}; }

std::string digits(std::size_t size) {
  std::minstd_rand random(static_cast<std::uint32_t>(size));
  std::string text(size, '0');
  for (char& digit : text) digit = static_cast<char>('0' + random() % 10);
  return text;
}

/// What zlib makes of it, with a mark behind it unless the coding is complete and nothing follows.
std::string inflated(std::string_view coded) {
  z_stream stream{};
  REQUIRE(inflateInit2(&stream, MAX_WBITS + 16) == Z_OK);
  std::string text(4UZ << 20U, '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(coded.data());
  stream.avail_in = static_cast<uInt>(coded.size());
  stream.next_out = reinterpret_cast<Bytef*>(text.data());
  stream.avail_out = static_cast<uInt>(text.size());
  const bool is_whole = inflate(&stream, Z_SYNC_FLUSH) == Z_STREAM_END && stream.avail_in == 0;
  text.resize(stream.total_out);
  inflateEnd(&stream);
  return is_whole ? text : text + "...";
}

/// Reads a body in chunks, or with a length.
Reply whole_reply(Client& client) {
  Reply reply = client.read_head();
  if (!reply.value("Content-Length").empty())
    reply.body = client.read(std::stoul(reply.value("Content-Length")));
  if (reply.value("Transfer-Encoding").empty()) return reply;
  for (std::string chunk; !(chunk = next_chunk(client)).empty();) reply.body += chunk;
  return reply;
}

}  // namespace

TEST_CASE("Accept-Encoding decides, by its weights") {
  Site site(ContextKind::loop, with_gzip());
  Client client = site.connect();
  const auto is_gzipped = [&](std::string_view value) {
    const Response response = held_response(site, client, fmt::format("Accept-Encoding: {}\r\n", value));
    response.text(digits(2000));
    const Reply reply = client.reply();
    CHECK(reply.values("Vary") == Lines{"Accept-Encoding"});
    return reply.value("Content-Encoding") == "gzip";
  };
  for (const char* value : {"gzip", "br, GZIP", "x-gzip", "*", "gzip ; Q=0.001", "gzip;q=1.0, identity;q=0.5",
                            "br\r\nAccept-Encoding: gzip", "*;q=0, gzip"}) {
    CHECK_MESSAGE(is_gzipped(value), std::string(value));
  }
  for (const char* value :
       {"", "br", "gzip;q=0", "gzip;q=0.000, *", "*;q=0", "gzip;q=0.5, identity", "gzipped", "gzip;q="}) {
    CHECK_MESSAGE(!is_gzipped(value), std::string(value));
  }
}

TEST_CASE("only what gains by it is compressed, and only when asked to") {
  Site site(ContextKind::loop, with_gzip());
  Client client = site.connect();
  const std::string body = digits(2000);
  for (const auto& [name, value] : {std::pair{"Content-Type", "image/png"},
                                    {"Content-Type", "text/event-stream"},
                                    {"Content-Encoding", "br"},
                                    {"Cache-Control", "public, no-transform"}}) {
    held_response(site, client, accepts).header(name, value).text(body);
    CHECK((client.reply().body == body));
  }
  held_response(site, client, accepts).text("short");
  CHECK(client.reply().body == "short");

  Site plain(ContextKind::loop);
  Client other = plain.connect();
  held_response(plain, other, accepts).text(body);
  const Reply reply = other.reply();
  CHECK((reply.body == body));
  CHECK(reply.value("Vary").empty());
}

TEST_CASE("a whole body of any size arrives, with a weak tag") {
  Site site(each_context_kind(), with_gzip());
  Client client = site.connect();
  for (const std::size_t size : {1024U, 32768U, 32769U, 65536U, 2'000'000U}) {
    const std::string body = digits(size);
    held_response(site, client, accepts).header("ETag", "\"v\"").header("Vary", "Origin").text(body);
    const Reply reply = whole_reply(client);
    CHECK(reply.value("ETag") == "W/\"v\"");
    CHECK(reply.values("Vary") == Lines{"Origin", "Accept-Encoding"});
    CHECK(reply.body.size() < size * 2 / 3);
    CHECK((inflated(reply.body) == body));
  }
}

TEST_CASE("a loop goes on with its other work while it compresses a large body") {
  Site site(ContextKind::loop, with_gzip());
  Client client = site.connect();
  const Response response = held_response(site, client, accepts);
  const auto has_ended_early = [&]() -> gyre::Future<bool> {
    const gyre::Future<gyre::http::Sent> done = response.done();
    response.text(digits(1'000'000));
    for (int turn = 0; turn < 10; ++turn) co_await site.context.sleep(0s);
    co_return done.is_ready();
  };
  CHECK_FALSE(site.context.spawn(has_ended_early).get());
  CHECK((inflated(whole_reply(client).body) == digits(1'000'000)));
}

TEST_CASE("what is written to a stream can be decoded before the stream ends") {
  Site site(each_context_kind(), with_gzip());
  Client client = site.connect();
  const Response response = held_response(site, client, accepts);
  response.header("Content-Type", "application/x-ndjson").write("first").get();
  CHECK(client.read_head().value("Content-Encoding") == "gzip");
  std::string coded = next_chunk(client);
  CHECK(inflated(coded) == "first...");
  response.end(" and last");
  for (std::string chunk; !(chunk = next_chunk(client)).empty();) coded += chunk;
  CHECK(inflated(coded) == "first and last");
}

TEST_CASE("a compressed stream is still held to its Content-Length") {
  Site site(ContextKind::loop, with_gzip());
  for (const std::size_t size : {1999U, 2001U}) {
    Client client = site.connect();
    const Response response = held_response(site, client, accepts);
    const gyre::net::Writer body =
        response.header("Content-Type", "text/csv").header("Content-Length", "2000").stream();
    CHECK(client.read_head().value("Content-Length").empty());
    body.write(digits(size));
    CHECK(contains(failure_of(body.end()).what(), "its Content-Length is 2000"));
  }
}

TEST_CASE("compressed files keep their conditions and ranges right") {
  const StaticSite files(each_context_kind(), with_gzip());
  Client client = files.connect();
  for (const std::size_t size : {5'000U, 1'000'000U}) {
    const std::string target = fmt::format("/{}.txt", size);
    files.folder.write("root" + target, digits(size));
    client.send(get(target, accepts));
    const Reply reply = whole_reply(client);
    CHECK((inflated(reply.body) == digits(size)));
    CHECK(reply.value("Accept-Ranges").empty());
    const std::string tag = reply.value("ETag");
    CHECK(tag == "W/" + client.ask(get(target)).value("ETag"));

    client.send(fmt::format("HEAD {} HTTP/1.1\r\nHost: test\r\n{}\r\n", target, accepts));
    CHECK(client.read_head().value("ETag") == tag);

    client.send(get(target, fmt::format("{}If-None-Match: {}\r\n", accepts, tag)));
    const Reply unchanged = client.read_head();
    CHECK(unchanged.status == 304);
    CHECK(unchanged.value("ETag") == tag);
    CHECK(unchanged.value("Vary") == "Accept-Encoding");

    CHECK((client.ask(get(target, fmt::format("{}Range: bytes=1-\r\n", accepts))).body ==
           digits(size).substr(1)));
    client.send(get(target, fmt::format("{}Range: bytes=1-\r\nIf-Range: {}\r\n", accepts, tag)));
    CHECK(whole_reply(client).status == 200);
  }
}
