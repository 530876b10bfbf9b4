#pragma once

#include <gyre/detail/piece.hpp>
#include <http/buffer_share.hpp>

#include <string>

namespace gyre::detail {

/// Appends to a body whose head claims `length`, or zero. That is only the peer's word, so the room stays
/// within a multiple of what has come. The steps count down from the length, which makes the last one fit
/// and keeps all the copying to a seventh of the body.
inline void append_to_body(std::string& body, std::string_view piece, std::uint64_t length) {
  constexpr std::uint64_t growth = 8;
  if (const std::size_t needed = body.size() + piece.size(); needed > body.capacity() && needed <= length) {
    while (length / growth >= needed) length /= growth;
    body.reserve(length);
  }
  body += piece;
}

/// The data handler that gathers a whole body.
class BufferedBody final : public DataHandler {
 public:
  /// While there is `credit`, a body that is well under way gets all its room at once, which is much faster.
  BufferedBody(BufferShare share, BufferShare credit) noexcept
      : share_(std::move(share)), credit_(std::move(credit)) {}

  [[nodiscard]] std::string_view bytes() const noexcept { return bytes_; }

  /// See `append_to_body`.
  void expect(std::uint64_t length) noexcept { length_ = length; }

  Future<> call(const Piece& piece) noexcept override {
    constexpr std::size_t well_under_way = 16UZ * 1024;
    if (piece.bytes.size() >= well_under_way && bytes_.capacity() < length_ && credit_.resize(length_))
      bytes_.reserve(length_);
    append_to_body(bytes_, piece.bytes, length_);
    share_.resize(bytes_.size());  // the connection has made sure of the room
    return {};
  }

  void clear() noexcept {
    share_.clear();
    credit_.clear();
    std::string().swap(bytes_);  // assigning would keep the memory
  }

 private:
  BufferShare share_;
  BufferShare credit_;
  std::string bytes_;
  std::uint64_t length_ = 0;
};

}  // namespace gyre::detail
