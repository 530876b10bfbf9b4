#pragma once

#include <gyre/net/stream.hpp>

#include <bit>

namespace gyre {

namespace detail {
class RecordState;
}

namespace net {

/// The length that stands before each frame. It does not count itself.
struct LengthPrefix {
  /// In bytes, from 1 to 8.
  std::size_t size = 4;
  std::endian order = std::endian::big;
};

/// A handle that cuts what a `Reader` gives into records. The kinds may be mixed, as a protocol needs.
///
/// Each call gives none if the input ends between records, and fails with `Errc::truncated` if it ends within
/// one. A record past the limit fails with `Errc::overloaded` as soon as that is known. Neither a failure nor
/// cancelling consumes anything. One call may wait at a time, on the reader's context.
class RecordReader {
 public:
  /// `max_size` is the limit of one record, in bytes. Any thread.
  explicit RecordReader(Reader source, std::size_t max_size = 1024UZ * 1024);

  /// The next line, without its LF or CRLF. The last line needs neither, and the first loses its UTF-8
  /// byte-order mark.
  [[nodiscard]] Future<std::optional<Bytes>> line() const;

  /// What comes before the next `delimiter`, which is dropped.
  [[nodiscard]] Future<std::optional<Bytes>> until(std::string_view delimiter) const;

  /// The next `size` bytes.
  [[nodiscard]] Future<std::optional<Bytes>> exactly(std::size_t size) const;

  /// The next frame, without its length.
  [[nodiscard]] Future<std::optional<Bytes>> frame(LengthPrefix prefix = {}) const;

  /// Takes what has been read ahead, so that the source can be used directly again.
  [[nodiscard]] Bytes take_rest() const;

 private:
  std::shared_ptr<detail::RecordState> state_;
};

}  // namespace net
}  // namespace gyre
