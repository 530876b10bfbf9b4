// Long names and values are checked many bytes at a time. These cases are too many for a connection each.

#include <http/fields.hpp>
#include <http/request_parser.hpp>
#include <tests/http/site.hpp>

#include <locale>

using namespace support;

namespace {

bool is_letter_digit_or(char c, std::string_view marks) {
  return std::isalnum(c, std::locale::classic()) || marks.contains(c);
}
bool is_name_byte(char c) { return is_letter_digit_or(c, "!#$%&'*+-.^_`|~"); }
bool is_value_byte(char c) { return c == '\t' || (static_cast<unsigned char>(c) >= ' ' && c != '\x7f'); }

/// Runs of one letter, with every byte in each place of them.
void for_each_changed_text(const gyre::Callback<bool(const std::string&, char)>& is_judged_right) {
  Lines misjudged;
  for (const std::size_t size : {1U, 7U, 8U, 9U, 15U, 16U, 17U, 24U, 33U, 41U}) {
    for (std::size_t place = 0; place < size; ++place) {
      for (int byte = 0; byte < 256; ++byte) {
        std::string text(size, 'x');
        text[place] = static_cast<char>(byte);
        if (!is_judged_right(text, text[place])) misjudged.push_back(fmt::format("{:?}", text));
      }
    }
  }
  CHECK(misjudged == Lines{});
}

}  // namespace

TEST_CASE("each byte of a request's header is judged alike, wherever it stands") {
  const auto is_taken = [](std::string_view lines) {
    return gyre::detail::RequestParser().read_head(get("/", lines), {}).is_complete;
  };
  for_each_changed_text([&](const std::string& text, char changed) {
    const bool is_name = is_name_byte(changed) || (changed == ':' && text.front() != ':');
    return is_taken(text + ": b\r\n") == is_name && is_taken("A: " + text + "\r\n") == is_value_byte(changed);
  });
}

TEST_CASE("each byte of a host and of a response's header is judged alike, wherever it stands") {
  using gyre::detail::is_valid_field;
  for_each_changed_text([](const std::string& text, char changed) {
    return is_valid_field(text, "b") == is_name_byte(changed) &&
           is_valid_field("A", text) == is_value_byte(changed) &&
           gyre::detail::is_host(text + ":80") == is_letter_digit_or(changed, "!$%&'()*+-.;=_~");
  });
}
