#include <http/response_head.hpp>

#include <http/append_field.hpp>
#include <http/fields.hpp>
#include <http/http_date.hpp>

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <ctime>

namespace gyre::detail {
namespace {

using DateLine = std::array<char, std::string_view("Date: Sun, 06 Nov 1994 08:49:37 GMT\r\n").size()>;

[[gnu::noinline]] void format_date(DateLine& line, std::time_t time) {
  const HttpDate date = format_http_date(time);
  fmt::format_to_n(line.data(), line.size(), "Date: {}\r\n", std::string_view(date.data(), date.size()));
}

/// Formatted once a second on each thread.
const DateLine& date_line() {
  constinit thread_local std::time_t formatted_at = -1;
  constinit thread_local DateLine line{};
  if (const std::time_t now = std::time(nullptr); now != formatted_at) [[unlikely]]
    format_date(line, formatted_at = now);
  return line;
}

[[gnu::noinline]] char* write_status_line(char* out, int status) {
  return fmt::format_to(out, "HTTP/1.1 {} {}\r\n", status, reason_phrase(status));
}

std::string_view connection_line(ResponseHead::Persistence persistence) noexcept {
  if (persistence == ResponseHead::Persistence::close) return "Connection: close\r\n";
  if (persistence == ResponseHead::Persistence::upgrade) return "Connection: Upgrade\r\n";
  return "Connection: keep-alive\r\n";
}

// The fields that the server has a say in.
constexpr std::string_view connection = "connection";
constexpr std::string_view content_length = "content-length";
constexpr std::string_view date = "date";
constexpr std::string_view transfer_encoding = "transfer-encoding";

bool may_be_the_servers(std::string_view name) noexcept {
  return name.size() == connection.size() || name.size() == content_length.size() ||
         name.size() == date.size() || name.size() == transfer_encoding.size();
}

}  // namespace

void ResponseHead::set_field(std::string_view name, std::string_view value, bool replaces) {
  if (may_be_the_servers(name) && !note_servers_field(name, value, replaces)) [[unlikely]]
    return;
  if (replaces && !fields_.empty()) erase_fields(name);
  append_field(fields_, name, value);
}

/// False if the field is not to be written as it is.
[[gnu::noinline]] bool ResponseHead::note_servers_field(std::string_view name, std::string_view value,
                                                        bool replaces) noexcept {
  if (equals_ignoring_case(name, connection)) {
    asks_to_close_ = list_has(value, "close") || (asks_to_close_ && !replaces);
    return equals_ignoring_case(value, "upgrade");  // it goes with an Upgrade field (RFC 9110, section 7.8)
  }
  if (equals_ignoring_case(name, content_length)) {
    const std::optional<std::uint64_t> length = parse_length(trim(value));
    has_length_ = length.has_value();
    length_ = length.value_or(0);
    return false;
  }
  has_date_ = has_date_ || equals_ignoring_case(name, date);
  return !equals_ignoring_case(name, transfer_encoding);
}

void ResponseHead::add_missing(std::string_view lines) {
  const std::size_t already = fields_.size();
  while (!lines.empty()) {
    const std::string_view line = take_line(lines);
    if (!find_field(field_lines().substr(0, already), line.substr(0, line.find(':')))) fields_.append(line);
  }
}

void ResponseHead::remove_field(std::string_view name) noexcept {
  if (equals_ignoring_case(name, content_length)) has_length_ = false;
  erase_fields(name);
}

[[gnu::noinline]] void ResponseHead::erase_fields(std::string_view name) noexcept {
  for (std::size_t offset = 0; offset < fields_.size();) {
    std::string_view rest = fields_.view().substr(offset);
    const std::string_view line = take_line(rest);
    if (is_field(line, name)) {
      fields_.erase(offset, line.size());
    } else {
      offset += line.size();
    }
  }
}

void ResponseHead::write_to(ByteQueue& output, Framing framing, Persistence persistence) const {
  constexpr std::size_t longest_without_fields = 192;
  char* out = output.reserve(longest_without_fields + fields_.size());
  out = status_ == 200 ? copy_bytes(out, "HTTP/1.1 200 OK\r\n") : write_status_line(out, status_);
  out = copy_bytes(out, fields_.view());
  if (!has_date_) out = copy_bytes(out, {date_line().data(), sizeof(DateLine)});
  if (persistence != Persistence::implied) [[unlikely]]
    out = copy_bytes(out, connection_line(persistence));
  if (framing.kind == Framing::Kind::chunks) out = copy_bytes(out, "Transfer-Encoding: chunked\r\n");
  if (framing.kind == Framing::Kind::length && status_ != 204 && status_ != 304) {
    out = copy_bytes(out, "Content-Length: ");
    out = copy_bytes(std::to_chars(out, out + 20, allows_body() ? framing.length : 0).ptr, crlf);
  }
  output.commit(copy_bytes(out, crlf));
}

std::string_view reason_phrase(int status) noexcept {
  switch (status) {
    case 101: return "Switching Protocols";
    case 200: return "OK";
    case 201: return "Created";
    case 202: return "Accepted";
    case 203: return "Non-Authoritative Information";
    case 204: return "No Content";
    case 205: return "Reset Content";
    case 206: return "Partial Content";
    case 300: return "Multiple Choices";
    case 301: return "Moved Permanently";
    case 302: return "Found";
    case 303: return "See Other";
    case 304: return "Not Modified";
    case 307: return "Temporary Redirect";
    case 308: return "Permanent Redirect";
    case 400: return "Bad Request";
    case 401: return "Unauthorized";
    case 402: return "Payment Required";
    case 403: return "Forbidden";
    case 404: return "Not Found";
    case 405: return "Method Not Allowed";
    case 406: return "Not Acceptable";
    case 407: return "Proxy Authentication Required";
    case 408: return "Request Timeout";
    case 409: return "Conflict";
    case 410: return "Gone";
    case 411: return "Length Required";
    case 412: return "Precondition Failed";
    case 413: return "Content Too Large";
    case 414: return "URI Too Long";
    case 415: return "Unsupported Media Type";
    case 416: return "Range Not Satisfiable";
    case 417: return "Expectation Failed";
    case 421: return "Misdirected Request";
    case 422: return "Unprocessable Content";
    case 426: return "Upgrade Required";
    case 428: return "Precondition Required";
    case 429: return "Too Many Requests";
    case 431: return "Request Header Fields Too Large";
    case 500: return "Internal Server Error";
    case 501: return "Not Implemented";
    case 502: return "Bad Gateway";
    case 503: return "Service Unavailable";
    case 504: return "Gateway Timeout";
    case 505: return "HTTP Version Not Supported";
    default: return "";
  }
}

}  // namespace gyre::detail
