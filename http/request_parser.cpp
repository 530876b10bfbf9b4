#include <http/request_parser.hpp>

#include <http/fields.hpp>

namespace gyre::detail {
namespace {

RequestParser::BodyProgress& progress_of(llhttp_t* parser) noexcept {
  return *static_cast<RequestParser::BodyProgress*>(parser->data);
}

}  // namespace

// Each callback pauses llhttp, so that no handler runs inside it.
constinit const llhttp_settings_t RequestParser::settings = [] {
  llhttp_settings_t callbacks{};
  callbacks.on_headers_complete = [](llhttp_t*) -> int { return HPE_PAUSED; };
  callbacks.on_body = [](llhttp_t* parser, const char* data, std::size_t size) -> int {
    progress_of(parser).data = {data, size};
    return 0;
  };
  callbacks.on_chunk_complete = [](llhttp_t* parser) -> int {
    return progress_of(parser).data.empty() ? 0 : HPE_PAUSED;
  };
  callbacks.on_message_complete = [](llhttp_t* parser) -> int {
    progress_of(parser).is_complete = true;
    return HPE_PAUSED;
  };
  return callbacks;
}();

RequestParser::HeadProgress RequestParser::read_head(std::string_view input,
                                                     const http::ServerOptions& limits) noexcept {
  if (head_bytes_read_ == 0) {
    llhttp_init(&parser_, HTTP_REQUEST, &settings);
    has_line_end_ = false;
  }
  const std::string_view allowed = input.substr(0, limits.max_head);
  const std::string_view unread = allowed.substr(head_bytes_read_);
  const llhttp_errno_t status = llhttp_execute(&parser_, unread.data(), unread.size());
  if (status == HPE_OK) {
    has_line_end_ = has_line_end_ || unread.find('\n') != std::string_view::npos;
    head_bytes_read_ = allowed.size();
    if (!has_line_end_ && input.size() > limits.max_request_line + 1) return {.refusal = 414};
    return {.refusal = input.size() >= limits.max_head ? 431 : 0};
  }
  if (status != HPE_PAUSED) return {.refusal = 400};

  head_bytes_read_ = 0;
  std::string_view lines(input.data(), parser_.error_pos);
  head_ = {.size = lines.size(),
           .content_length = parser_.content_length,
           .has_body = (parser_.flags & F_CHUNKED) != 0 || parser_.content_length > 0,
           .is_head_method = parser_.method == HTTP_HEAD,
           .keeps_alive = llhttp_should_keep_alive(&parser_) != 0};
  const std::string_view line = take_line(lines);
  if (line.size() - crlf.size() > limits.max_request_line) return {.refusal = 414};
  Refusal refusal = check_request_line(line);
  if (refusal == 0) refusal = check_fields(lines, limits);
  parser_.upgrade = 0;  // no offer is taken up, so what follows is still HTTP
  return {.is_complete = refusal == 0, .refusal = refusal};
}

/// llhttp also takes no version at all, other protocols, and runs of spaces.
RequestParser::Refusal RequestParser::check_request_line(std::string_view line) noexcept {
  constexpr std::string_view ending = " HTTP/1.1\r\n";
  head_.line_size = line.size();
  head_.is_http_1_0 = line.ends_with(" HTTP/1.0\r\n");
  if (!line.ends_with(ending) && !head_.is_http_1_0) {
    return line.find(" HTTP/") == line.size() - ending.size() ? 505 : 400;
  }
  head_.method_size = static_cast<std::size_t>(std::ranges::find(line, ' ') - line.begin());
  if (line[head_.method_size + 1] == ' ' || line[line.size() - ending.size() - 1] == ' ') return 400;
  return parser_.method == HTTP_CONNECT ? 501 : 0;
}

/// llhttp 8 also takes folded lines, a leading space and a bare LF. No version counts the `Host` fields.
RequestParser::Refusal RequestParser::check_fields(std::string_view lines,
                                                   const http::ServerOptions& limits) noexcept {
  std::size_t fields = 0;
  std::size_t hosts = 0;
  while (lines != crlf) {
    const std::string_view line = take_line(lines);
    if (!line.ends_with(crlf) || static_cast<unsigned char>(line.front()) <= ' ') return 400;
    ++fields;
    if (is_field(line, "host")) ++hosts;
    if (is_field(line, "expect")) head_.expects_continue = list_has(split_field(line).value, "100-continue");
    if ((parser_.flags & F_TRANSFER_ENCODING) != 0 && is_field(line, "transfer-encoding")) {
      // RFC 9112, section 6.1: without chunks as the last coding, or in HTTP/1.0, the framing cannot be
      // trusted.
      if ((parser_.flags & F_CHUNKED) == 0 || head_.is_http_1_0) return 400;
      if (!equals_ignoring_case(split_field(line).value, "chunked")) return 501;
    }
  }
  if (fields > limits.max_headers) return 431;
  head_.expects_continue = head_.expects_continue && head_.has_body && !head_.is_http_1_0;
  return hosts == 1 || (hosts == 0 && head_.is_http_1_0) ? 0 : 400;
}

RequestParser::BodyProgress RequestParser::read_body(std::string_view input) noexcept {
  BodyProgress progress;
  parser_.data = &progress;
  llhttp_resume(&parser_);
  const llhttp_errno_t status = llhttp_execute(&parser_, input.data(), input.size());
  if (status != HPE_OK && status != HPE_PAUSED) return {.data = {}, .refusal = 400};
  progress.consumed =
      status == HPE_OK ? input.size() : static_cast<std::size_t>(parser_.error_pos - input.data());
  return progress;
}

}  // namespace gyre::detail
