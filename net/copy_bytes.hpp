#pragma once

#include <cstring>
#include <string_view>

namespace gyre::detail {

template <std::size_t Width>
[[gnu::always_inline]] inline void copy_both_ends(char* out, std::string_view bytes) noexcept {
  std::memcpy(out, bytes.data(), Width);
  std::memcpy(out + bytes.size() - Width, bytes.data() + bytes.size() - Width, Width);
}

/// Copies `bytes` to `out`, and gives the end of the copy. Protocols write many pieces of a few bytes, for
/// which two moves that may overlap cost much less than a call of `memcpy`.
[[gnu::always_inline]] inline char* copy_bytes(char* out, std::string_view bytes) noexcept {
  const char* in = bytes.data();
  const std::size_t size = bytes.size();
  if (size > 32) {
    std::memcpy(out, in, size);
  } else if (size >= 16) {
    copy_both_ends<16>(out, bytes);
  } else if (size >= 8) {
    copy_both_ends<8>(out, bytes);
  } else if (size >= 4) {
    copy_both_ends<4>(out, bytes);
  } else if (size > 0) {
    copy_both_ends<1>(out, bytes);
    out[size / 2] = in[size / 2];
  }
  return out + size;
}

}  // namespace gyre::detail
