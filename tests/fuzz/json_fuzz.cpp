// JSON. The input is the text.
//
// A value survives being written, copied and built anew, and text that is refused gets a message that says
// where. The code that finds that place is a second parser, so each checks the other.

#include <gyre/json.hpp>
#include <runtime/json/diagnose.hpp>
#include <tests/fuzz/fuzz.hpp>

#include <algorithm>

namespace fuzz {
namespace {

using gyre::Json;

constexpr gyre::JsonOptions options{.max_depth = 16};

/// Through the calls that users build values with, which lay them out otherwise than the parser does.
Json rebuilt(const Json& value) {
  if (value.is_string()) return value.as<std::string_view>();
  if (value.is_array()) {
    Json array = Json::array();
    for (const Json& item : value.items()) array.push_back(rebuilt(item));
    return array;
  }
  if (!value.is_object()) return value;
  Json object = Json::object();
  for (const auto [key, member] : value.members()) {
    require(value.find(key) == &member && !object.contains(key));
    object[key] = rebuilt(member);
  }
  return object;
}

/// Moves every other member to the end, which must leave an equal object.
void reorder(Json& object, const Json& original) {
  bool moves = false;
  for (const auto [key, member] : original.members()) {
    moves = !moves;
    if (!moves) continue;
    require(object.erase(key) && !object.contains(key) && object != original);
    object[key] = member;
  }
}

void check_value(Json value) {
  const std::string text = value.dump();
  require(is_utf8(text));
  const Json again = Json::parse(text, options);
  for (const Json& same : {again, rebuilt(value)}) {
    require(same == value);
    require_same(same.dump(), text);
  }
  if (value.is_object()) reorder(value, again);
  require(value == again && again == value);
}

void check_refusal(const gyre::Error& error) {
  const std::string_view message = error.what();
  require(error.code() == gyre::Errc::invalid_argument && is_utf8(message));
  require(std::ranges::none_of(message, [](unsigned char c) { return c < ' '; }));
  if (!message.starts_with("parse JSON: the text ")) require_same(message.substr(0, 17), "parse JSON: line ");
}

void check_as_string(std::string_view bytes) {
  try {
    const std::string text = Json(bytes).dump();
    require(is_utf8(bytes));
    require_same(Json::parse(text).as<std::string_view>(), bytes);
  } catch (const gyre::Error&) {
    require(!is_utf8(bytes));
  }
}

}  // namespace

void try_input(std::string_view input) {
  check_as_string(input);
  Json value;
  try {
    value = Json::parse(input, options);
  } catch (const gyre::Error& error) {
    return check_refusal(error);
  }
  if (input.starts_with("\xEF\xBB\xBF")) input.remove_prefix(3);
  require_same(gyre::json::diagnose(input, options.max_depth).value_or(""), "");
  check_value(std::move(value));
}

}  // namespace fuzz
