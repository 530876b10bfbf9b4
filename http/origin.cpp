#include <http/origin.hpp>

#include <http/fields.hpp>
#include <http/server_connection.hpp>

namespace gyre::detail {

std::optional<Origin> Origin::parse(std::string_view text) noexcept {
  const std::size_t end = text.find("://");
  if (end == 0 || end == std::string_view::npos || text.contains('*')) return std::nullopt;
  const std::string_view host = text.substr(end + 3);
  if (host.empty() || !is_host(host)) return std::nullopt;
  return Origin(text.substr(0, end), host);
}

Origin::Origin(std::string_view its_scheme, std::string_view its_authority) noexcept
    : scheme(its_scheme), authority(its_authority) {
  const std::string_view usual_port = equals_ignoring_case(scheme, "https") ? ":443" : ":80";
  if (authority.ends_with(usual_port)) authority.remove_suffix(usual_port.size());
}

bool Origin::operator==(const Origin& other) const noexcept {
  return equals_ignoring_case(scheme, other.scheme) && equals_ignoring_case(authority, other.authority);
}

bool came_over_tls(const Exchange& exchange) noexcept {
  return (exchange.connection() != nullptr && exchange.connection()->tls() != nullptr) ||
         list_has(find_field(exchange.field_lines(), "x-forwarded-proto").value_or(""), "https");
}

}  // namespace gyre::detail
