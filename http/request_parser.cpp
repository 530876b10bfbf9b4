#include <http/request_parser.hpp>

#include <http/fields.hpp>

#include <array>
#include <cstring>

namespace gyre::detail {
namespace {

/// The first characters of the lines that `note_field` has something to say about.
constexpr std::array<bool, 256> needs_a_look = [] {
  std::array<bool, 256> table{};
  for (std::size_t byte = 0; byte < table.size(); ++byte) {
    table[byte] = byte <= ' ' || std::string_view(":ceht").contains(to_lower(static_cast<char>(byte)));
  }
  return table;
}();

}  // namespace

// llhttp stops at the end of the head, and starts anew for the next.
constinit const llhttp_settings_t RequestParser::settings = [] {
  llhttp_settings_t callbacks{};
  callbacks.on_headers_complete = [](llhttp_t*) -> int { return HPE_PAUSED; };
  return callbacks;
}();

[[gnu::flatten]] RequestParser::HeadProgress RequestParser::read_head(
    std::string_view input, const http::ServerOptions& limits) noexcept {
  if (head_bytes_read_ == 0) {
    llhttp_init(&parser_, HTTP_REQUEST, &settings);
    has_line_end_ = false;
  }
  const std::string_view allowed = input.substr(0, limits.max_head);
  const std::string_view unread = allowed.substr(head_bytes_read_);
  const llhttp_errno_t status = llhttp_execute(&parser_, unread.data(), unread.size());
  if (status == HPE_OK) {
    return {.refusal = check_unfinished(allowed, std::exchange(head_bytes_read_, allowed.size()), limits)};
  }
  if (status != HPE_PAUSED) return {.refusal = 400};

  head_bytes_read_ = 0;
  std::string_view lines = input.substr(0, static_cast<std::size_t>(parser_.error_pos - input.data()));
  head_ = {.size = lines.size(),
           .content_length = parser_.content_length,
           .is_chunked = (parser_.flags & F_CHUNKED) != 0,
           .is_head_method = parser_.method == HTTP_HEAD};
  head_.has_body = head_.is_chunked || head_.content_length > 0;
  Refusal refusal = check_request_line(take_line(lines), limits);
  if (refusal == 0) refusal = check_fields(lines, limits);
  return {.is_complete = refusal == 0, .refusal = refusal};
}

/// The request line is judged as soon as it is there: a client that sends no version sends nothing more.
[[gnu::noinline]] RequestParser::Refusal RequestParser::check_unfinished(
    std::string_view input, std::size_t fresh_from, const http::ServerOptions& limits) noexcept {
  if (!has_line_end_) {
    const std::size_t end = input.find('\n', fresh_from);
    has_line_end_ = end != std::string_view::npos;
    if (has_line_end_) {
      if (const Refusal refusal = check_request_line(input.substr(0, end + 1), limits)) return refusal;
    } else if (input.size() - 1 > limits.max_request_line) {  // the last byte may be its CR
      return 414;
    }
  }
  return input.size() == limits.max_head ? 431 : 0;
}

/// llhttp also takes no version at all, other protocols, and runs of spaces.
inline RequestParser::Refusal RequestParser::check_request_line(std::string_view line,
                                                                const http::ServerOptions& limits) noexcept {
  constexpr std::string_view ending = " HTTP/1.1\r\n";
  if (line.size() <= ending.size()) return 400;
  if (line.size() - crlf.size() > limits.max_request_line) return 414;
  const std::string_view version = line.substr(line.size() - ending.size());
  head_.line_size = line.size();
  head_.is_http_1_0 = version == " HTTP/1.0\r\n";
  if (version != ending && !head_.is_http_1_0) return version.starts_with(" HTTP/") ? 505 : 400;
  head_.method_size = static_cast<std::size_t>(std::ranges::find(line, ' ') - line.begin());
  if (line[head_.method_size + 1] == ' ' || line[line.size() - ending.size() - 1] == ' ') return 400;
  if (parser_.method > HTTP_SOURCE) return 400;  // the last HTTP method that every version knows
  return parser_.method == HTTP_CONNECT ? 501 : 0;
}

/// Some versions of llhttp also take folded lines, a leading space, an empty name and a bare LF.
inline RequestParser::Refusal RequestParser::check_fields(std::string_view lines,
                                                          const http::ServerOptions& limits) noexcept {
  Seen seen;
  std::size_t fields = 0;
  if (!lines.ends_with(crlf)) return 400;
  const char* const end = lines.data() + lines.size() - crlf.size();
  for (const char* start = lines.data(); start != end; ++fields) {
    const auto* last =
        static_cast<const char*>(std::memchr(start, '\n', static_cast<std::size_t>(end - start)));
    if (last == nullptr || last[-1] != '\r') return 400;
    if (needs_a_look[static_cast<unsigned char>(*start)] && !note_field({start, last + 1}, seen)) return 400;
    start = last + 1;
  }
  if (seen.hosts > 1 || (seen.hosts == 0 && !head_.is_http_1_0)) return 400;
  if (fields > limits.max_headers) return 431;
  head_.keeps_alive = !seen.close && (seen.keep_alive || !head_.is_http_1_0);
  head_.expects_continue = head_.expects_continue && head_.has_body && !head_.is_http_1_0;
  return seen.other_coding ? 501 : 0;
}

/// False if it makes the request malformed.
inline bool RequestParser::note_field(std::string_view line, Seen& seen) noexcept {
  // Only some versions of llhttp take a tab behind the value of a field that frames the body.
  const auto ends_in_tab = [line] { return line[line.find_last_not_of(" \r\n")] == '\t'; };
  const auto value_after = [line](std::string_view name) { return trim(line.substr(name.size() + 1)); };
  switch (to_lower(line.front())) {
    case 'c':
      if (line == "Connection: keep-alive\r\n") {  // so common that it is worth the short cut
        seen.keep_alive = true;
        return true;
      }
      if (!is_field(line, "connection")) return !is_field(line, "content-length") || !ends_in_tab();
      seen.close = seen.close || list_has(value_after("connection"), "close");
      seen.keep_alive = seen.keep_alive || list_has(value_after("connection"), "keep-alive");
      return true;
    case 'e':
      if (is_field(line, "expect") && list_has(value_after("expect"), "100-continue"))
        head_.expects_continue = true;
      return true;
    case 'h':
      if (!line.starts_with("Host:") && !is_field(line, "host")) return true;
      ++seen.hosts;
      return is_host(value_after("host"));
    case 't': {
      if (!is_field(line, "transfer-encoding")) return true;
      const std::string_view codings = value_after("transfer-encoding");
      if (!equals_ignoring_case(codings, "chunked")) seen.other_coding = true;
      // Without chunks as the last coding, or in HTTP/1.0, the framing is unsafe (RFC 9112, section 6.1).
      return head_.is_chunked && !head_.is_http_1_0 && !codings.empty() && !ends_in_tab();
    }
    default: return false;  // a space, a control character or a colon
  }
}

}  // namespace gyre::detail
