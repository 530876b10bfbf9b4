#include <gyre/json.hpp>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <thread>
#include <utility>
#include <vector>

using gyre::Error;
using gyre::Json;

static_assert(!std::is_convertible_v<char, Json> && !std::is_convertible_v<int*, Json>);
static_assert(std::is_nothrow_move_constructible_v<Json> && std::is_nothrow_move_assignable_v<Json>);
static_assert(std::ranges::forward_range<Json::Members<const Json>>);

TEST_CASE("members are read with defaults") {
  const Json config = Json::parse(R"({"price":3,"name":"tea","hot":true,"tax":0.25,"note":null})");
  CHECK(config.value("price", 1) == 3);
  CHECK(config.value("price", 1.5) == 3.0);
  CHECK(config.value("name", "none") == "tea");
  CHECK(config.value("hot", false));
  CHECK(config.value("tax", 0.0) == 0.25);
  CHECK(config.value("absent", 1) == 1);
  CHECK(config.value("absent", "none") == "none");
  CHECK(config.value("absent", Json::array()).is_array());
  CHECK(config.value("note", 7) == 7);
  CHECK(config.contains("note"));
  CHECK(config["absent"]["deeper"].value("port", 80) == 80);
  CHECK(config.size() == 5);
}

TEST_CASE("null has no members or items, and becomes what is added to it") {
  const Json null;
  CHECK(null.value("price", 1) == 1);
  CHECK(null.find("price") == nullptr);
  CHECK(null.empty());
  CHECK(null.items().empty());
  CHECK(null.members().begin() == null.members().end());

  Json json;
  CHECK_FALSE(json.erase("a"));
  json["a"]["b"].push_back(1);
  CHECK(json.dump() == R"({"a":{"b":[1]}})");
}

TEST_CASE("a wrong type names the key") {
  Json json = Json::parse(R"({"port":"80","db":{"on":1},"list":[5]})");
  CHECK_THROWS_WITH_AS((void)json.value("port", 1),
                       R"(JSON member "port": expected an integer, found a string)", Error);
  CHECK_THROWS_WITH((void)json["db"]["on"].as<bool>(),
                    R"(JSON member "on": expected true or false, found 1)");
  CHECK_THROWS_WITH((void)json.value("db", ""), R"(JSON member "db": expected a string, found an object)");
  CHECK_THROWS_WITH((void)json["list"].value("a", 1),
                    R"(JSON member "list": expected an object, found an array)");
  CHECK_THROWS_WITH(json["db"].push_back(1), R"(JSON member "db": expected an array, found an object)");
  CHECK_THROWS_WITH(json["list"][1], R"(JSON member "list": no item 1 in an array of 1)");
  CHECK_THROWS_WITH((void)json.at("db").at("host"), R"(JSON member "db": "host" is missing)");
  CHECK_THROWS_WITH((void)json.at("a\n"), R"(JSON: "a\n" is missing)");

  // The key goes with the place, not with the value.
  json["moved"] = std::move(json["port"]);
  const Json copy = json;
  CHECK_THROWS_WITH((void)copy["moved"].size(),
                    R"(JSON member "moved": expected an array or an object, found a string)");
  CHECK_THROWS_WITH((void)Json(copy["moved"]).as<double>(), "JSON: expected a number, found a string");
  CHECK_THROWS_WITH((void)Json(std::move(json["moved"])).as<double>(),
                    "JSON: expected a number, found a string");
}

TEST_CASE("a number is never narrowed in silence") {
  const Json json = Json::parse(R"({"a":300,"b":1.5,"c":-1,"d":9007199254740993,"e":1e300,"f":1e3})");
  CHECK_THROWS_WITH((void)json.value("a", std::uint8_t{0}),
                    R"(JSON member "a": expected an integer from 0 to 255, found 300)");
  CHECK_THROWS_WITH((void)json.value("b", 0), doctest::Contains(R"("b": expected an integer)"));
  CHECK_THROWS_WITH((void)json.value("c", 0U), doctest::Contains(R"("c": expected an integer from 0)"));
  CHECK_THROWS_WITH((void)json.value("d", 0.0),
                    doctest::Contains(R"("d": expected a number that fits a double)"));
  CHECK_THROWS_WITH((void)json.value("e", 0.0F),
                    doctest::Contains(R"("e": expected a number that fits a float)"));
  CHECK(json.value("f", 0) == 1000);
  CHECK(json.value("c", std::int8_t{0}) == -1);

  CHECK(Json(INT64_MIN).as<std::int64_t>() == INT64_MIN);
  CHECK(Json(INT64_MIN).as<double>() == -0x1p63);
  CHECK(Json(UINT64_MAX).as<std::uint64_t>() == UINT64_MAX);
  CHECK(Json(0).as<double>() == 0.0);
  CHECK(Json(0.1).as<float>() == 0.1F);
  CHECK_THROWS_AS((void)Json(1e-300).as<float>(), Error);
  CHECK_THROWS_AS((void)Json(UINT64_MAX).as<std::int64_t>(), Error);
  CHECK_THROWS_AS((void)Json::parse("9007199254740993.0").as<std::int64_t>(), Error);
}

TEST_CASE("what JSON cannot hold is refused, and changes nothing") {
  Json json = Json::object();
  CHECK_THROWS_WITH_AS(json["a"] = std::numeric_limits<double>::infinity(),
                       "JSON: a number must be finite, and this is inf", Error);
  CHECK_THROWS_AS(json["a"] = std::nan(""), Error);
  CHECK_THROWS_WITH(json["a"] = "caf\xE9", "JSON: a string or key is not valid UTF-8");
  CHECK_THROWS_AS(json["caf\xE9"], Error);
  CHECK_THROWS_AS((void)Json::object({{"fine", "a string that is not short"}, {"\xED\xA0\x80", 1}}), Error);
  CHECK(json.dump() == "{}");
}

