// Files that are too large for the cache, and what can happen while one is on its way.

#include <tests/http/static_site.hpp>

#include <csignal>

using namespace support;
using namespace std::chrono_literals;

namespace {

/// A download of a huge file, of which only the head has been read.
struct Download : StaticSite {
  explicit Download(ContextKind kind) : StaticSite(kind) {
    client.send(get("/huge"));
    REQUIRE(client.read_head().value("Content-Length") == std::to_string(huge));
  }

  std::string path = folder.write("root/huge", pattern(huge));
  Client client = connect();
};

}  // namespace

TEST_CASE("large files, ranges of them and HEAD keep their order in a pipeline") {
  const StaticSite files(each_context_kind());
  const std::string contents = pattern(huge);
  files.folder.write("root/huge", contents);
  files.folder.write("root/small", pattern(200'000));
  Client client = files.connect();
  client.send(get("/small") + get("/huge") + "HEAD /huge HTTP/1.1\r\nHost: test\r\nRange: bytes=0-1\r\n\r\n" +
              get("/huge", "Range: bytes=1000-999999\r\n") +
              get("/huge", "Range: bytes=-1\r\nConnection: close\r\n"));
  CHECK((client.reply().body == pattern(200'000)));
  CHECK((client.reply().body == contents));
  CHECK(client.read_head().value("Content-Length") == std::to_string(huge));
  CHECK((client.reply().body == contents.substr(1000, 999'000)));
  CHECK(client.reply().body == contents.substr(huge - 1));
  CHECK(client.is_at_end());
}

TEST_CASE("files do not wait for the users' workers") {
  const StaticSite files(ContextKind::loop);
  files.folder.write("root/large", pattern(1'000'000));
  Signal served;
  std::vector<gyre::Future<>> jobs;
  jobs.reserve(8);
  while (jobs.size() < 8)
    jobs.push_back(files.site.context.execute_blocking([&] { served.wait(); }, {.ordered = false}));
  CHECK(files.ask("/large").body.size() == 1'000'000);
  served.set();
  for (gyre::Future<>& job : jobs) job.get();
}

TEST_CASE("a client that leaves raises no signal and leaks nothing") {
  static_cast<void>(std::signal(SIGPIPE, SIG_DFL));
  Download download(each_context_kind());
  download.client.read(1000);
  download.client.reset();
  const std::size_t before = open_descriptors();
  for (int round = 0; round < 20; ++round) {
    Client client = download.connect();
    client.send(get("/huge"));
    if (round % 2 == 1) client.read_head();
  }
  CHECK(download.ask("/huge").body.size() == huge);
  CHECK(eventually([&] { return open_descriptors() <= before; }));
  download.server->close().get();
  CHECK(download.site.failures.lines().empty());
}

TEST_CASE("a file that shrinks is cut short and reported, and one that grows is not sent further") {
  Download download(each_context_kind());
  std::filesystem::resize_file(download.path, huge + 1000);
  CHECK((download.client.read(huge) == pattern(huge)));
  CHECK(download.client.ask(get("/missing")).status == 404);

  download.client.send(get("/huge"));
  download.client.read_head();
  std::filesystem::resize_file(download.path, huge - 1000);
  CHECK_THROWS(download.client.read(huge));
  CHECK(download.site.failures.wait_for("\"huge\" has shrunk"));
}

TEST_CASE("a download that stalls is cut off") {
  Download download(each_context_kind());
  CHECK(eventually([&] {
    download.site.clock.advance(60s);
    return !download.client.is_held();
  }));
  CHECK_THROWS(download.client.read(huge));
}

TEST_CASE("a slow download is not") {
  Download download(each_context_kind());
  constexpr std::size_t piece = huge / 32;
  for (std::size_t left = huge; left > 0; left -= piece) {
    CHECK(download.client.read(piece).size() == piece);
    download.site.clock.advance(left > piece ? 5s : 0s);
  }
}

TEST_CASE("a server that closes finishes a download") {
  Download download(each_context_kind());
  gyre::Future<> closed = download.server->close();
  CHECK((download.client.read(huge) == pattern(huge)));
  CHECK(download.client.is_at_end());
  download.client.close();
  closed.get();
}

TEST_CASE("a server that may not wait cuts it off") {
  const CapturedLog log;
  Download download(each_context_kind());
  const gyre::Future<> closed = download.server->close();
  closed.cancel();
  CHECK(eventually([&] { return !download.client.is_held(); }));
  CHECK_THROWS(download.client.read(huge));
}
