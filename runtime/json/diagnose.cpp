#include "runtime/json/diagnose.hpp"

#include "runtime/json/errors.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <cstdint>

namespace gyre::json {
namespace {

constexpr std::string_view blanks = " \t\r\n";
constexpr std::string_view word_ends = " \t\r\n,:[]{}\"/";

bool is_digit(char character) noexcept { return character >= '0' && character <= '9'; }

// Follows the grammar up to the first fault, and leaves strings and numbers for simdjson to judge.
class Checker {
 public:
  Checker(std::string_view text, std::size_t max_depth) noexcept : rest_(text), max_depth_(max_depth) {}

  // The cause of the first fault, which is then at the start of `rest()`. Empty if there is none.
  std::string check() {
    while (fault_.empty()) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of(blanks), rest_.size()));
      if (next_ == Next::separator && closers_.empty()) {
        if (!rest_.empty()) expected("the end of the text");
        break;
      }
      step();
    }
    return fault_;
  }

  [[nodiscard]] std::string_view rest() const noexcept { return rest_; }

 private:
  enum class Next : std::uint8_t { first_child, later_child, colon, value, separator };

  void step() {
    switch (next_) {
      case Next::first_child:
        if (!close()) child();
        break;
      case Next::later_child:
        if (rest_.starts_with(closers_.back())) {
          rest_ = at_comma_;
          fault_ = "a trailing comma is not allowed";
        } else {
          child();
        }
        break;
      case Next::colon:
        if (!take(':', Next::value)) expected("':'");
        break;
      case Next::value: value(); break;
      case Next::separator:
        at_comma_ = rest_;
        if (!take(',', Next::later_child) && !close()) expected(fmt::format("',' or '{}'", closers_.back()));
        break;
    }
  }

  bool take(char wanted, Next next) noexcept {
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    next_ = next;
    return true;
  }

  bool close() {
    if (!take(closers_.back(), Next::separator)) return false;
    closers_.pop_back();
    return true;
  }

  void child() {
    if (closers_.back() == ']') {
      value();
    } else if (rest_.starts_with('"')) {
      string();
      next_ = Next::colon;
    } else {
      expected("a key in double quotes");
    }
  }

  void value() {
    next_ = Next::separator;
    if (rest_.starts_with('"')) {
      string();
    } else if (!rest_.starts_with('[') && !rest_.starts_with('{')) {
      literal();
    } else if (closers_.size() == max_depth_) {
      fault_ = fmt::format("nested deeper than {} levels", max_depth_);
    } else {
      closers_.push_back(rest_[0] == '[' ? ']' : '}');
      take(rest_[0], Next::first_child);
    }
  }

  void string() {
    std::size_t end = 1;
    while (end < rest_.size() && rest_[end] != '"' && static_cast<unsigned char>(rest_[end]) >= 0x20) {
      end += rest_[end] == '\\' ? 2U : 1U;
    }
    if (end >= rest_.size() || rest_[end] == '\n' || rest_[end] == '\r') {
      fault_ = "a string has no closing quote on its line";
    } else if (rest_[end] != '"') {
      rest_.remove_prefix(end);
      fault_ = "a control character in a string must be escaped";
    } else if (const auto error = take_scalar(end + 1); error == simdjson::UTF8_ERROR) {
      fault_ = "a string is not valid UTF-8";
    } else if (error != simdjson::SUCCESS) {
      fault_ = "a string has a bad escape or half a surrogate pair";
    }
  }

  void literal() {
    const std::string_view token = word();
    if (token.empty() || (!is_digit(token[0]) && token[0] != '-')) {
      if (token == "true" || token == "false" || token == "null") {
        rest_.remove_prefix(token.size());
      } else {
        expected("a value");
      }
    } else if (take_scalar(token.size()) != simdjson::SUCCESS) {
      const std::string_view digits = token.substr(token[0] == '-' ? 1 : 0);
      const bool integer = !digits.empty() && digits[0] != '0' && std::ranges::all_of(digits, is_digit);
      fault_ = fmt::format("the number {} {}", quote(token),
                           integer ? "does not fit in 64 bits" : "is malformed or out of range");
    }
  }

  simdjson::error_code take_scalar(std::size_t size) {
    const std::string_view token = rest_.substr(0, size);
    const simdjson::error_code error = parser_.parse(token.data(), token.size()).error();
    if (error == simdjson::SUCCESS) rest_.remove_prefix(size);
    return error;
  }

  [[nodiscard]] std::string_view word() const noexcept {
    return rest_.substr(0, rest_.find_first_of(word_ends));
  }

  void expected(std::string_view wanted) {
    if (rest_.starts_with("//") || rest_.starts_with("/*") || rest_.starts_with('#')) {
      fault_ = "comments are not allowed";
      return;
    }
    std::string found = "the end of the text";
    if (rest_.starts_with('"')) {
      found = "a string";
    } else if (!rest_.empty()) {
      found = quote(word().empty() ? rest_.substr(0, 1) : word());
    }
    fault_ = fmt::format("expected {}, found {}", wanted, found);
  }

  std::string_view rest_;
  std::string_view at_comma_;
  std::size_t max_depth_;
  Next next_ = Next::value;
  std::string closers_;
  std::string fault_;
  simdjson::dom::parser parser_;
};

// JSON starts with an ASCII character, which a wider encoding puts after its mark or next to a zero.
bool is_wide(std::string_view text) noexcept {
  return text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
         (text.size() >= 2 && (text[0] == '\0' || text[1] == '\0'));
}

}  // namespace

std::optional<std::string> diagnose(std::string_view text, std::size_t max_depth) {
  if (text.find_first_not_of(blanks) == std::string_view::npos) return "the text is empty";
  if (is_wide(text)) return "the text looks like UTF-16 or UTF-32, and must be UTF-8";
  Checker checker(text, max_depth);
  const std::string cause = checker.check();
  if (cause.empty()) return std::nullopt;

  const std::string_view before = text.substr(0, text.size() - checker.rest().size());
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  const auto starts_character = [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80; };
  return fmt::format("line {}, column {}: {}", std::ranges::count(before, '\n') + 1,
                     std::ranges::count_if(line, starts_character) + 1, cause);
}

}  // namespace gyre::json
