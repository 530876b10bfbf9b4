// `Set-Cookie`, as RFC 6265 has it, with the limits and prefixes that browsers have added since.

#include <http/exchange.hpp>
#include <http/fields.hpp>
#include <http/origin.hpp>
#include <http/percent_coding.hpp>

#include <fmt/format.h>

namespace gyre::http {
namespace {

using detail::starts_with_ignoring_case;

/// What a value may hold beside letters, digits and `-._~`, but for the `%` that starts an escape.
constexpr std::string_view kept_in_value = "!#$&'()*+/:<=>?@[]^`{|}";
constexpr std::size_t largest_pair = 4096;
constexpr std::size_t largest_attribute = 1024;

bool is_attribute(std::string_view text) noexcept {
  return text.size() <= largest_attribute &&
         std::ranges::all_of(text, [](char c) { return c > ' ' && c < '\x7f' && c != ';'; });
}

bool is_host_cookie(std::string_view name) noexcept { return starts_with_ignoring_case(name, "__Host-"); }

bool must_be_secure(std::string_view name, const CookieOptions& options) noexcept {
  return options.same_site == SameSite::none || is_host_cookie(name) ||
         starts_with_ignoring_case(name, "__Secure-");
}

/// Null if there is none.
const char* fault_of(std::string_view name, std::string_view value, const CookieOptions& options) noexcept {
  if (!detail::is_token(name)) return "its name is not a token";
  if (name.size() + value.size() > largest_pair) return "its name and encoded value have over 4096 bytes";
  if (!options.path.starts_with('/') || !is_attribute(options.path)) return "its path is not valid";
  if (!is_attribute(options.domain)) return "its domain is not valid";
  if (options.secure == false && must_be_secure(name, options))
    return "browsers take it only if it is secure";
  if (is_host_cookie(name) && (options.path != "/" || !options.domain.empty())) {
    return "browsers take it only with the path / and no domain";
  }
  return nullptr;
}

std::string_view name_of(SameSite same_site) noexcept {
  if (same_site == SameSite::strict) return "Strict";
  return same_site == SameSite::lax ? "Lax" : "None";
}

}  // namespace

const Response& Response::cookie(std::string_view name, std::string_view value,
                                 const CookieOptions& options) const {
  const std::string encoded = detail::percent_encode(value, kept_in_value);
  if (const char* fault = fault_of(name, encoded, options)) {
    throw Error(Errc::invalid_argument, fmt::format("the cookie {:?} cannot be set: {}", name, fault));
  }
  std::string field = fmt::format("{}={}; Path={}", name, encoded, options.path);
  if (!options.domain.empty()) field += "; Domain=" + options.domain;
  if (options.max_age)
    field += fmt::format("; Max-Age={}", std::max(*options.max_age, std::chrono::seconds(0)).count());
  if (options.http_only) field += "; HttpOnly";
  field.append("; SameSite=").append(name_of(options.same_site));

  const std::optional<bool> secure = must_be_secure(name, options) ? true : options.secure;
  const auto add = [secure](detail::Exchange& target, std::string_view text) {
    const std::string whole = std::string(text) + (secure.value_or(came_over_tls(target)) ? "; Secure" : "");
    target.response_head().set_field("Set-Cookie", whole, false);
  };
  on_context(detail::exchange_of(*this), add, std::string_view(field));
  return *this;
}

const Response& Response::clear_cookie(std::string_view name, CookieOptions options) const {
  options.max_age = std::chrono::seconds(0);
  return cookie(name, {}, options);
}

}  // namespace gyre::http
