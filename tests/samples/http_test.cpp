// The samples with a router, with curl as their client.

#include <tests/samples/sample.hpp>
#include <tests/support/folder.hpp>

using namespace support;

namespace {

/// A sample that serves on a port of its own.
class Served : public Sample {
 public:
  Served(std::string_view name, Lines flags)
      : Sample(name, std::move(flags)), port_(number_after("127.0.0.1:", wait_for("Open http://").message)) {}

  /// What curl prints, as one line: the body, a space and the status.
  std::string curl(std::string_view target, const Lines& options = {}) const {
    Lines command{"curl",
                  "--disable",
                  "--silent",
                  "--show-error",
                  "--path-as-is",
                  "--noproxy",
                  "*",
                  "--write-out",
                  " %{http_code}",
                  fmt::format("http://127.0.0.1:{}{}", port_, target)};
    command.append_range(options);
    Process client(command);
    if (client.wait() != "exit 0") client.fail("failed");
    std::string text;
    for (const std::string& line : client.output()) text += line;
    return text;
  }

  std::string send_json(std::string method, std::string_view target, std::string body) const {
    return curl(target, {"--request", std::move(method), "--header", "Content-Type: application/json",
                         "--data-binary", std::move(body)});
  }

 private:
  int port_;
};

}  // namespace

TEST_CASE("http_playground answers on each of its routes") {
  const Folder folder;
  folder.write("a b.txt", "file");
  Served server("http_playground", {"--port", "0", "--loops", "2", "--root", folder / ""});
  CHECK(server.curl("/static/a%20b.txt") == "file 200");
  CHECK(server.curl("/ws").ends_with(" 426"));
  CHECK(server.curl("/plaintext") == "Hello, World! 200");
  CHECK(contains(server.curl("/plaintext", {"--head"}), "Content-Length: 13"));
  CHECK(server.curl("/json") == R"({"message":"Hello, World!"} 200)");
  CHECK(server.send_json("POST", "/json", R"({ "n": 9007199254740993 })") == R"({"n":9007199254740993} 200)");
  CHECK(server.send_json("POST", "/json", "{").ends_with(" 400"));
  CHECK(server.curl("/json", {"--data", "{}"}).ends_with(" 415"));
  CHECK(server.curl("/ignore", {"--data", "unread"}) == "ignored 200");
  CHECK(server.curl("/slow?ms=1") == "slow 200");
  CHECK(server.curl("/slow?ms=soon").ends_with(" 400"));
  CHECK(server.curl("/chunked") == "abc 200");
  CHECK(server.curl("/chunked", {"--http1.0"}) == "abc 200");
  CHECK(server.curl("/status/201") == "x 201");
  CHECK(server.curl("/status/204") == " 204");
  CHECK(server.curl("/query?a=1&a=2", {"--get", "--data-urlencode", "b=x y+\xc3\xa9"}) ==
        "{\"a\":[\"1\",\"2\"],\"b\":[\"x y+\xc3\xa9\"]} 200");
  CHECK(contains(server.curl("/header?value=fine", {"--include"}), "X-Value: fine"));
  CHECK(server.curl("/drop") == "Internal Server Error 500");
  CHECK(server.curl("/nowhere") == "Not Found 404");
  CHECK(server.curl("/x/../plaintext").ends_with(" 400"));
  CHECK(contains(server.curl("/json", {"--include", "--request", "DELETE"}), "Allow: GET, HEAD, POST"));

  // At this size curl waits for a 100.
  CHECK(server.curl("/bytes/3000000", {"--output", folder / "down"}) == " 200");
  CHECK(server.curl("/echo", {"--data-binary", "@" + folder / "down", "--output", folder / "back"}) ==
        " 200");
  CHECK((folder.read("back") == std::string(3'000'000, 'x')));
  server.interrupt();
}

TEST_CASE("http_playground logs what a handler throws, and keeps it from the client") {
  Served server("http_playground", {"--port", "0"});
  CHECK(server.curl("/throw") == "Internal Server Error 500");
  CHECK(server.wait_for("secret-detail").level == "ERROR");
  CHECK_FALSE(contains(server.curl("/header?value=a%0D%0AX-Extra:%20b", {"--include"}), "X-Extra"));
  server.send(SIGKILL);  // a clean ending may have no error in its log
  server.finish("signal 9");
}

TEST_CASE("rest_api keeps one set of notes for both of its loops") {
  Served api("rest_api", {"--port", "0"});
  CHECK(api.curl("/notes") == "[] 200");
  CHECK(api.send_json("POST", "/notes", R"({"text":"one"})") == R"({"id":1,"text":"one"} 201)");
  CHECK(api.send_json("POST", "/notes/", R"({"text":"two"})") == R"({"id":2,"text":"two"} 201)");
  CHECK(api.send_json("PUT", "/notes/2", R"({"text":"\"2\""})") == R"({"id":2,"text":"\"2\""} 200)");
  CHECK(api.curl("/notes/1") == R"({"id":1,"text":"one"} 200)");
  CHECK(api.curl("/notes/1", {"--request", "DELETE"}) == " 204");
  CHECK(api.curl("/notes") == R"([{"id":2,"text":"\"2\""}] 200)");

  CHECK(api.curl("/notes/1") == R"({"error":"no such note"} 404)");
  CHECK(api.curl("/other") == R"({"error":"Not Found"} 404)");
  CHECK(api.curl("/notes", {"--request", "DELETE"}) == R"({"error":"Method Not Allowed"} 405)");
  CHECK(api.curl("/notes/one").ends_with("} 400"));
  for (const char* body : {"{", "{}", R"({"text":1})"})
    CHECK(api.send_json("POST", "/notes", body).ends_with("} 400"));
  api.interrupt();
  CHECK(api.messages("127.0.0.1 ").size() == 14);
  CHECK(api.threads("127.0.0.1 ").size() == 2);
}
