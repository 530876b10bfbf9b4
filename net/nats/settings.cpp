#include <net/nats/settings.hpp>

#include <net/nats/wire.hpp>
#include <runtime/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace gyre::detail::nats {
namespace {

constexpr std::size_t npos = std::string_view::npos;

void require(bool holds, std::string_view rule) {
  if (!holds) throw Error(Errc::invalid_argument, fmt::format("join a cluster: {}", rule));
}

bool is_port(std::string_view text) noexcept {
  std::uint16_t port = 0;
  const char* stop = std::from_chars(text.data(), text.data() + text.size(), port).ptr;
  return stop == text.data() + text.size() && port != 0;
}

}  // namespace

// No message quotes the URL, since a malformed one may have its password anywhere.
ServerUrl ServerUrl::parse(std::string_view url) {
  ServerUrl parts;
  url = trim(url);
  if (const std::size_t end = url.find("://"); end != npos) {
    parts.is_tls = url.starts_with("tls://");
    require(parts.is_tls || url.starts_with("nats://"), "a URL starts with nats:// or tls://");
    url.remove_prefix(end + 3);
  }
  parts.credentials = url.substr(0, url.rfind('@') + 1);
  url.remove_prefix(parts.credentials.size());
  if (url.ends_with('/')) url.remove_suffix(1);

  const std::size_t colon = url.find(':', url.starts_with('[') ? url.find(']') : 0);
  parts.host = url.substr(0, colon);
  parts.port = url.substr(parts.host.size());
  require(!parts.host.empty() && parts.host.find_first_of(std::string_view(" /\0", 3)) == npos,
          "a URL needs a host, as in nats://host:4222");
  require(parts.port.empty() || is_port(url.substr(colon + 1)), "a URL's port is a number from 1 to 65535");
  return parts;
}

Settings::Settings(gyre::nats::Options options) : Options(std::move(options)) {
  for (const std::string_view list : urls) {
    for (std::size_t from = 0; from <= list.size();) {
      const std::string_view url = list.substr(from, list.find(',', from) - from);
      servers.push_back(ServerUrl::parse(url));
      from += url.size() + 1;
    }
  }
  require(!servers.empty(), "urls needs at least one server");
  require(!name.empty(), "it needs a name, which keeps applications apart");
  require(subject_prefix(name, "reply").size() <= longest_subject / 2, "its name is too long");
  require(server_timeout.count() > 0, "server_timeout must be above zero");
  require(mark >= 1 && limit >= 1, "mark and limit must be at least 1");
  require(password.empty() || !user.empty(), "a password needs a user");
  require(tls.certificate_file.empty() == tls.key_file.empty(),
          "tls.certificate_file and tls.key_file go together");

  if (mark >= limit) mark = (limit + 1) / 2;
  server_timeout = std::min<Duration>(server_timeout, std::chrono::hours(24));
  // The client's 3.4 pays no heed to the scheme.
  tls.required = tls.required || std::ranges::any_of(servers, &ServerUrl::is_tls) || !tls.ca_file.empty() ||
                 !tls.key_file.empty() || !tls.server_name.empty();
}

std::string Settings::places() const {
  std::string text;
  for (const ServerUrl& server : servers) text += (text.empty() ? "" : ", ") + server.place();
  return text;
}

}  // namespace gyre::detail::nats
