#pragma once

#include <http/body_reader.hpp>
#include <http/inflater.hpp>

#include <memory>
#include <string>

namespace gyre::detail {

/// Takes the framing, and any gzip, off the body of a response.
class BodyDecoder {
 public:
  BodyDecoder() noexcept = default;

  /// `framing` is not `none`.
  BodyDecoder(Framing framing, std::size_t max_framing, bool is_gzip);

  /// Gives the next piece, which lives until the next call. The status is `incomplete` or `complete`, and the
  /// trailers come with the last.
  Result<BodyReader::Progress> read(std::string_view input);

  /// Whether `read` has something to say with no input.
  [[nodiscard]] bool has_more() const noexcept { return has_all_input_ || (gzip_ && gzip_->has_more()); }

  /// Whether only the end of the connection marks the body's, which `end_input` then announces.
  [[nodiscard]] bool ends_with_connection() const noexcept { return ends_with_connection_; }
  void end_input() noexcept { has_all_input_ = true; }

  /// Nobody wants the rest.
  void stop_inflating() noexcept { gzip_.reset(); }

 private:
  BodyReader reader_;
  std::unique_ptr<Inflater> gzip_;
  std::string trailers_;
  bool ends_with_connection_ = false;
  bool has_all_input_ = false;
};

}  // namespace gyre::detail
