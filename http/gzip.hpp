#pragma once

// The gzip coding of responses: when it applies, and the compressor.

#include <gyre/http/server.hpp>
#include <http/response_head.hpp>

#include <memory>
#include <string>

struct z_stream_s;  // NOLINT(readability-identifier-naming): it is zlib's

namespace gyre::detail {

/// Whether a body of this `Content-Type` is worth compressing.
bool is_compressible(std::string_view type) noexcept;

/// Whether to compress a body of `size`, if that is known, for a request with these field lines. It also
/// adds to `head` what caches need to know of that choice.
bool negotiate_gzip(ResponseHead& head, std::string_view request_fields, std::optional<std::uint64_t> size,
                    const http::GzipOptions& options);

/// Makes `head` describe the compressed body.
void mark_gzipped(ResponseHead& head);

/// Compresses a body a slice at a time, so that no step holds a loop up.
class GzipEncoder {
 public:
  /// The most that one step compresses.
  static constexpr std::size_t slice = 32UZ * 1024;

  /// All of `bytes` at once.
  static std::string encode(std::string_view bytes, int level);

  explicit GzipEncoder(int level);
  GzipEncoder(const GzipEncoder&) = delete;
  GzipEncoder& operator=(const GzipEncoder&) = delete;
  ~GzipEncoder();

  void add(std::string_view bytes) { waiting_.append(bytes); }

  /// How much of what was added has yet to be compressed.
  [[nodiscard]] std::size_t waiting() const noexcept { return waiting_.size(); }

  /// Compresses a slice. Once nothing waits, a reader can decode all that was added, and if `is_ending` the
  /// coding is complete.
  std::string step(bool is_ending);

 private:
  std::string compress(std::string_view bytes, int flush);

  std::unique_ptr<z_stream_s> stream_;
  ByteQueue waiting_;
};

}  // namespace gyre::detail
