// Which file a request gets, and with what status and fields.

#include <tests/http/static_site.hpp>

#include <fcntl.h>
#include <sys/stat.h>

using namespace support;
using namespace std::chrono_literals;
namespace fs = std::filesystem;

TEST_CASE("files are served with their types, and folders by their index") {
  const StaticSite files(each_context_kind());
  files.folder.write("root/index.html", "home");
  files.folder.write("root/docs/index.html", "docs");
  files.folder.write("root/docs/caf\xc3\xa9 +%20.PNG", pattern(1000));
  files.folder.write("root/empty", "");
  fs::create_directory(files.folder / "root/bare");

  const Reply home = files.ask("/");
  CHECK(home.body == "home");
  CHECK(home.value("Content-Type") == "text/html; charset=utf-8");
  CHECK(home.value("Cache-Control") == "no-cache");
  CHECK(home.value("X-Content-Type-Options") == "nosniff");
  CHECK(files.ask("/docs/?a").body == "docs");
  const Reply picture = files.ask("/docs/caf%C3%A9%20+%2520.PNG");
  CHECK(picture.value("Content-Type") == "image/png");
  CHECK((picture.body == pattern(1000)));
  CHECK(files.ask("/empty").value("Content-Type") == "application/octet-stream");

  const Reply moved = files.ask("//docs?a=%20");
  CHECK(moved.status == 301);
  CHECK(moved.value("Location") == "./docs/?a=%20");
  for (const char* target : {"/bare/", "/missing", "/empty/", "/empty/x"})
    CHECK(files.ask(target).status == 404);
  CHECK(files.ask("/" + std::string(5000, 'x')).status == 404);
  const Reply refused = files.connect().ask(post("/", "x"));
  CHECK(refused.status == 405);
  CHECK(refused.value("Allow") == "GET, HEAD");
}

TEST_CASE("a root or options that cannot work are refused at once") {
  const Folder folder;
  CHECK_THROWS_WITH(static_cast<void>(gyre::http::static_files(folder / "missing")),
                    doctest::Contains("missing"));
  CHECK_THROWS(static_cast<void>(gyre::http::static_files(folder.write("file", ""))));
  CHECK_THROWS(static_cast<void>(gyre::http::static_files(folder / "", {.index = "../x"})));
  CHECK_THROWS(static_cast<void>(gyre::http::static_files(folder / "", {.cache_control = "a\r\nb"})));
}

TEST_CASE("nothing hidden, outside the root or other than a regular file is served") {
  StaticSite files(ContextKind::loop);
  const auto link = [&](const std::string& name, const std::string& target) {
    fs::create_symlink(target, files.folder / ("root/" + name));
  };
  fs::create_directory(files.folder / "root/.git");
  fs::create_directory(files.folder / "root2");
  for (const char* name : {"outside", "root2/file", "root/.env", "root/.git/config"})
    files.folder.write(name, "secret");
  REQUIRE(::mkfifo((files.folder / "root/fifo").c_str(), 0600) == 0);
  link("up", "..");
  link("relative", "docs/../../outside");
  link("absolute", files.folder / "outside");
  link("sibling", files.folder / "root2/file");
  link("through", files.folder / "root/../outside");
  link("hidden", ".env");
  link("device", "/dev/null");
  link("loop", "loop");
  for (const char* target :
       {"/.env", "/%2eenv", "/.git/config", "/.git", "/fifo", "/up/outside", "/up", "/relative", "/absolute",
        "/sibling", "/through", "/hidden", "/device", "/loop"}) {
    CHECK_MESSAGE(files.ask(target).status == 404, std::string(target));
  }
  for (const char* target : {"/../outside", "/%2e%2e/outside", "/..%2foutside", "/docs%00", "/%zz"}) {
    CHECK_MESSAGE(files.ask(target).status == 400, std::string(target));
  }

  files.folder.write("root/docs/page", "page");
  link("latest", "docs");
  link("docs/again", "../latest/./page");
  link("docs/whole", files.folder / "root/docs/page");
  for (const char* target : {"/latest/page", "/docs/again", "/latest/whole"})
    CHECK(files.ask(target).body == "page");
  CHECK(files.site.failures.lines().empty());
}

