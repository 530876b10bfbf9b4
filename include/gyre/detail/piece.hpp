#pragma once

// How bytes get from a stream to its reader, with no copy unless the reader has to keep them.

#include <gyre/future.hpp>
#include <gyre/net/bytes.hpp>

#include <span>

namespace gyre::detail {

/// A block to read into. The thread's block cache gives the same one each time, unless a reader has kept it.
class Buffer {
 public:
  explicit Buffer(std::size_t size) : bytes_(size) {}

  [[nodiscard]] std::span<char> room() const noexcept { return {bytes_.data_, bytes_.capacity_}; }

  /// Gives up the block, with its first `size` bytes as the content.
  net::Bytes take(std::size_t size) noexcept {
    bytes_.size_ = size;
    return std::move(bytes_);
  }

 private:
  net::Bytes bytes_;
};

/// What a piece is, on a stream that tells them apart.
enum class Content : std::uint8_t { binary, text };

/// Bytes that are lent for one call.
struct Piece {
  std::string_view bytes;
  Buffer* buffer = nullptr;  ///< One that starts with them, and that its owner can do without.
  Content content = Content::binary;

  /// The same bytes, to keep. A few are copied, rather than have them hold a large block.
  [[nodiscard]] net::Bytes keep() const {
    const bool fills_buffer = buffer != nullptr && bytes.size() >= buffer->room().size() / 4;
    return fills_buffer ? buffer->take(bytes.size()) : net::Bytes(bytes);
  }
};

/// A user's handler for the pieces of a stream. Only the stream's context touches it.
class DataHandler : public Cached {
 public:
  virtual ~DataHandler() = default;

  /// The stream delivers nothing more until this future is ready.
  virtual Future<> call(const Piece& piece) noexcept = 0;

  void retain() noexcept { ++owners_; }
  void release() noexcept {
    if (--owners_ == 0) delete this;
  }

 protected:
  /// Calls `function(bytes)`. If that waits, this handler and the bytes live until it has ended.
  template <class F>
  Future<> call_with_bytes(F& function, const Piece& piece) noexcept {
    if constexpr (ReturnsFuture<F, std::string_view>) {
      net::Bytes kept = piece.keep();
      Future<> done = call_for_future<void>(function, kept.view());
      if (done.is_ready()) return done;
      return hold(std::move(done), std::move(kept));
    } else {
      const auto call_it = [&] { call_and_raise([&] { return function(piece.bytes); }); };
      return call_for_future<void>(call_it);
    }
  }

 private:
  Future<> hold(Future<> done, net::Bytes bytes);

  std::uint32_t owners_ = 1;
};

template <class F>
class DataHandlerOf final : public DataHandler {
 public:
  explicit DataHandlerOf(F&& function) : function_(std::move(function)) {}
  Future<> call(const Piece& piece) noexcept override { return call_with_bytes(function_, piece); }

 private:
  F function_;
};

}  // namespace gyre::detail
