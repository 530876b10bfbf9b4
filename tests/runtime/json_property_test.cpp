#include <gyre/json.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <utility>
#include <vector>

using gyre::Json;

namespace {

class Generator {
 public:
  std::size_t below(std::size_t limit) { return engine_() % limit; }

  std::string text() {
    constexpr std::array<std::string_view, 9> parts = {"a",       "word ", "\"", "\\",  "\n",
                                                       {"\0", 1}, "é",     "😀", "\x7F"};
    std::string result;
    for (std::size_t count = below(16); count > 0; --count) result += parts.at(below(parts.size()));
    return result;
  }

  Json value(int depth) {
    Json json;
    switch (below(depth > 0 ? 9 : 6)) {
      case 0: return nullptr;
      case 1: return below(2) == 0;
      case 2: return engine_();
      case 3: return static_cast<std::int64_t>(engine_()) / (std::int64_t{1} << below(63));
      case 4: return real();
      case 5: return text();
      case 6:
        json = Json::array();
        for (std::size_t count = below(8); count > 0; --count) json.push_back(value(depth - 1));
        return json;
      default:
        json = Json::object();
        for (std::size_t count = below(8); count > 0; --count) json[text()] = value(depth - 1);
        return json;
    }
  }

 private:
  double real() {
    const auto number = std::bit_cast<double>(engine_());
    return std::isfinite(number) ? number : 0.5;
  }

  std::mt19937_64 engine_{20};
};

using Model = std::vector<std::pair<std::string, int>>;

void set(Model& model, const std::string& key, int value) {
  const auto known = std::ranges::find(model, key, &Model::value_type::first);
  (known != model.end() ? *known : model.emplace_back(key, 0)).second = value;
}

Model listed(const Json& object) {
  Model members;
  for (const auto [key, value] : object.members()) members.emplace_back(key, value.as<int>());
  return members;
}

}  // namespace

TEST_CASE("any value survives a copy and a round trip") {
  Generator random;
  for (int round = 0; round < 2000; ++round) {
    const Json json = random.value(5);
    const std::string text = json.dump();
    const Json parsed = Json::parse(text);
    REQUIRE(parsed == json);
    REQUIRE(Json(parsed).dump() == text);
  }
}

TEST_CASE("damaged text is parsed, or refused with a place") {
  constexpr std::string_view damage = "{}[],:\"\\-+.e0 t\n\xFF";
  Generator random;
  for (int round = 0; round < 10'000; ++round) {
    std::string text = "  " + random.value(2).dump() + " ";
    text[1 + random.below(text.size() - 1)] = damage[random.below(damage.size())];
    CAPTURE(text);
    Json parsed;
    try {
      parsed = Json::parse(text);
    } catch (const gyre::Error& error) {
      const std::string_view message = error.what();
      REQUIRE((message.starts_with("parse JSON: line ") || message.ends_with("empty")));
    }
    REQUIRE(Json::parse(parsed.dump()) == parsed);
  }
}

TEST_CASE("an object behaves like an ordered list of pairs") {
  Generator random;
  for (const std::size_t key_count : {4U, 70U, 400U}) {
    Json object = Json::object();
    Model model;
    for (int step = 0; step < 6000; ++step) {
      const std::size_t number = random.below(key_count);
      const std::string key = std::string(number % 20, 'k') + std::to_string(number);
      const bool shrinking = step / 1000 % 2 == 1;
      if (random.below(10) < (shrinking ? 9U : 2U)) {
        const auto has_key = [&](const auto& member) { return member.first == key; };
        REQUIRE(object.erase(key) == (std::erase_if(model, has_key) == 1));
      } else {
        object[key] = step;
        set(model, key, step);
      }
      if (step % 1400 == 0) object = Json::parse(object.dump());
      if (step % 1400 == 700) object = Json(object);
      REQUIRE(object.size() == model.size());
      if (step % 10 == 0) REQUIRE(listed(object) == model);
    }
  }
}