TEST_CASE("swapping a file for a link never leads outside") {
  const StaticSite files(ContextKind::loop, {}, {.cache_size = 0});
  files.folder.write("outside", "secret");
  files.folder.write("inside", "public");
  std::atomic<bool> is_over = false;
  std::thread swapper([&] {
    while (!is_over) {
      fs::create_hard_link(files.folder / "inside", files.folder / "next");
      fs::rename(files.folder / "next", files.folder / "root/name");
      fs::create_symlink("../outside", files.folder / "next");
      fs::rename(files.folder / "next", files.folder / "root/name");
    }
  });
  Client client = files.connect();
  int leaks = 0;
  for (int round = 0; round < 300; ++round) leaks += client.ask(get("/name")).body == "secret" ? 1 : 0;
  is_over = true;
  swapper.join();
  CHECK(leaks == 0);
}

TEST_CASE("a changed file is served fresh within a second, with another tag") {
  const StaticSite files(each_context_kind());
  const std::string path = files.folder.write("root/a", "one");
  const fs::file_time_type time = fs::last_write_time(path);
  const std::string tag = files.ask("/a").value("ETag");
  fs::last_write_time(files.folder.write("root/a", "two"), time);
  CHECK(files.ask("/a").body == "one");
  files.site.clock.advance(1s);
  CHECK(files.ask("/a", "If-None-Match: " + tag + "\r\n").body == "two");
  fs::remove(path);
  files.site.clock.advance(1s);
  CHECK(files.ask("/a").status == 404);
}

