// Json against simdjson's read-only DOM, which reuses one parser and so allocates nothing.
#include <gyre/json.hpp>

#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <simdjson.h>

#include <cstdint>
#include <string>

namespace {

using gyre::Json;

Json order(int id) {
  return Json::object({
      {"id", 1'000'000 + id},
      {"customer",
       Json::object({{"name", "Zoë Martin"}, {"email", fmt::format("customer{}@example.org", id)}})},
      {"paid", id % 2 == 0},
      {"total", (id + 1999) / 100.0},
      {"tags", Json::array({"gift", "express"})},
      {"coupon", nullptr},
  });
}

Json array_of(int count, Json (*item)(int)) {
  Json array;
  for (int i = 0; i < count; ++i) array.push_back(item(i));
  return array;
}

Json tiny() { return Json::object({{"message", "Hello, World!"}}); }

Json small() { return order(1); }

Json records() { return array_of(2000, order); }

Json huge() { return array_of(50'000, order); }

Json numbers() {
  return array_of(10'000, [](int i) { return Json::array({(i + 1) / 7.0, -1000.0 / (i + 3)}); });
}

Json prose() {
  return array_of(1000, [](int i) {
    std::string text = fmt::format("Letter \"{}\"\n", i);
    for (int line = 0; line <= i % 10; ++line) text += "The café by the harbour opens at seven on weekdays. ";
    return Json(text);
  });
}

Json wide() {
  Json object;
  for (int i = 0; i < 20'000; ++i) object[fmt::format("user-{}", i)] = i;
  return object;
}

using Shape = Json (*)();

template <class Work>
void measure(benchmark::State& state, std::size_t bytes, Work work) {
  for ([[maybe_unused]] auto iteration : state) {
    auto result = work();
    benchmark::DoNotOptimize(result);
  }
  state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(bytes));
}

// Includes freeing the tree.
void parse_gyre(benchmark::State& state, Shape shape) {
  const std::string text = shape().dump();
  measure(state, text.size(), [&] { return Json::parse(text); });
}

void parse_simdjson(benchmark::State& state, Shape shape) {
  const simdjson::padded_string text(shape().dump());
  simdjson::dom::parser parser;
  measure(state, text.size(), [&] { return parser.parse(text).value(); });
}

void dump_gyre(benchmark::State& state, Shape shape) {
  const std::string text = shape().dump();
  const Json json = Json::parse(text);
  measure(state, text.size(), [&] { return json.dump(); });
}

void dump_simdjson(benchmark::State& state, Shape shape) {
  const std::string text = shape().dump();
  simdjson::dom::parser parser;
  const simdjson::dom::element root = parser.parse(text).value();
  measure(state, text.size(), [&] { return simdjson::to_string(root); });
}

}  // namespace

#define JSON_ROWS(shape)                                                                   \
  BENCHMARK_CAPTURE(parse_gyre, shape, shape)->Name("json/parse_" #shape "/gyre");         \
  BENCHMARK_CAPTURE(parse_simdjson, shape, shape)->Name("json/parse_" #shape "/simdjson"); \
  BENCHMARK_CAPTURE(dump_gyre, shape, shape)->Name("json/dump_" #shape "/gyre");           \
  BENCHMARK_CAPTURE(dump_simdjson, shape, shape)->Name("json/dump_" #shape "/simdjson")

JSON_ROWS(tiny);
JSON_ROWS(small);
JSON_ROWS(records);
JSON_ROWS(huge);
JSON_ROWS(numbers);
JSON_ROWS(prose);
JSON_ROWS(wide);
