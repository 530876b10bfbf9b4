#include <gyre/json.hpp>

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <locale>
#include <string>
#include <thread>

using gyre::Errc;
using gyre::Error;
using gyre::Json;
using namespace std::string_literals;

namespace {

template <class Action>
Error error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  return {std::error_code(), "no error"};
}

std::string fault_in(std::string_view text, const gyre::JsonOptions& options = {}) {
  const Error error = error_of([&] { return Json::parse(text, options); });
  CHECK(error.code() == Errc::invalid_argument);
  const std::string message = error.what();
  return message.substr(message.find(": ") + 2);
}

std::string nested(std::size_t depth, const std::string& core = "") {
  return std::string(depth, '[') + core + std::string(depth, ']');
}

class File {
 public:
  explicit File(const std::string& content) { std::ofstream(path_, std::ios::binary) << content; }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { std::filesystem::remove(path_); }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / fmt::format("gyre-é-{}.json", getpid());
};

}  // namespace

TEST_CASE("compact text comes back unchanged") {
  for (const std::string text :
       {R"({"z":9007199254740993,"b":18446744073709551615,"c":0.1,"e":[null,true,false]})",
        "[-9223372036854775808,9223372036854775808,1.0,-0.0,1e+300,5e-324,1.7976931348623157e+308]",
        R"(["\u0000😀\"\\/\b\f\n\r\t\u001f","fifteen letters","sixteen letters!"])",
        R"({"":{},"a":[],"a ":[[]]})", "7", "null", R"("")"}) {
    CHECK(Json::parse(text).dump() == text);
  }
  CHECK(Json::parse(R"( "\ud83d\ude00\u0000" )") == "😀\0"s);
}

TEST_CASE("an escape is written wherever it stands") {
  for (std::size_t before = 0; before < 40; ++before) {
    for (std::size_t after = 0; after < 40; ++after) {
      const auto around = [&](const char* core) {
        return std::string(before, 'a') + core + std::string(after, 'b');
      };
      REQUIRE(Json(around("\n")).dump() == '"' + around("\\n") + '"');
    }
  }
  const std::string controls(10'000, '\1');
  CHECK(Json::parse(Json::object({{controls, controls}}).dump()).at(controls) == controls);
}

TEST_CASE("of equal keys, the last value wins in the first one's place") {
  CHECK(Json::parse(R"({"a":[1],"b":2,"\u0061":3,"a":{"c":4,"c":5}})").dump() == R"({"a":{"c":5},"b":2})");
  std::string text = "{";
  for (int i = 0; i < 1000; ++i) text += fmt::format(R"("a key that is not short {}":{},)", i % 2, i);
  text.back() = '}';
  CHECK(Json::parse(text).dump() == R"({"a key that is not short 0":998,"a key that is not short 1":999})");
}

TEST_CASE("the locale has no effect") {
  struct German : std::numpunct<char> {
    [[nodiscard]] char do_decimal_point() const override { return ','; }
    [[nodiscard]] char do_thousands_sep() const override { return '.'; }
    [[nodiscard]] std::string do_grouping() const override { return "\3"; }
  };
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new German));
  CHECK(Json::parse("[1234.5,1234567]").dump() == "[1234.5,1234567]");
  std::locale::global(before);
}

