#pragma once

// HTTP/1.1 messages by RFC 9112, with none of the library's code. Whatever the library accepts or sends must
// read the same here, or a proxy could see other messages than it does.

#include <gyre/http/header.hpp>

#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fuzz {

using Fields = std::vector<gyre::http::Header>;

/// One line for each field, to compare and to show.
std::string to_text(const Fields& fields);

/// Whether `field` has this name, which is in lower case.
bool is_called(const gyre::http::Header& field, std::string_view name);

/// Whether `line` can stand in a head, less its CRLF.
bool is_field_line(std::string_view line);

/// Whether a field may go on in the next line. Only a client has to accept that (section 5.2).
enum class Folds : bool { refused, joined };

/// Its views are of the input, or of `joined_values`.
struct Message {
  /// None unless `input` starts with a whole, valid head.
  static std::optional<Message> take_head(std::string_view& input, Folds folds = Folds::refused);

  /// False unless a whole body follows, and the head leaves no doubt of where it ends.
  [[nodiscard]] bool take_request_body(std::string_view& input);
  [[nodiscard]] bool take_response_body(std::string_view& input, bool answers_head);

  /// Zero unless it starts with a valid status line.
  [[nodiscard]] int status() const;

  [[nodiscard]] std::optional<std::string_view> field(std::string_view name) const;

  std::string_view start_line = {};
  Fields fields = {};
  std::string body = {};
  Fields trailers = {};
  Folds folds = Folds::refused;
  std::list<std::string> joined_values = {};
};

}  // namespace fuzz
