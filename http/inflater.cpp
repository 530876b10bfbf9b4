#include <http/inflater.hpp>

#include <fmt/format.h>

namespace gyre::detail {

Inflater::Inflater() {
  constexpr int with_gzip_wrapper = 16;
  if (inflateInit2(&stream_, MAX_WBITS + with_gzip_wrapper) != Z_OK) throw std::bad_alloc();
}

Result<std::string_view> Inflater::next() {
  if (!has_more()) return std::string_view();
  const std::span<char> room = output_.room();
  const std::string_view input = input_.view().substr(0, room.size());
  stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));  // zlib only reads it
  stream_.avail_in = static_cast<uInt>(input.size());
  stream_.next_out = reinterpret_cast<Bytef*>(room.data());
  stream_.avail_out = static_cast<uInt>(room.size());

  // Z_BUF_ERROR only says that there was nothing to do.
  const int status = inflate(&stream_, Z_NO_FLUSH);
  if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
    const char* cause = stream_.msg != nullptr ? stream_.msg : zError(status);
    return Error(Errc::malformed, fmt::format("the body is not valid gzip: {}", cause));
  }
  input_.consume(input.size() - stream_.avail_in);
  const std::string_view piece(room.data(), room.size() - stream_.avail_out);
  is_within_member_ = status != Z_STREAM_END;
  was_output_full_ = is_within_member_ && piece.size() == room.size();
  if (status == Z_STREAM_END) inflateReset(&stream_);
  return piece;
}

}  // namespace gyre::detail
