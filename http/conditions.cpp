#include <http/conditions.hpp>

#include <http/fields.hpp>
#include <http/http_date.hpp>

namespace gyre::detail {
namespace {

enum class Comparison : bool { weak, strong };

bool take_weakness(std::string_view& tag) noexcept {
  const bool is_weak = tag.starts_with("W/");
  if (is_weak) tag.remove_prefix(2);
  return is_weak;
}

/// A tag may hold a comma, so the list is split at its quotes.
bool has_tag(std::string_view list, std::string_view own, Comparison comparison) noexcept {
  const bool is_own_weak = take_weakness(own);
  while (true) {
    list.remove_prefix(std::min(list.find_first_not_of(" \t,"), list.size()));
    const bool is_weak = take_weakness(list) || is_own_weak;
    const std::size_t last = list.find('"', 1);
    if (last == std::string_view::npos) return false;
    if (list.substr(0, last + 1) == own && (!is_weak || comparison == Comparison::weak)) return true;
    list.remove_prefix(last + 1);
  }
}

/// Digits too many to hold are past the end of any file.
std::optional<std::uint64_t> parse_position(std::string_view text) noexcept {
  if (text.empty() || text.find_first_not_of("0123456789") != std::string_view::npos) return std::nullopt;
  return parse_length(text).value_or(UINT64_MAX);
}

/// What cannot be read is ignored.
Selection select_range(std::string_view range, std::uint64_t size) noexcept {
  constexpr std::string_view unit = "bytes=";
  const Selection whole{.size = size};
  const Selection none{.status = 416};
  const std::size_t dash = range.find('-');
  if (!starts_with_ignoring_case(range, unit) || dash == std::string_view::npos) return whole;
  const std::string_view from = trim(range.substr(unit.size(), dash - unit.size()));
  const std::string_view to = range.substr(dash + 1);

  if (from.empty()) {
    const std::optional<std::uint64_t> suffix = parse_position(to);
    if (suffix == std::uint64_t{0}) return none;
    if (!suffix || size == 0) return whole;
    return {.status = 206, .offset = size - std::min(*suffix, size), .size = std::min(*suffix, size)};
  }
  const std::optional<std::uint64_t> first = parse_position(from);
  const std::optional<std::uint64_t> last = to.empty() ? UINT64_MAX : parse_position(to);
  if (!first || !last || *last < *first) return whole;
  if (*first >= size) return none;
  return {.status = 206, .offset = *first, .size = std::min(*last, size - 1) - *first + 1};
}

/// A request's conditions, beside the validators of its response.
class Conditions {
 public:
  Conditions(std::string_view request_fields, std::string_view response_fields) noexcept
      : request_(request_fields),
        tag_(find_field(response_fields, "etag").value_or("")),
        modified_(find_field(response_fields, "last-modified").value_or("")) {}

  /// None without such a field.
  [[nodiscard]] std::optional<bool> matches(std::string_view name, Comparison comparison) const noexcept {
    std::optional<bool> is_matched;
    for (std::string_view lines = request_; !lines.empty();) {
      const std::string_view line = take_line(lines);
      if (!is_field(line, name)) continue;
      const std::string_view list = split_field(line).value;
      is_matched = is_matched == true || list == "*" || has_tag(list, tag_, comparison);
    }
    return is_matched;
  }

  /// None without a valid date in such a field.
  [[nodiscard]] std::optional<bool> is_modified_since(std::string_view name) const {
    const std::optional<std::string_view> text = find_field(request_, name);
    if (!text) return std::nullopt;
    if (*text == modified_) return false;
    const std::optional<std::time_t> since = parse_http_date(*text);
    const std::optional<std::time_t> modified = parse_http_date(modified_);
    return since && modified ? std::optional(*modified > *since) : std::nullopt;
  }

  /// No date will do. It is strong only if the file is known not to have changed twice in that second.
  [[nodiscard]] bool allows_range() const noexcept {
    const std::optional<std::string_view> wanted = find_field(request_, "if-range");
    return !wanted || has_tag(*wanted, tag_, Comparison::strong);
  }

 private:
  std::string_view request_;
  std::string_view tag_;
  std::string_view modified_;
};

/// One pass, so that the usual request need not be searched for each field.
bool may_have_conditions(std::string_view lines) noexcept {
  while (!lines.empty()) {
    const std::string_view line = take_line(lines);
    if (starts_with_ignoring_case(line, "if-") || is_field(line, "range")) return true;
  }
  return false;
}

}  // namespace

Selection select_part(std::string_view request_fields, bool is_get, std::string_view response_fields,
                      std::uint64_t size) {
  if (!may_have_conditions(request_fields)) return {.size = size};
  const Conditions conditions(request_fields, response_fields);

  const std::optional<bool> is_expected = conditions.matches("if-match", Comparison::strong);
  if (is_expected ? !*is_expected : conditions.is_modified_since("if-unmodified-since") == true) {
    return {.status = 412};
  }
  const std::optional<bool> is_known = conditions.matches("if-none-match", Comparison::weak);
  if (is_known ? *is_known : conditions.is_modified_since("if-modified-since") == false)
    return {.status = 304};

  const std::optional<std::string_view> range = find_field(request_fields, "range");
  return range && is_get && conditions.allows_range() ? select_range(*range, size) : Selection{.size = size};
}

}  // namespace gyre::detail
