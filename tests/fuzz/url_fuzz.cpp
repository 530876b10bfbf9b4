// URLs, paths and queries. The input is a URL or a request's target, a line feed, and a reference.
//
// What is accepted cannot leave its place in a request's head, and reads the same once it is written again.

#include <http/decoding.hpp>
#include <http/percent_coding.hpp>
#include <http/url.hpp>
#include <tests/fuzz/fuzz.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace fuzz {
namespace {

using gyre::Errc;
using gyre::Result;
using namespace gyre::detail;

constexpr std::size_t npos = std::string_view::npos;

bool is_visible(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c > ' ' && c < '\x7f'; });
}

bool has_control(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; });
}

bool has_dot_segment(std::string_view path) {
  const std::string closed = std::string(path) + '/';
  return closed.contains("/./") || closed.contains("/../");
}

/// Its message goes to logs and to clients.
void check_error(const gyre::Error& error, Errc code) {
  require(error.code() == code && is_utf8(error.what()) && !has_control(error.what()));
}

/// False if it is an error.
bool check_url(const Result<Url>& result) {
  if (!result) {
    check_error(result.error(), Errc::invalid_argument);
    return false;
  }
  const Url& url = result.value();
  require(url.port != 0 && !url.host.empty() && is_visible(url.host));
  require(is_visible(url.authority) && url.authority.find_first_of("/?#@\\,") == npos);
  require(url.target.starts_with('/') && is_visible(url.target) && !url.target.contains('#'));
  const Url again = Url::parse(url.to_string(), url.family).value();
  require(again.has_origin_of(url));
  require_same(again.to_string(), url.to_string());
  return true;
}

void check_reference(const Url& base, std::string_view reference) {
  const Result<Url> next = base.resolve(reference);
  if (!check_url(next)) return;
  const Url& url = next.value();
  require(!has_dot_segment(split_target(url.target).path));
  // Only a scheme or an authority can lead to another origin.
  require(url.has_origin_of(base) || reference.contains("//"));
  require_same(base.resolve(url.to_string()).value().to_string(), url.to_string());
}

void check_path(std::string_view target) {
  const Result<std::string> decoded = decode_path(split_target(target).path);
  if (const std::string_view plain = plain_path(target); !plain.empty()) require_same(plain, decoded.value());
  if (!decoded) return check_error(decoded.error(), Errc::bad_input);
  const std::string& path = decoded.value();
  if (path == "*") return;
  require(path.starts_with('/') && !path.contains("//") && !has_dot_segment(path));
  require(is_utf8(path) && !has_control(path));
  require_same(decode_path(percent_encode(path, "/")).value(), path);
}

std::string encode(const gyre::http::Parameters& parameters) {
  std::string text;
  for (const auto& [name, value] : parameters) {
    require(is_utf8(name) && is_utf8(value));
    text += fmt::format("{}={}&", percent_encode(name), percent_encode(value));
  }
  return text;
}

void check_query(std::string_view query) {
  constexpr std::size_t limit = 8;
  const Result<gyre::http::Parameters> decoded = decode_parameters(query, limit, "the query");
  if (!decoded) return check_error(decoded.error(), Errc::bad_input);
  require(decoded.value().size() <= limit);
  const std::string encoded = encode(decoded.value());
  require_same(encode(decode_parameters(encoded, limit, "the query").value()), encoded);
}

/// Any text comes through as a value, and only text does.
void check_value(std::string_view bytes) {
  const std::string encoded = percent_encode(bytes);
  require_same(percent_decode(encoded).value(), bytes);
  const Result<gyre::http::Parameters> decoded = decode_parameters("q=" + encoded, 1, "the query");
  require(static_cast<bool>(decoded) == is_utf8(bytes));
  if (decoded) require_same(decoded.value().get("q").value(), bytes);
}

}  // namespace

void try_input(std::string_view input) {
  const std::string_view text = take_until(input, '\n');
  for (const Url::Family family : {Url::Family::http, Url::Family::websocket}) {
    const Result<Url> url = Url::parse(text, family);
    if (check_url(url)) check_reference(url.value(), input);
  }
  check_path(text);
  check_query(split_target(text).query);
  check_value(input);
}

}  // namespace fuzz
