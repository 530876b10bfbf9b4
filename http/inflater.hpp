#pragma once

#include <gyre/detail/piece.hpp>
#include <net/byte_queue.hpp>

#include <zlib.h>

namespace gyre::detail {

/// Turns gzip (RFC 1952) into pieces of bounded size, however much a few bytes stand for. Several members in
/// a row are one text.
class Inflater {
 public:
  Inflater();
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  void add(std::string_view compressed) { input_.append(compressed); }

  /// Whether `next` may have more to give before more is added.
  [[nodiscard]] bool has_more() const noexcept { return !input_.empty() || was_output_full_; }

  /// It may be empty, and lives until the next call. Fails with `Errc::malformed`.
  Result<std::string_view> next();

  /// Whether the input must go on, for its last member to be whole and checked.
  [[nodiscard]] bool is_within_member() const noexcept { return is_within_member_; }

 private:
  z_stream stream_{};
  ByteQueue input_;
  Buffer output_{64UZ * 1024};
  bool was_output_full_ = false;
  bool is_within_member_ = false;
};

}  // namespace gyre::detail
