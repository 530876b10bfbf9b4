#pragma once

#include <gyre/result.hpp>
#include <http/body_reader.hpp>

#include <optional>

namespace gyre::detail {

/// Reads the heads of responses (RFC 9112, sections 4 to 6). A head stays text, for `fields.hpp` to search.
class ResponseParser {
 public:
  /// What a client needs to know of a head.
  struct Head {
    /// Of `text`, which starts with this head. They have no folds.
    [[nodiscard]] std::string_view field_lines(std::string_view text) const noexcept {
      return unfolded.empty() ? text.substr(line_size, size - line_size - 2) : unfolded;
    }

    std::size_t size = 0;
    std::size_t line_size = 0;  ///< With its CRLF.
    std::string unfolded;       ///< The field lines, if they came with a fold.
    int status = 0;
    /// Of the body, unless the request was for HEAD. An empty one is `none`.
    Framing framing;
    /// How long its `Keep-Alive` header says that the server keeps an idle connection.
    std::optional<std::uint32_t> idle_seconds;
    bool keeps_alive = false;
    bool has_content_encoding = false;
  };

  /// `input` starts at the response's first byte, and is that of the last call with more behind it. True once
  /// the head is complete; the next call then starts on another. Fails with `Errc::malformed`, or past
  /// `max_head` bytes with `Errc::limit_exceeded`.
  Result<bool> read_head(std::string_view input, std::size_t max_head);

  /// Once the head is complete.
  [[nodiscard]] const Head& head() const noexcept { return head_; }

 private:
  /// What the lines so far have said.
  struct Seen {
    std::size_t bytes = 0;     ///< Of whole lines.
    std::size_t searched = 0;  ///< For the end of a line.
    bool is_http_1_0 = false;
    bool fold = false;
    bool length = false;
    bool chunks = false;
    bool close = false;
    bool keep_alive = false;
  };

  // These give the fault, or null. A line comes without its CRLF.
  const char* read_status_line(std::string_view line) noexcept;
  const char* read_field(std::string_view line) noexcept;
  const char* finish_head(std::string_view input);

  Seen seen_;
  Head head_;
};

}  // namespace gyre::detail
