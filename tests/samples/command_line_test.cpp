// The samples' flags, and the file that `config --conf` reads.

#include <tests/samples/sample.hpp>

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>

using namespace support;

namespace {

class TemporaryFile {
 public:
  explicit TemporaryFile(std::string_view content) {
    const int descriptor = ::mkstemp(path_.data());
    if (descriptor < 0) throw gyre::Error::from_errno(errno, "create " + path_);
    ::close(descriptor);
    std::ofstream(path_, std::ios::binary) << content;
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() { ::unlink(path_.c_str()); }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "gyre-conf-XXXXXX";
};

/// The one line that `config` logs for the file.
std::string configure_with(const std::string& path, std::string_view ending) {
  Sample sample("config", {"--conf", path});
  sample.finish(ending);
  REQUIRE_MESSAGE(sample.messages().size() == 1, sample.text());
  return sample.messages().front();
}

/// The first line that `hello` prints for the flags.
std::string refusal_of(Lines flags) {
  Sample sample("hello", std::move(flags));
  sample.finish("exit 2");
  CHECK(sample.lines("Usage: hello").size() == 1);
  return sample.messages().at(0);
}

}  // namespace

TEST_CASE("config deploys one instance with a file") {
  CHECK(configure_with(TemporaryFile(R"({"n": 7, "other": [true]})").path(), "exit 0") == "n = 7");
  CHECK(configure_with(TemporaryFile("{}").path(), "exit 0") == "n = -1");
}

TEST_CASE("config reads a file with a byte-order mark and CRLF") {
  CHECK(configure_with(TemporaryFile("\xEF\xBB\xBF{\r\n  \"n\": 7\r\n}\r\n").path(), "exit 0") == "n = 7");
}

TEST_CASE("config names the file and the place of a trailing comma") {
  const TemporaryFile file("{\n  \"n\": 7,\n}\n");
  CHECK(configure_with(file.path(), "exit 1") ==
        "load " + file.path() + ": line 2, column 9: a trailing comma is not allowed");
}

TEST_CASE("config names a key of the wrong type") {
  CHECK(contains(configure_with(TemporaryFile(R"({"n": "seven"})").path(), "exit 1"), "\"n\""));
}

TEST_CASE("config names a file that is missing") {
  const std::string path = TemporaryFile("").path();
  CHECK(configure_with(path, "exit 1") == "load " + path + ": No such file or directory");
}

TEST_CASE("--help lists the flags of that sample") {
  for (const std::string name : {"hello", "contexts", "context_data", "blocked_loop", "async_start",
                                 "deployer", "config", "worker", "offload", "mixed_threading"}) {
    Sample sample(name, {"--help"});
    sample.finish();
    INFO(sample.text());
    CHECK(sample.text().starts_with("Usage: " + name));
    CHECK(contains(sample.text(), "--speed N"));
    CHECK(contains(sample.text(), "--port N") == (name == "hello" || name == "async_start"));
    CHECK(contains(sample.text(), "--conf FILE") == (name == "config"));
  }
}

TEST_CASE("a flag that the sample does not take is refused") {
  CHECK(refusal_of({"--sped", "2"}) == R"(unknown flag "--sped")");
  CHECK(refusal_of({"--conf", "a.json"}) == R"(unknown flag "--conf")");
}

TEST_CASE("a missing or bad value is refused with the rule") {
  const std::string port_rule = "--port takes a port from 1 to 65535, or 0 for any free one";
  CHECK(refusal_of({"--port"}) == port_rule);
  for (const char* bad : {"", "http", "80x", "-1", "65536", "99999999999"}) {
    CHECK(refusal_of({"--port", bad}) == fmt::format(R"({}, not "{}")", port_rule, bad));
  }
  for (const char* bad : {"", "fast", "0", "-2", "1,5", "nan", "inf"}) {
    CHECK(refusal_of({"--speed", bad}).starts_with("--speed takes a number from 0.001 to 1000"));
  }
}
