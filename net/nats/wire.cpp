#include <net/nats/wire.hpp>

#include <runtime/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace gyre::detail::nats {
namespace {

bool is_plain(char letter) noexcept {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '_' || letter == '-';
}

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (is_plain(letter)) {
      escaped += letter;
    } else {
      fmt::format_to(std::back_inserter(escaped), "%{:02X}", static_cast<unsigned char>(letter));
    }
  }
  return escaped;
}

Error malformed_headers(std::string_view cause) {
  return {std::make_error_code(std::errc::bad_message), fmt::format("{} has {}", headers_field, cause)};
}

std::string unescape(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '%') {
      const char* digits = text.data() + at + 1;
      at += 2;
      if (at >= text.size() || std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2)
        throw malformed_headers("a % without two hexadecimal digits");
    }
    plain += static_cast<char>(byte);
  }
  return plain;
}

void check_header_count(std::size_t count) {
  if (count > most_headers)
    throw Error(Errc::invalid_argument, fmt::format("there are more than {} headers", most_headers));
}

using ErrorName = std::pair<std::string_view, std::error_code>;

/// The first also stands for all that are not here.
const std::array<ErrorName, 7>& error_names() {
  static const std::array<ErrorName, 7> names{{
      {"exception", Errc::exception},
      {"refused", Errc::refused},
      {"abandoned", Errc::abandoned},
      {"closed", Errc::closed},
      {"overloaded", Errc::overloaded},
      {"bad_message", std::make_error_code(std::errc::bad_message)},
      {"message_size", std::make_error_code(std::errc::message_size)},
  }};
  return names;
}

template <class Key, class Member>
const ErrorName& find_error_name(const Key& key, Member member) {
  const auto found = std::ranges::find(error_names(), key, member);  // NOLINT(readability-qualified-auto)
  return found != error_names().end() ? *found : error_names().front();
}

}  // namespace

std::string subject_prefix(std::string_view cluster, std::string_view section) {
  return fmt::format("gyre.{}.{}.", escape(cluster), section);
}

std::string subject_of(std::string_view cluster, MessageKind kind, std::string_view address) {
  std::string subject = subject_prefix(cluster, verb_of(kind)) + escape(address);
  if (subject.size() > longest_subject) {
    throw Error(Errc::invalid_argument,
                fmt::format("share \"{:.40}...\": its NATS subject would have {} bytes, and the limit is {}",
                            escape(address), subject.size(), longest_subject));
  }
  return subject;
}

std::string_view verb_of(MessageKind kind) noexcept {
  static constexpr std::array<std::string_view, 3> verbs{"send", "publish", "request"};
  return verbs[static_cast<std::size_t>(kind)];
}

// NATS's own headers lose their order, line ends, outer spaces and empty values, and some steer the server.
std::string encode_headers(const Headers& headers) {
  check_header_count(static_cast<std::size_t>(headers.end() - headers.begin()));
  std::string encoded;
  for (const auto& [name, value] : headers)
    encoded += fmt::format("{}{}={}", encoded.empty() ? "" : "&", escape(name), escape(value));
  return encoded;
}

Headers decode_headers(std::span<const Field> fields) {
  Headers headers;
  std::size_t count = 0;
  const auto add = [&](std::string name, std::string value) {
    check_header_count(++count);
    headers.set(std::move(name), std::move(value));
  };
  const auto is_ours = [](const Field& field) { return std::string_view(field.name) == headers_field; };

  if (const auto ours = std::ranges::find_if(fields, is_ours); ours != fields.end()) {
    for (std::string_view rest = ours->value; !rest.empty();) {
      std::string_view entry = take_until(rest, '&');
      if (!entry.contains('=')) throw malformed_headers("an entry without =");
      const std::string_view name = take_until(entry, '=');
      add(unescape(name), unescape(entry));
    }
  }
  for (const Field& field : fields) {
    if (!is_ours(field)) add(field.name, field.value);
  }
  return headers;
}

std::string encode_error(const Error& error) {
  const std::string_view name = find_error_name(error.code(), &ErrorName::second).first;
  return error.reason() != 0 ? fmt::format("{} {}", name, error.reason()) : std::string(name);
}

Error decode_error(std::string_view value, std::string_view message) {
  const std::string_view name = take_until(value, ' ');
  int reason = 0;
  std::from_chars(value.data(), value.data() + value.size(), reason);
  return {find_error_name(name, &ErrorName::first).second, std::string(message), reason};
}

std::size_t size_on_wire(const char* field, std::string_view value, std::string_view payload) noexcept {
  if (value.empty()) return payload.size();
  constexpr std::string_view frame = "NATS/1.0\r\n: \r\n\r\n";
  return frame.size() + std::string_view(field).size() + value.size() + payload.size();
}

}  // namespace gyre::detail::nats