TEST_CASE("objects and arrays are built from braces") {
  const std::string name = "Ada";
  const Json json = Json::object({{"z", 1},
                                  {"name", name},
                                  {"pair", Json::array({"a", "b"})},
                                  {"nested", Json::array({Json::array({nullptr})})},
                                  {"one", Json::object({{"k", "v"}})},
                                  {"z", 2.0}});
  CHECK(json.dump() == R"({"z":2.0,"name":"Ada","pair":["a","b"],"nested":[[null]],"one":{"k":"v"}})");
  CHECK(Json::array({Json::object({}), Json::array({}), Json::array({Json()})}).dump() == "[{},[],[null]]");
  CHECK(Json(static_cast<const char*>(nullptr)).is_null());
  CHECK(Json(std::string_view()).dump() == R"("")");
  CHECK(fmt::format("<{}>", json["pair"]) == R"(<["a","b"]>)");

  std::string text = "data: ";
  json["one"].dump_to(text);
  CHECK(text == R"(data: {"k":"v"})");
}

TEST_CASE("a value can be assigned from its own parts") {
  Json json = Json::parse(R"({"a":{"b":["a string that is not short"]},"key":"new"})");
  json[json["key"].as<std::string_view>()] = 1;
  CHECK(json["new"] == 1);
  for (int i = 0; i < 20; ++i) json[std::to_string(i)] = json["a"];
  CHECK(json["19"] == json["a"]);
  json = json["a"];
  json["self"] = json;
  json = std::move(json["self"]["b"]);
  json.push_back(json[0]);
  CHECK(json.dump() == R"(["a string that is not short","a string that is not short"])");
}

TEST_CASE("loops may change values and erase members") {
  Json json = Json::parse(R"({"a":1,"b":2,"c":3,"d":4,"e":5})");
  CHECK(json.erase("c"));
  for (auto [key, value] : json.members()) {
    if (value.as<int>() % 2 == 0) {
      json.erase(key);
    } else {
      value = Json::array({0, value, 9});
    }
  }
  json["c"] = true;
  json["a"].erase(0);
  for (Json& item : json["e"].items()) item = item.as<int>() + 1;
  CHECK(json.dump() == R"({"a":[1,9],"e":[1,6,10],"c":true})");
  CHECK_THROWS_AS(json["a"].erase(2), Error);
}

TEST_CASE("comparison ignores the order of members and is exact for numbers") {
  CHECK(Json::parse(R"({"a":1,"b":[2,{}]})") == Json::parse(R"({"b":[2.0,{}],"a":1})"));
  CHECK(Json::parse(R"({"a":null})") != Json::parse(R"({"b":null})"));
  CHECK(Json::parse("[1,2]") != Json::parse("[2,1]"));
  CHECK(Json::parse("[[1]]") != Json::parse("[[1,2]]"));
  CHECK(Json::object() != Json::array());
  CHECK(Json::object() != nullptr);
  CHECK(Json(true) != 1);
  CHECK(Json(true) != false);
  CHECK(Json("1") != 1);
  CHECK(Json(-0.0) == 0U);
  CHECK(Json(0x1p63) == std::uint64_t{1} << 63U);
  CHECK(Json(0x1p53) != 9007199254740993);
  CHECK(Json(0x1p64) != UINT64_MAX);
  CHECK(Json(-1) != UINT64_MAX);
}

// At this size, quadratic work would run into the test's time limit.
TEST_CASE("a large object is built, parsed, compared and emptied") {
  constexpr int count = 300'000;
  Json forward;
  Json backward;
  for (int i = 0; i < count; ++i) {
    forward[std::to_string(i)] = i;
    backward[std::to_string(count - 1 - i)] = count - 1 - i;
  }
  CHECK(Json::parse(forward.dump()) == backward);

  while (!forward.empty()) forward.erase((*forward.members().begin()).key);
  CHECK(forward.dump() == "{}");
  while (backward.size() > 1) backward.erase((*++backward.members().begin()).key);
  CHECK(backward.dump() == R"({"299999":299999})");
}

TEST_CASE("keys that share a hash bucket are all kept") {
  std::vector<std::string> keys;
  for (int i = 0; keys.size() < 200; ++i) {
    if (std::hash<std::string_view>()(std::to_string(i)) % 1024 == 0) keys.push_back(std::to_string(i));
  }
  Json json;
  for (const std::string& key : keys) json[key] = key;
  json = Json::parse(json.dump());
  for (const std::string& key : keys) {
    REQUIRE(json.at(key) == key);
    REQUIRE(json.erase(key));
    REQUIRE_FALSE(json.contains(key));
    json[key] = 1;
    REQUIRE(json.at(key) == 1);
  }
  CHECK(json.size() == keys.size());
}

TEST_CASE("no depth overflows the stack") {
  Json json;
  for (int level = 0; level < 100'000; ++level) {
    json = Json::object({{"a", Json::array({std::move(json)})}});
  }
  const Json copy = json;
  CHECK(Json::parse(copy.dump(), {.max_depth = SIZE_MAX}) == json);
}

TEST_CASE("threads read one value, and free parts of another") {
  Json built;
  for (int i = 0; i < 1000; ++i) built[std::to_string(i)] = Json::array({"a string that is not short", i});
  const Json shared = Json::parse(built.dump());
  Json parts = Json::parse(built.dump());
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; ++i) {
    const std::string key = std::to_string(i);
    threads.emplace_back([&shared, key, part = std::move(parts[key])] {
      CHECK(shared.at(key) == part);
      CHECK(Json::parse(shared.dump()) == Json(shared));
    });
  }
  parts = nullptr;
  for (std::thread& thread : threads) thread.join();
}
