#include <http/url.hpp>

#include <http/fields.hpp>
#include <http/percent_coding.hpp>

#include <fmt/format.h>

namespace gyre::detail {
namespace {

constexpr std::size_t npos = std::string_view::npos;

std::string_view scheme_of(Url::Family family, bool is_secure) noexcept {
  if (family == Url::Family::http) return is_secure ? "https://" : "http://";
  return is_secure ? "wss://" : "ws://";
}

bool remove_scheme(std::string_view& text, std::string_view scheme) noexcept {
  if (!starts_with_ignoring_case(text, scheme)) return false;
  text.remove_prefix(scheme.size());
  return true;
}

std::string_view up_to(std::string_view text, char mark) noexcept { return text.substr(0, text.find(mark)); }

/// Leaves out the query, the fragment and any credentials. An `@` may be in any of them, and a `?` in a
/// password.
[[gnu::cold, gnu::noinline]] Error bad_url(std::string_view text, std::string_view fault) {
  constexpr std::size_t most_shown = 200;
  const std::size_t at = text.rfind('@');
  const std::string_view front = text.substr(0, text.find_first_of("?#"));
  const std::string_view shown = front.substr(at == npos ? 0 : std::min(at, front.size()), most_shown);
  return {Errc::invalid_argument, fmt::format("bad URL {:?}: {}", shown, fault)};
}

/// Gives the fault, or null.
const char* set_authority(Url& url, std::string_view authority) {
  if (authority.contains('@')) return "credentials belong in an Authorization header";
  const bool is_ipv6 = authority.starts_with('[');
  const std::string_view host = authority.substr(0, authority.find(':', is_ipv6 ? authority.find(']') : 0));
  if (host.empty()) return "it has no host";
  if (!is_host(host) || (is_ipv6 && (!host.ends_with(']') || !host.contains(':')))) {
    return "its host is neither an address nor a name in ASCII";
  }
  const std::uint16_t usual_port = url.is_secure ? 443 : 80;
  const std::string_view digits = authority.substr(std::min(host.size() + 1, authority.size()));
  const std::uint64_t port = digits.empty() ? usual_port : parse_length(digits).value_or(0);
  if (port == 0 || port > UINT16_MAX) return "its port is not a number from 1 to 65535";

  url.port = static_cast<std::uint16_t>(port);
  url.authority = port == usual_port ? host : authority;
  for (char& c : url.authority) c = to_lower(c);
  url.host.assign(url.authority, is_ipv6 ? 1 : 0, host.size() - (is_ipv6 ? 2 : 0));
  if (const std::size_t zone = url.host.find("%25"); is_ipv6 && zone != npos) url.host.erase(zone + 1, 2);
  return nullptr;
}

/// False if it holds a control character.
bool set_target(Url& url, std::string_view target) {
  const auto is_plain = [](char c) { return c > ' ' && c < '\x7f'; };
  if (!target.starts_with('/')) url.target = '/';
  while (true) {
    const auto plain = static_cast<std::size_t>(std::ranges::find_if_not(target, is_plain) - target.begin());
    url.target += target.substr(0, plain);
    if (plain == target.size()) return true;
    const auto byte = static_cast<unsigned char>(target[plain]);
    if (byte < ' ' || byte == 0x7f) return false;
    url.target += percent_encode(target.substr(plain, 1));
    target.remove_prefix(plain + 1);
  }
}

/// RFC 3986, section 5.2.4.
std::string without_dot_segments(std::string_view target) {
  std::string_view path = up_to(target, '?');
  const std::string_view query = target.substr(path.size());
  std::string plain;
  while (!path.empty()) {
    const std::string_view segment = path.substr(0, path.find('/', 1));  // with the slash before it
    path.remove_prefix(segment.size());
    if (segment == "/.." && !plain.empty()) plain.erase(plain.rfind('/'));
    if (segment != "/." && segment != "/..") {
      plain += segment;
    } else if (path.empty()) {
      plain += '/';
    }
  }
  return plain.append(query);
}

/// RFC 3986, section 5.2.2.
std::string made_absolute(const Url& base, std::string_view reference) {
  const std::size_t mark = reference.find_first_of(":/?");
  if (mark != npos && reference[mark] == ':') return std::string(reference);
  const std::string_view scheme = scheme_of(base.family, base.is_secure);
  if (reference.starts_with("//")) return fmt::format("{}{}", scheme, reference.substr(2));
  std::string_view kept = reference.empty() ? std::string_view(base.target) : up_to(base.target, '?');
  if (!reference.empty() && reference.front() != '?') {
    kept = kept.substr(0, reference.front() == '/' ? 0 : kept.rfind('/') + 1);
  }
  return fmt::format("{}{}{}{}", scheme, base.authority, kept, reference);
}

}  // namespace

[[gnu::flatten]] Result<Url> Url::parse(std::string_view text, Family family) {
  Url url;
  url.family = family;
  std::string_view rest = up_to(trim(text), '#');
  if (!remove_scheme(rest, scheme_of(family, false))) {
    url.is_secure = remove_scheme(rest, scheme_of(family, true));
    if (!url.is_secure) {
      return bad_url(text, family == Family::http ? "it must start with http:// or https://"
                                                  : "it must start with ws:// or wss://");
    }
  }
  const std::string_view authority = up_to(up_to(rest, '/'), '?');
  if (const char* fault = set_authority(url, authority)) return bad_url(text, fault);
  if (!set_target(url, rest.substr(authority.size()))) return bad_url(text, "it holds a control character");
  return url;
}

Result<Url> Url::resolve(std::string_view reference) const {
  Result<Url> url = parse(made_absolute(*this, up_to(trim(reference), '#')), family);
  if (url) url.value().target = without_dot_segments(url.value().target);
  return url;
}

std::string Url::to_string() const {
  return fmt::format("{}{}{}", scheme_of(family, is_secure), authority, target);
}

std::string Url::without_query() const { return std::string(up_to(to_string(), '?')); }

}  // namespace gyre::detail