TEST_CASE("the depth limit is exact") {
  CHECK(Json::parse(nested(1024, "1")).dump() == nested(1024, "1"));
  CHECK(fault_in(nested(1025)) == "line 1, column 1025: nested deeper than 1024 levels");
  CHECK(fault_in(nested(100'000)) == "line 1, column 1025: nested deeper than 1024 levels");
  CHECK(Json::parse(nested(2000), {.max_depth = 2000}).is_array());
  CHECK(fault_in(R"({"a":{}})", {.max_depth = 1}) == "line 1, column 6: nested deeper than 1 levels");
  CHECK(Json::parse("1", {.max_depth = 0}) == 1);
}

TEST_CASE("a fault is reported with its place and cause") {
  CHECK(fault_in("{\r\n \"é\": 1,\r\n}") == "line 2, column 8: a trailing comma is not allowed");
  CHECK(fault_in("[1,]") == "line 1, column 3: a trailing comma is not allowed");
  CHECK(fault_in("[1 // one\n]") == "line 1, column 4: comments are not allowed");
  CHECK(fault_in(R"({"a":)") == "line 1, column 6: expected a value, found the end of the text");
  CHECK(fault_in(R"({"a" 1})") == R"(line 1, column 6: expected ':', found "1")");
  CHECK(fault_in(R"({"a":1 "b":2})") == "line 1, column 8: expected ',' or '}', found a string");
  CHECK(fault_in("{a:1}") == R"(line 1, column 2: expected a key in double quotes, found "a")");
  CHECK(fault_in("[NaN]") == R"(line 1, column 2: expected a value, found "NaN")");
  CHECK(fault_in("{}{}") == R"(line 1, column 3: expected the end of the text, found "{")");
  CHECK(fault_in("[\"a\n]") == "line 1, column 2: a string has no closing quote on its line");
  CHECK(fault_in("\"a\tb\"") == "line 1, column 3: a control character in a string must be escaped");
  CHECK(fault_in(R"("C:\dir")") == "line 1, column 1: a string has a bad escape or half a surrogate pair");
  CHECK(fault_in(R"("\ud83d")") == "line 1, column 1: a string has a bad escape or half a surrogate pair");
  CHECK(fault_in(R"("\ude00")") == "line 1, column 1: a string has a bad escape or half a surrogate pair");
  CHECK(fault_in("[01]") == R"(line 1, column 2: the number "01" is malformed or out of range)");
  CHECK(fault_in("1e999") == R"(line 1, column 1: the number "1e999" is malformed or out of range)");
  CHECK(fault_in(" \n") == "the text is empty");
  CHECK(fault_in({}) == "the text is empty");
}

TEST_CASE("an integer past 64 bits is refused rather than rounded") {
  for (const char* text : {"18446744073709551616", "-9223372036854775809", "99999999999999999999",
                           "123456789012345678901234567890"}) {
    CHECK(fault_in(text) ==
          fmt::format(R"(line 1, column 1: the number "{}" does not fit in 64 bits)", text));
  }
}

TEST_CASE("a thread-local destructor may parse") {
  struct Late {
    ~Late() { CHECK(Json::parse("[2]")[0] == 2); }
  };
  std::thread([] {
    thread_local const Late late;
    CHECK(Json::parse("[1]")[0] == 1);
  }).join();
}

TEST_CASE("a byte-order mark and CRLF make no difference to a file") {
  for (const char* content : {"{\n\"città\": \"Zoë\"\n}\n", "\xEF\xBB\xBF{\r\n\"città\": \"Zoë\"\r\n}\r\n"}) {
    CHECK(Json::load(File(content).path()).dump() == R"({"città":"Zoë"})");
  }
  CHECK(Json::load(File(std::string(10'000, ' ') + "1").path()) == 1);
}

TEST_CASE("a bad file is named with the cause") {
  const auto check = [](const std::string& content, const char* cause) {
    const File file(content);
    const Error error = error_of([&] { return Json::load(file.path()); });
    CHECK(error.code() == Errc::invalid_argument);
    CHECK(error.what() == fmt::format("load {}: {}", file.path().string(), cause));
  };
  check("{\"a\":1,}", "line 1, column 7: a trailing comma is not allowed");
  check("/* a */ {}", "line 1, column 1: comments are not allowed");
  check("{\n\"a\":\"caf\xE9\"}", "line 2, column 5: a string is not valid UTF-8");
  check("\xFF\xFE{\0}\0"s, "the text looks like UTF-16 or UTF-32, and must be UTF-8");
  check("\0{\0}"s, "the text looks like UTF-16 or UTF-32, and must be UTF-8");
  check("", "the text is empty");

  const Error missing = error_of([] { return Json::load("no/such.json"); });
  CHECK(missing.code() == std::errc::no_such_file_or_directory);
  CHECK(missing.what() == "load no/such.json: No such file or directory"s);
  CHECK(error_of([] { return Json::load("."); }).what() == "load .: Is a directory"s);
}
