#include <http/http_date.hpp>

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <iomanip>
#include <sstream>

namespace gyre::detail {

HttpDate format_http_date(std::time_t time) {
  HttpDate date{};
  // fmt writes English names whatever the locale.
  fmt::format_to_n(date.data(), date.size(), "{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(time));
  return date;
}

std::optional<std::time_t> parse_http_date(std::string_view text) {
  for (const char* format :
       {"%a, %d %b %Y %H:%M:%S GMT", "%A, %d-%b-%y %H:%M:%S GMT", "%a %b %d %H:%M:%S %Y"}) {
    // With a mark behind it, a text that stops early cannot pass for a whole date.
    std::istringstream input(fmt::format("{}\n", text));
    input.imbue(std::locale::classic());
    std::tm parts{};
    if (!(input >> std::get_time(&parts, format)) || input.get() != '\n') continue;
    parts.tm_sec = std::min(parts.tm_sec, 59);  // a leap second comes before the next minute
    return ::timegm(&parts);
  }
  return std::nullopt;
}

}  // namespace gyre::detail
