#include <http/body_reader.hpp>

#include <http/fields.hpp>

namespace gyre::detail {

BodyReader::Progress BodyReader::read(std::string_view input) noexcept {
  std::string_view trailers;
  for (std::size_t at = 0; at < input.size(); ++at) {
    if (place_ == Place::whole_body || place_ == Place::data) return read_data(input, at);
    if (++framing_ > max_framing_) return {.status = Status::framing_too_long};
    const Place before = std::exchange(place_, after(input[at]));
    if (place_ == Place::error) return {.status = Status::malformed};
    if (place_ == Place::end) return {.status = Status::complete, .consumed = at + 1, .trailers = trailers};
    if (before >= Place::trailer_start && place_ != Place::last_lf) {
      trailers = input.substr(at - trailers.size(), trailers.size() + 1);
    }
  }
  return {.consumed = input.size(), .trailers = trailers};
}

BodyReader::Progress BodyReader::read_data(std::string_view input, std::size_t start) noexcept {
  const std::size_t size = std::min<std::uint64_t>(left_, input.size() - start);
  left_ -= size;
  framing_ = 0;
  if (left_ == 0) place_ = place_ == Place::data ? Place::data_cr : Place::end;
  return {.status = place_ == Place::end ? Status::complete : Status::incomplete,
          .consumed = start + size,
          .data = input.substr(start, size)};
}

BodyReader::Place BodyReader::after(char c) noexcept {
  const auto expect = [c](char wanted, Place next) { return c == wanted ? next : Place::error; };
  switch (place_) {
    case Place::size_start:
    case Place::size: return after_in_size(c);
    case Place::extension:
    case Place::quoted:
    case Place::escaped: return after_in_extension(c);
    case Place::size_lf: return expect('\n', left_ > 0 ? Place::data : Place::trailer_start);
    case Place::data_cr: return expect('\r', Place::data_lf);
    case Place::data_lf: return expect('\n', Place::size_start);
    case Place::trailer_start:
    case Place::trailer_or_fold:
    case Place::trailer_name:
    case Place::trailer_value: return after_in_trailer(c);
    case Place::trailer_lf: return expect('\n', takes_folds_ ? Place::trailer_or_fold : Place::trailer_start);
    case Place::last_lf: return expect('\n', Place::end);
    default: return Place::error;
  }
}

BodyReader::Place BodyReader::after_in_size(char c) noexcept {
  if (const std::size_t digit = std::string_view("0123456789abcdef").find(to_lower(c)); digit < 16) {
    if (left_ > UINT64_MAX / 16) return Place::error;
    left_ = left_ * 16 + digit;
    return Place::size;
  }
  if (place_ == Place::size_start) return Place::error;
  if (c == ';') return Place::extension;
  return c == '\r' ? Place::size_lf : Place::error;
}

/// Quotes are followed so that no line ends inside them, where a proxy might read on.
BodyReader::Place BodyReader::after_in_extension(char c) const noexcept {
  if (!is_text_char(c)) return place_ == Place::extension && c == '\r' ? Place::size_lf : Place::error;
  if (place_ == Place::escaped) return Place::quoted;
  if (c == '"') return place_ == Place::quoted ? Place::extension : Place::quoted;
  if (c == '\\') return place_ == Place::quoted ? Place::escaped : Place::error;
  return place_;
}

BodyReader::Place BodyReader::after_in_trailer(char c) const noexcept {
  if (place_ == Place::trailer_value) {
    if (is_text_char(c)) return Place::trailer_value;
    return c == '\r' ? Place::trailer_lf : Place::error;
  }
  if (place_ == Place::trailer_or_fold && is_fold(c)) return Place::trailer_value;
  if (is_token_char(c)) return Place::trailer_name;
  if (place_ == Place::trailer_name) return c == ':' ? Place::trailer_value : Place::error;
  return c == '\r' ? Place::last_lf : Place::error;
}

}  // namespace gyre::detail
