#include <tests/fuzz/message.hpp>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>

namespace fuzz {
namespace {

constexpr std::size_t npos = std::string_view::npos;

bool is_text(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c == '\t' || (c >= ' ' && c != 0x7f); });
}

bool is_in_token(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("!#$%&'*+-.^_`|~").contains(c);
}

bool is_word(std::string_view text, std::string_view word) {
  return std::ranges::equal(text, word, {}, [](unsigned char c) { return std::tolower(c); });
}

std::optional<std::uint64_t> to_number(std::string_view digits, int base) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number, base);
  return error == std::errc() && end == digits.data() + digits.size() ? std::optional(number) : std::nullopt;
}

std::optional<std::string_view> take_line(std::string_view& input) {
  const std::size_t end = input.find("\r\n");
  if (end == npos) return std::nullopt;
  const std::string_view line = input.substr(0, end);
  input.remove_prefix(end + 2);
  return is_text(line) ? std::optional(line) : std::nullopt;
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

bool take_fields(std::string_view& input, Message& message, Fields& fields) {
  while (const std::optional<std::string_view> line = take_line(input)) {
    if (is_field_line(*line)) {
      const std::size_t colon = line->find(':');
      fields.push_back({.name = line->substr(0, colon), .value = trimmed(line->substr(colon + 1))});
    } else if (message.folds == Folds::joined && !fields.empty() && line->find_first_of(" \t") == 0) {
      std::string& value = message.joined_values.emplace_back(fields.back().value);
      fields.back().value = trimmed(value.append(" ").append(trimmed(*line)));
    } else {
      return line->empty();
    }
  }
  return false;
}

bool take_bytes(std::string_view& input, std::uint64_t count, std::string& body) {
  if (count > input.size()) return false;
  body += input.substr(0, count);
  input.remove_prefix(count);
  return true;
}

bool take_chunks(std::string_view& input, Message& message) {
  while (const std::optional<std::string_view> line = take_line(input)) {
    const std::optional<std::uint64_t> size = to_number(line->substr(0, line->find(';')), 16);
    if (size == 0U) return take_fields(input, message, message.trailers);
    if (!size || !take_bytes(input, *size, message.body) || take_line(input) != "") return false;
  }
  return false;
}

/// Section 6.3. A body that nothing frames has the size `unframed`.
bool take_body(std::string_view& input, Message& message, std::size_t unframed) {
  std::optional<std::uint64_t> length;
  bool is_chunked = false;
  for (const gyre::http::Header& field : message.fields) {
    if (is_called(field, "transfer-encoding")) {
      if (is_chunked || !is_word(field.value, "chunked")) return false;
      is_chunked = true;
    } else if (is_called(field, "content-length")) {
      const std::optional<std::uint64_t> stated = to_number(field.value, 10);
      if (!stated || (length && length != stated)) return false;
      length = stated;
    }
  }
  if (is_chunked) return !length && take_chunks(input, message);
  return take_bytes(input, length.value_or(unframed), message.body);
}

}  // namespace

std::string to_text(const Fields& fields) {
  std::string text;
  for (const auto& [name, value] : fields) text.append(name).append(": ").append(value).append("\n");
  return text;
}

bool is_called(const gyre::http::Header& field, std::string_view name) { return is_word(field.name, name); }

bool is_field_line(std::string_view line) {
  const std::size_t colon = line.find(':');
  return colon != 0 && colon != npos && std::ranges::all_of(line.substr(0, colon), is_in_token) &&
         is_text(line);
}

std::optional<Message> Message::take_head(std::string_view& input, Folds folds) {
  const std::optional<std::string_view> line = take_line(input);
  if (!line) return std::nullopt;
  Message message{.start_line = *line, .folds = folds};
  if (!take_fields(input, message, message.fields)) return std::nullopt;
  return message;
}

bool Message::take_request_body(std::string_view& input) { return take_body(input, *this, 0); }

bool Message::take_response_body(std::string_view& input, bool answers_head) {
  const int code = status();
  return answers_head || code < 200 || code == 204 || code == 304 || take_body(input, *this, input.size());
}

int Message::status() const {
  if (!start_line.starts_with("HTTP/1.1 ") && !start_line.starts_with("HTTP/1.0 ")) return 0;
  const std::string_view rest = start_line.substr(start_line.find(' ') + 1);
  const std::string_view digits = rest.substr(0, rest.find(' '));
  return digits.size() == 3 ? static_cast<int>(to_number(digits, 10).value_or(0)) : 0;
}

std::optional<std::string_view> Message::field(std::string_view name) const {
  for (const gyre::http::Header& candidate : fields) {
    if (is_called(candidate, name)) return candidate.value;
  }
  return std::nullopt;
}

}  // namespace fuzz
