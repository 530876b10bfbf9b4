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
  bool is_chunked = false;
  bool has_body = false;
  bool is_http_1_0 = false;
  bool is_head_method = false;
  bool keeps_alive = false;
  bool expects_continue = false;
};

/// Reads the heads of requests with llhttp, and refuses what only some versions of llhttp let through.
///
/// llhttp checks the characters and the length, with no callback for each header. The head is then kept as
/// text, which one walk over its lines checks and later walks search.
class RequestParser : public Cached {
 public:
  /// The status that a request is refused with, or none.
  using Refusal = int;

  struct HeadProgress {
    bool is_complete = false;
    Refusal refusal = 0;
  };

  /// `input` starts at the request's first byte, and is that of the last call with more behind it.
  HeadProgress read_head(std::string_view input, const http::ServerOptions& limits) noexcept;

  /// Once the head is complete.
  [[nodiscard]] const RequestHead& head() const noexcept { return head_; }

 private:
  static const llhttp_settings_t settings;

  /// What the walk over the fields has met.
  struct Seen {
    std::size_t hosts = 0;
    bool other_coding = false;
    bool close = false;
    bool keep_alive = false;
  };

  Refusal check_unfinished(std::string_view input, std::size_t fresh_from,
                           const http::ServerOptions& limits) noexcept;
  Refusal check_request_line(std::string_view line, const http::ServerOptions& limits) noexcept;
  Refusal check_fields(std::string_view lines, const http::ServerOptions& limits) noexcept;
  bool note_field(std::string_view line, Seen& seen) noexcept;

  llhttp_t parser_;
  std::size_t head_bytes_read_ = 0;
  bool has_line_end_ = false;
  RequestHead head_;
};

}  // namespace gyre::detail
