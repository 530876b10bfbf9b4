#pragma once

#include <gyre/http/server.hpp>

#include <llhttp.h>

namespace gyre::detail {

/// What the server needs to know of a request's head. The offsets are into its text.
struct RequestHead {
  std::size_t size = 0;
  std::size_t method_size = 0;
  std::size_t line_size = 0;  ///< With its CRLF.
  std::uint64_t content_length = 0;
  bool has_body = false;
  bool is_http_1_0 = false;
  bool is_head_method = false;
  bool keeps_alive = false;
  bool expects_continue = false;
};

/// Reads requests with llhttp, and refuses what some version of llhttp lets through.
///
/// llhttp checks the characters and decides the framing, with no callback for each header. The head is then
/// kept as text, which one walk over its lines checks and later walks search.
class RequestParser : public Cached {
 public:
  /// The status that a request is refused with, or none.
  using Refusal = int;

  struct HeadProgress {
    bool is_complete = false;
    Refusal refusal = 0;
  };

  struct BodyProgress {
    std::size_t consumed = 0;
    std::string_view data;  ///< The next piece of the body itself, within what was consumed.
    bool is_complete = false;
    Refusal refusal = 0;
  };

  /// `input` starts at the request's first byte, and is that of the last call with more behind it.
  HeadProgress read_head(std::string_view input, const http::ServerOptions& limits) noexcept;

  /// Once the head is complete.
  [[nodiscard]] const RequestHead& head() const noexcept { return head_; }

  /// Reads up to the end of one piece of the body.
  BodyProgress read_body(std::string_view input) noexcept;

 private:
  static const llhttp_settings_t settings;

  Refusal check_request_line(std::string_view line) noexcept;
  Refusal check_fields(std::string_view lines, const http::ServerOptions& limits) noexcept;

  llhttp_t parser_;
  std::size_t head_bytes_read_ = 0;
  bool has_line_end_ = false;
  RequestHead head_;
};

}  // namespace gyre::detail
