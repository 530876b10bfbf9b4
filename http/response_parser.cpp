#include <http/response_parser.hpp>

#include <http/fields.hpp>

#include <fmt/format.h>

#include <charconv>

namespace gyre::detail {
namespace {

constexpr std::string_view protocol = "HTTP/1.";

[[gnu::cold]] Error malformed(std::string_view fault) {
  return {Errc::malformed, fmt::format("the response is malformed: {}", fault)};
}

/// From a value such as `timeout=5, max=100`.
std::optional<std::uint32_t> timeout_in(std::string_view value) noexcept {
  constexpr std::string_view label = "timeout=";
  const std::size_t start = value.find(label);
  if (start == std::string_view::npos) return std::nullopt;
  value.remove_prefix(start + label.size());
  std::uint32_t seconds = 0;
  const bool is_number =
      std::from_chars(value.data(), value.data() + value.size(), seconds).ec == std::errc();
  return is_number ? std::optional(seconds) : std::nullopt;
}

}  // namespace

Result<bool> ResponseParser::read_head(std::string_view input, std::size_t max_head) {
  input = input.substr(0, max_head);
  // Judged at once, since another protocol's greeting may have no line end.
  if (!protocol.starts_with(input.substr(0, protocol.size()))) return malformed("it is not HTTP/1");
  for (std::size_t end = 0; (end = input.find('\n', seen_.searched)) != std::string_view::npos;) {
    if (input[end - 1] != '\r') return malformed("a line ends without a carriage return");
    const std::size_t start = std::exchange(seen_.bytes, end + 1);
    seen_.searched = end + 1;
    const std::string_view line = input.substr(start, end - 1 - start);
    if (line.empty()) {
      if (const char* fault = finish_head(input)) return malformed(fault);
      return true;
    }
    if (const char* fault = start == 0 ? read_status_line(line) : nullptr) return malformed(fault);
    seen_.fold = seen_.fold || is_fold(line.front());
  }
  seen_.searched = input.size();
  if (input.size() < max_head) return false;
  return Error(Errc::limit_exceeded, fmt::format("the response's head has more than {} bytes", max_head));
}

const char* ResponseParser::read_status_line(std::string_view line) noexcept {
  constexpr const char* fault = "its status line is not valid";
  head_ = {};
  head_.line_size = line.size() + crlf.size();
  line.remove_prefix(protocol.size());
  seen_.is_http_1_0 = line.starts_with("0 ");
  if (!seen_.is_http_1_0 && !line.starts_with("1 ")) return fault;
  line.remove_prefix(2);
  const std::string_view digits = line.substr(0, line.find(' '));
  const std::uint64_t status = digits.size() == 3 ? parse_length(digits).value_or(0) : 0;
  head_.status = static_cast<int>(status);
  return status >= 100 && std::ranges::all_of(line, is_text_char) ? nullptr : fault;
}

[[gnu::flatten]] const char* ResponseParser::read_field(std::string_view line) noexcept {
  const std::size_t colon = line.find(':');
  const std::string_view name = line.substr(0, colon);
  if (colon == std::string_view::npos || !is_valid_field(name, line.substr(colon + 1))) {
    return "a header is not valid";
  }
  const std::string_view value = trim(line.substr(colon + 1));
  if (equals_ignoring_case(name, "content-length")) {
    const std::optional<std::uint64_t> length = parse_length(value);
    if (!length || (seen_.length && *length != head_.framing.length))
      return "its Content-Length is not valid";
    seen_.length = true;
    head_.framing.length = *length;
  } else if (equals_ignoring_case(name, "transfer-encoding")) {
    if (seen_.chunks || seen_.is_http_1_0 || !equals_ignoring_case(value, "chunked")) {
      return "it has a Transfer-Encoding that was not asked for";
    }
    seen_.chunks = true;
  } else if (equals_ignoring_case(name, "connection")) {
    seen_.close = seen_.close || list_has(value, "close");
    seen_.keep_alive = seen_.keep_alive || list_has(value, "keep-alive");
  } else if (equals_ignoring_case(name, "keep-alive")) {
    head_.idle_seconds = timeout_in(value);
  } else if (equals_ignoring_case(name, "content-encoding")) {
    head_.has_content_encoding = true;
  }
  return nullptr;
}

const char* ResponseParser::finish_head(std::string_view input) {
  using Kind = Framing::Kind;
  head_.size = seen_.bytes;
  if (seen_.fold) head_.unfolded = unfold(head_.field_lines(input));
  for (std::string_view lines = head_.field_lines(input); !lines.empty();) {
    const std::string_view line = take_line(lines);
    if (const char* fault = read_field(line.substr(0, line.size() - crlf.size()))) return fault;
  }
  const Seen seen = std::exchange(seen_, {});
  if (seen.chunks && seen.length) return "it has both a Content-Length and a Transfer-Encoding";
  head_.keeps_alive = !seen.close && (seen.keep_alive || !seen.is_http_1_0);
  if (head_.status < 200 || head_.status == 204 || head_.status == 304) {
    head_.framing = {};
  } else if (!seen.length) {
    head_.framing.kind = seen.chunks ? Kind::chunks : Kind::until_close;
  } else if (head_.framing.length > 0) {
    head_.framing.kind = Kind::length;
  }
  return nullptr;
}

}  // namespace gyre::detail