TEST_CASE("the cache keeps no more than its size") {
  const StaticSite files(ContextKind::loop, {}, {.cache_size = 25'000});
  for (const std::string name : {"/a", "/b", "/c"}) {
    files.folder.write("root" + name, pattern(10'000));
    CHECK(files.ask(name).status == 200);
    fs::remove(files.folder / ("root" + name));
  }
  CHECK(files.ask("/a").status == 404);
  CHECK(files.ask("/b").status == 200);
  CHECK(files.ask("/c").status == 200);
}

TEST_CASE("conditions are tried in the order of RFC 9110") {
  const StaticSite files(ContextKind::loop);
  const std::array<timespec, 2> times{timespec{784'111'777, 0}, timespec{784'111'777, 5}};
  REQUIRE(::utimensat(AT_FDCWD, files.folder.write("root/a", "0123456789").c_str(), times.data(), 0) == 0);
  const Reply plain = files.ask("/a");
  const std::string tag = plain.value("ETag");
  const std::string date = "Sun, 06 Nov 1994 08:49:37 GMT";
  const std::string earlier = "Sun, 06 Nov 1994 08:49:36 GMT";
  CHECK(plain.value("Last-Modified") == date);

  const std::vector<std::pair<std::string, int>> cases{
      {"If-None-Match: " + tag, 304},
      {"If-None-Match: \"a,b\", W/" + tag, 304},
      {"If-None-Match: \"x\"\r\nIf-None-Match: " + tag, 304},
      {"If-None-Match: *", 304},
      {"If-None-Match: \"x\"\r\nIf-Modified-Since: " + date, 200},
      {"If-Modified-Since: " + date, 304},
      {"If-Modified-Since: Sunday, 06-Nov-94 08:49:37 GMT", 304},
      {"If-Modified-Since: Sun Nov  6 08:49:38 1994", 304},
      {"If-Modified-Since: " + earlier, 200},
      {"If-Modified-Since: Fri, 31 Dec 9999 23:59:60 GMT", 304},
      {"If-Modified-Since: Sun, 06 Nov 2094", 200},
      {"If-Match: " + tag + "\r\nIf-Unmodified-Since: " + earlier, 200},
      {"If-Match: W/" + tag, 412},
      {"If-Unmodified-Since: " + earlier, 412},
      {"If-Unmodified-Since: never", 200},
      {"Range: bytes=0-1\r\nIf-None-Match: " + tag, 304},
      {"Range: bytes=0-1\r\nIf-Range: " + tag, 206},
      {"Range: bytes=0-1\r\nIf-Range: " + date, 200},
      {"Range: bytes=0-1\r\nIf-Range: W/" + tag, 200},
      {"Range: bytes=0-1\r\nIf-Range: \"x\"", 200}};
  for (const auto& each : cases) {
    Client client = files.connect();
    client.send(get("/a", each.first + "\r\n"));
    const Reply reply = client.read_head();
    CHECK_MESSAGE(reply.status == each.second, each.first);
    CHECK(reply.value("ETag") == (each.second == 412 ? "" : tag));
  }
}

TEST_CASE("a range gives its bytes, 416, or the whole file") {
  const StaticSite files(ContextKind::loop);
  files.folder.write("root/a", "0123456789");
  files.folder.write("root/empty", "");
  const auto answer = [&](const std::string& range, std::string_view target = "/a") {
    const Reply reply = files.ask(target, "Range: " + range + "\r\n");
    return fmt::format("{} {} {}", reply.status, reply.value("Content-Range"),
                       reply.status == 416 ? "" : reply.body);
  };
  CHECK(answer("bytes=2-4") == "206 bytes 2-4/10 234");
  CHECK(answer("BYTES=9-") == "206 bytes 9-9/10 9");
  CHECK(answer("bytes=-3") == "206 bytes 7-9/10 789");
  CHECK(answer("bytes=-30") == "206 bytes 0-9/10 0123456789");
  CHECK(answer("bytes=8-99999999999999999999999") == "206 bytes 8-9/10 89");
  CHECK(answer("bytes=10-") == "416 bytes */10 ");
  CHECK(answer("bytes=-0") == "416 bytes */10 ");
  CHECK(answer("bytes=0-", "/empty") == "416 bytes */0 ");
  CHECK(answer("bytes=-1", "/empty") == "200  ");
  for (const char* range :
       {"bytes=4-2", "bytes=-", "bytes=", "bytes=a-b", "bytes=0-1,4-5", "lines=1-2", "-"}) {
    CHECK(answer(range) == "200  0123456789");
  }
}

TEST_CASE("a response sends a file, and keeps what was set") {
  const Folder folder;
  const std::string path = folder.write(".report.csv", "a,b");
  Site site(each_context_kind());
  Client client = site.connect();
  held_response(site, client, "Range: bytes=2-\r\n").file(path);
  Reply reply = client.reply();
  CHECK(reply.body == "b");
  CHECK(reply.value("Content-Type") == "text/csv; charset=utf-8");

  held_response(site, client, "Range: bytes=2-\r\n").status(410).header("Content-Type", "a/b").file(path);
  reply = client.reply();
  CHECK(reply.status == 410);
  CHECK(reply.body == "a,b");
  CHECK(reply.values("Content-Type") == Lines{"a/b"});

  for (const std::string& absent : Lines{folder / "missing", folder / "", "/dev/null", path + '\0'}) {
    held_response(site, client).header("Cache-Control", "immutable").file(absent);
    reply = client.reply();
    CHECK(reply.status == 404);
    CHECK(reply.value("Cache-Control").empty());
  }
}

TEST_CASE("a response sends no file from above a folder that its path names") {
  const Folder folder;
  const std::string secret = folder.write("secret", "key");
  fs::create_directory(folder / "public");
  Site site(ContextKind::loop);
  Client client = site.connect();
  held_response(site, client).file(folder / "public/../secret");
  CHECK(client.reply().status == 400);
  held_response(site, client).file(fs::relative(secret).string());
  CHECK(client.reply().body == "key");
}

TEST_CASE("a file that cannot be served is a failure that a router's error handlers see") {
  using gyre::http::Request;
  const Folder folder;
  folder.write("page", "page");
  Site site(each_context_kind());
  const gyre::http::StaticFiles files = gyre::http::static_files(folder / "");
  gyre::http::Router router;
  router.route("*", "/plain/*", files);
  router.route("*", "/dropped/*", [files](const Request& request) { files(request); });
  router.get("/job/*", [&](Request request) -> gyre::Future<> {
    std::optional<gyre::Future<>> served;
    co_await site.context.execute_blocking([&] { served = files(request); });
    co_await std::move(served).value();
  });
  router.on_error([](const Request& request, const gyre::Error& error) {
    request.response().end(fmt::format("<{}>", gyre::http::message_of(error)));
  });
  Client client = site.connect_to(router);
  const auto answer_to = [&](const std::string& request) {
    const Reply reply = client.ask(request);
    return fmt::format("{} {}{}", reply.status, reply.body, reply.value("Allow"));
  };

  for (const char* target : {"/plain/page", "/dropped/page", "/job/page"})
    CHECK(answer_to(get(target)) == "200 page");
  for (const char* target : {"/plain/missing", "/plain/.hidden", "/job/missing"})
    CHECK(answer_to(get(target)) == "404 <Not Found>");
  CHECK(answer_to(post("/plain/page", "")) == "405 <Method Not Allowed>GET, HEAD");
  CHECK(answer_to(get("/dropped/missing")) == "404 Not Found");
  CHECK(answer_to(post("/dropped/page", "")) == "405 Method Not AllowedGET, HEAD");
  site.settle();
  CHECK(site.failures.lines().empty());
}
