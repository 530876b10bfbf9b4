// Ranges, conditions, dates and cookies. The input is a request's header lines, each ending in a line feed.
//
// A range lies within the body and is the one that was asked for, and a cookie comes back as it was set.

#include <gyre/http/server.hpp>
#include <http/conditions.hpp>
#include <http/decoding.hpp>
#include <http/http_date.hpp>
#include <tests/fuzz/message.hpp>
#include <tests/fuzz/rig.hpp>

#include <fmt/format.h>

namespace fuzz {
namespace {

using gyre::detail::Selection;

constexpr std::string_view validators = "ETag: \"tag\"\r\nLast-Modified: Sun, 06 Nov 1994 08:49:37 GMT\r\n";

std::string describe(const Selection& part) {
  return fmt::format("{}, {} bytes from {}", part.status, part.size, part.offset);
}

/// Stops growing far past the end of any body.
std::optional<std::uint64_t> to_position(std::string_view digits) {
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos) return std::nullopt;
  std::uint64_t number = 0;
  for (const char digit : digits) {
    const auto value = static_cast<std::uint64_t>(digit - '0');
    number = number > (UINT64_MAX - value) / 10 ? UINT64_MAX : number * 10 + value;
  }
  return number;
}

/// By RFC 9110, section 14.1.2. None unless `range` is one valid range of bytes.
std::optional<Selection> plain_reading(std::string_view range, std::uint64_t size) {
  if (take_until(range, '=') != "bytes" || !range.contains('-')) return std::nullopt;
  const std::string_view from = take_until(range, '-');
  std::optional<std::uint64_t> first = to_position(from);
  std::optional<std::uint64_t> last = to_position(range);
  if (from.empty() && last) {
    first = size - std::min(*last, size);
    last = UINT64_MAX;
  }
  if (range.empty()) last = UINT64_MAX;
  if (!first || !last || *last < *first) return std::nullopt;
  if (*first >= size) return Selection{.status = 416};
  return Selection{.status = 206, .offset = *first, .size = std::min(*last, size - 1) + 1 - *first};
}

void check_selection(std::string_view lines, const Message& request, std::uint64_t size) {
  const Selection part = gyre::detail::select_part(lines, true, validators, size);
  const std::optional<std::string_view> range = request.field("range");
  switch (part.status) {
    case 200: require(part.offset == 0 && part.size == size); break;
    case 206: require(range && part.size > 0 && part.offset < size && part.size <= size - part.offset); break;
    case 304: require(request.field("if-none-match") || request.field("if-modified-since")); return;
    case 412: require(request.field("if-match") || request.field("if-unmodified-since")); return;
    default: require(part.status == 416 && range);
  }
  if (!range || size == 0 || (part.status == 200 && request.field("if-range"))) return;
  if (const auto expected = plain_reading(*range, size)) require_same(describe(part), describe(*expected));
}

void check_date(std::string_view text) {
  const std::optional<std::time_t> time = gyre::detail::parse_http_date(text);
  if (!time || *time < 0) return;
  const gyre::detail::HttpDate date = gyre::detail::format_http_date(*time);
  require(gyre::detail::parse_http_date({date.data(), date.size()}) == time);
}

/// A server that sets whatever cookie it is told to.
class CookieSetter {
 public:
  CookieSetter() {
    rig_.wait(gyre::http::serve(rig_.context(), {.path = path_}, [this](const gyre::http::Request& request) {
      try {
        request.response().cookie(cookie_.name, cookie_.value).end();
      } catch (const gyre::Error& error) {
        require(error.code() == gyre::Errc::invalid_argument);
        request.response().status(400).end();
      }
    }));
    browser_ = Peer::connect(rig_, path_);
  }

  void check_round_trip(const gyre::http::Parameter& cookie) {
    cookie_ = cookie;
    browser_->send("GET / HTTP/1.1\r\nHost: h\r\n\r\n");
    const std::string output = browser_->take_received();
    std::string_view rest = output;
    const Message response = Message::take_head(rest).value();
    require(rest.empty());
    if (response.status() == 400) {
      const bool is_token = !cookie.name.contains(':') && is_field_line(cookie.name + ":");
      return require(!is_token || cookie.name.size() + 3 * cookie.value.size() > 4096);
    }
    std::string_view attributes = response.field("set-cookie").value();
    const std::string line = fmt::format("Cookie: {}\r\n", take_until(attributes, ';'));
    require(attributes.starts_with(" Path=/; HttpOnly; SameSite=Lax"));
    const gyre::http::Parameters returned = gyre::detail::decode_cookies(line);
    require(returned.size() == 1);
    require_same(returned.get(cookie.name).value(), cookie.value);
  }

 private:
  gyre::http::Parameter cookie_;
  Rig rig_;
  std::string path_ = rig_.path("server");
  std::optional<Peer> browser_;
};

}  // namespace

void try_input(std::string_view input) {
  static CookieSetter setter;
  // The server has refused any other line before these readers get it.
  std::string lines;
  while (!input.empty()) {
    const std::string_view line = take_until(input, '\n');
    if (is_field_line(line)) lines.append(line).append("\r\n");
  }
  const std::string head = fmt::format("GET / HTTP/1.1\r\n{}\r\n", lines);
  std::string_view rest = head;
  const Message request = Message::take_head(rest).value();

  for (const std::uint64_t size : std::initializer_list<std::uint64_t>{0, 1, 100, INT64_MAX}) {
    check_selection(lines, request, size);
  }
  if (const auto date = request.field("if-modified-since")) check_date(*date);
  const gyre::http::Parameters cookies = gyre::detail::decode_cookies(lines);
  if (!cookies.empty()) setter.check_round_trip(*cookies.begin());
}

}  // namespace fuzz
