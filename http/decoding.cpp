#include <http/decoding.hpp>

#include <http/failure.hpp>
#include <http/fields.hpp>
#include <http/percent_coding.hpp>
#include <runtime/json/foreign.hpp>
#include <runtime/text.hpp>

#include <fmt/format.h>

#include <array>

namespace gyre {

std::optional<std::string_view> http::Parameters::get(std::string_view name) const& noexcept {
  const auto found = std::ranges::find(parameters_, name, &Parameter::name);
  return found != parameters_.end() ? std::optional<std::string_view>(found->value) : std::nullopt;
}

std::vector<std::string_view> http::Parameters::all(std::string_view name) const& {
  std::vector<std::string_view> values;
  for (const Parameter& parameter : parameters_) {
    if (parameter.name == name) values.emplace_back(parameter.value);
  }
  return values;
}

namespace detail {
namespace {

constexpr bool is_control(char c) noexcept { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; }

/// The characters that stand for themselves anywhere in a path.
constexpr std::array<bool, 256> is_plain = [] {
  std::array<bool, 256> table{};
  for (char c = '!'; c <= '~'; ++c)
    table[static_cast<unsigned char>(c)] = !std::string_view("/%?#").contains(c);
  return table;
}();

Result<std::string> decode_text(std::string_view text, Plus plus, std::string_view origin) {
  std::optional<std::string> decoded = percent_decode(text, plus);
  if (!decoded) return bad_input(fmt::format("{} has a % without two hexadecimal digits", origin));
  if (!is_utf8(*decoded)) return bad_input(fmt::format("{} is not UTF-8", origin));
  return std::move(*decoded);
}

bool is_json_type(std::string_view type) noexcept {
  constexpr std::string_view suffix = "+json";
  return equals_ignoring_case(type, "application/json") ||
         (type.size() > suffix.size() && ends_with_ignoring_case(type, suffix));
}

}  // namespace

Target split_target(std::string_view target) noexcept {
  std::string_view path = take_until(target, '?');
  if (const std::size_t scheme_end = path.find("://");
      !path.starts_with('/') && scheme_end != std::string_view::npos) {
    const std::size_t start = path.find('/', scheme_end + 3);
    path = start != std::string_view::npos ? path.substr(start) : "/";
  }
  return {.path = path, .query = target};
}

std::string_view plain_path(std::string_view target) noexcept {
  const char* const start = target.data();
  const char* const end = start + target.size();
  const char* at = start;
  while (at != end && *at == '/') {
    ++at;
    if (at != end && (*at == '/' || *at == '.')) return {};
    while (at != end && is_plain[static_cast<unsigned char>(*at)]) ++at;
  }
  return at == end || *at == '?' ? std::string_view(start, at) : std::string_view();
}

Result<std::string> decode_path(std::string_view path) {
  if (path == "*") return std::string(path);
  if (!path.starts_with('/')) return bad_input("the path does not start with a slash");
  if (path.contains('#')) return bad_input("the path has a fragment");
  std::string decoded;
  for (std::string_view rest = path; !rest.empty();) {
    const Result<std::string> result = decode_text(take_segment(rest), Plus::itself, "the path");
    if (!result) return result.error();
    const std::string& segment = result.value();
    if (segment == "." || segment == "..") return bad_input("the path has a . or .. segment");
    if (segment.contains('/')) return bad_input("the path has an escaped slash");
    if (std::ranges::any_of(segment, is_control)) return bad_input("the path has a control character");
    if (!segment.empty() || rest.empty()) decoded.append(1, '/').append(segment);
  }
  return decoded;
}

Result<http::Parameters> decode_parameters(std::string_view text, std::size_t limit,
                                           std::string_view origin) {
  std::vector<http::Parameter> parameters;
  while (!text.empty()) {
    std::string_view pair = take_until(text, '&');
    if (pair.empty()) continue;
    if (parameters.size() == limit)
      return bad_input(fmt::format("{} has more than {} parameters", origin, limit));
    Result<std::string> name = decode_text(take_until(pair, '='), Plus::space, origin);
    if (!name) return name.error();
    Result<std::string> value = decode_text(pair, Plus::space, origin);
    if (!value) return value.error();
    parameters.push_back({.name = std::move(name).value(), .value = std::move(value).value()});
  }
  return http::Parameters(std::move(parameters));
}

http::Parameters decode_cookies(std::string_view field_lines) {
  std::vector<http::Parameter> cookies;
  while (!field_lines.empty()) {
    const std::string_view line = take_line(field_lines);
    if (!is_field(line, "cookie")) continue;
    for (std::string_view list = split_field(line).value; !list.empty();) {
      const std::string_view pair = take_until(list, ';');
      const std::size_t equals = pair.find('=');
      if (equals == std::string_view::npos) continue;
      std::string_view value = trim(pair.substr(equals + 1));
      if (value.size() >= 2 && value.front() == '"' && value.back() == '"')
        value = value.substr(1, value.size() - 2);
      cookies.push_back({.name = std::string(trim(pair.substr(0, equals))),
                         .value = percent_decode(value).value_or(std::string(value))});
    }
  }
  return http::Parameters(std::move(cookies));
}

Result<> check_body_type(std::string_view field_lines, BodyType expected) {
  const std::string_view coding = find_field(field_lines, "content-encoding").value_or("");
  if (!coding.empty() && !equals_ignoring_case(coding, "identity"))
    return bad_input("the body must have no Content-Encoding", 415);

  // A page of any site can post a body with no type, and its browser asks nobody first.
  const std::optional<std::string_view> field = find_field(field_lines, "content-type");
  if (!field && !find_field(field_lines, "origin")) return {};
  std::string_view value = field.value_or("");
  const std::string_view type = trim(take_until(value, ';'));
  const bool is_json = expected == BodyType::json;
  const std::string_view wanted = is_json ? "application/json" : "application/x-www-form-urlencoded";
  if (is_json ? is_json_type(type) : equals_ignoring_case(type, wanted)) return {};
  return bad_input(fmt::format("the body's Content-Type must be {}", wanted), 415);
}

Result<Json> decode_json(std::string_view text) {
  try {
    Json body = Json::parse(text);
    json::mark_foreign(body);
    return body;
  } catch (const Error& error) {
    return bad_input(error.what());
  }
}

}  // namespace detail
}  // namespace gyre
