#pragma once

#include <cstdint>
#include <string_view>

namespace gyre::detail {

/// How the end of a body is marked (RFC 9112, section 6).
struct Framing {
  enum class Kind : std::uint8_t { none, length, chunks, until_close };

  Kind kind = Kind::none;
  std::uint64_t length = 0;
};

/// Finds a body's data and its end, from a length or from chunks (RFC 9112, section 7.1). Extensions are
/// checked and dropped.
///
/// This is not left to llhttp, whose versions disagree about chunks: some refuse valid extensions, some take
/// folded trailers, and none bounds either.
class BodyReader {
 public:
  enum class Status : std::uint8_t { incomplete, complete, malformed, framing_too_long };

  struct Progress {
    Status status = Status::incomplete;
    std::size_t consumed = 0;
    std::string_view data = {};      ///< The next piece of the body itself, within what was consumed.
    std::string_view trailers = {};  ///< Likewise of its trailers, which together are whole field lines.
  };

  BodyReader() noexcept = default;

  /// `length` is above zero.
  static BodyReader of_length(std::uint64_t length) noexcept { return {Place::whole_body, length, 0}; }

  /// `max_framing` bounds the bytes in a row that are not data.
  static BodyReader of_chunks(std::size_t max_framing) noexcept {
    return {Place::size_start, 0, max_framing};
  }

  /// `framing` is not `none`. A body that ends with its connection is never complete. Its trailers may have
  /// folds.
  static BodyReader of_response(Framing framing, std::size_t max_framing) noexcept {
    if (framing.kind != Framing::Kind::chunks)
      return of_length(framing.kind == Framing::Kind::length ? framing.length : UINT64_MAX);
    BodyReader reader = of_chunks(max_framing);
    reader.takes_folds_ = true;
    return reader;
  }

  /// Reads up to the end of one piece of data.
  Progress read(std::string_view input) noexcept;

 private:
  /// What the next byte belongs to.
  enum class Place : std::uint8_t {
    whole_body,
    size_start,
    size,
    extension,
    quoted,
    escaped,
    size_lf,
    data,
    data_cr,
    data_lf,
    trailer_start,
    trailer_or_fold,
    trailer_name,
    trailer_value,
    trailer_lf,
    last_lf,
    end,
    error,
  };

  BodyReader(Place place, std::uint64_t left, std::size_t max_framing) noexcept
      : left_(left), max_framing_(max_framing), place_(place) {}

  Progress read_data(std::string_view input, std::size_t start) noexcept;
  Place after(char c) noexcept;
  Place after_in_size(char c) noexcept;
  [[nodiscard]] Place after_in_extension(char c) const noexcept;
  [[nodiscard]] Place after_in_trailer(char c) const noexcept;

  std::uint64_t left_ = 0;  ///< Of the body, or of this chunk.
  std::size_t framing_ = 0;
  std::size_t max_framing_ = 0;
  Place place_ = Place::end;
  bool takes_folds_ = false;
};

}  // namespace gyre::detail
