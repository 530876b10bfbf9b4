// Files and cookies over TLS, with curl as the client.

#include <tests/http/static_site.hpp>
#include <tests/support/certificates.hpp>
#include <tests/support/process.hpp>

using namespace support;

namespace {

Lines curl(int port, std::string_view target, const Lines& options) {
  Lines command{"curl",
                "--disable",
                "--silent",
                "--show-error",
                "--fail",
                "--noproxy",
                "*",
                "--cacert",
                authority().certificate(),
                fmt::format("https://127.0.0.1:{}{}", port, target)};
  command.append_range(options);
  Process process(std::move(command));
  if (process.wait() != "exit 0") process.fail("failed");
  return process.output();
}

}  // namespace

TEST_CASE("a large file arrives over TLS: whole, resumed and compressed") {
  const StaticSite files(each_context_kind(), {.tls = authority().server(), .gzip = {.enabled = true}});
  const std::string contents = pattern(3'000'001);
  files.folder.write("root/large.txt", contents);
  const auto fetch = [&](std::string_view so_far, Lines options) {
    options.insert(options.end(),
                   {"--output", files.folder.write("copy", so_far), "--write-out", "%{size_download}\\n"});
    const std::size_t size = std::stoul(curl(files.server->port(), "/large.txt", options).at(0));
    CHECK((files.folder.read("copy") == contents));
    return size;
  };
  CHECK(fetch("", {}) == contents.size());
  CHECK(fetch(contents.substr(0, 1000), {"--continue-at", "-"}) == contents.size() - 1000);
  CHECK(fetch("", {"--compressed"}) < contents.size() / 10);
}

TEST_CASE("a cookie that is set over TLS is secure") {
  const Site site(ContextKind::loop);
  const auto handler = [](const gyre::http::Request& request) { request.response().cookie("a", "1").end(); };
  const int port = gyre::http::serve(site.context, {.tls = authority().server()}, handler).get().port();
  const Lines head = curl(port, "/", {"--include"});
  CHECK(std::ranges::count_if(head, [](const std::string& line) { return contains(line, "Lax; Secure"); }) ==
        1);
}
