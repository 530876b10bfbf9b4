#pragma once

// The one model for sockets, files and HTTP bodies: a `Reader`, a `Writer`, and `pipe` between any two.

#include <gyre/context.hpp>
#include <gyre/detail/piece.hpp>

#include <optional>
#include <string>

namespace gyre {

namespace detail {

class Stream;

/// A handle's share in a stream.
class StreamHandle {
 public:
  explicit StreamHandle(Stream& stream) noexcept;
  StreamHandle(const StreamHandle& other) noexcept;
  StreamHandle(StreamHandle&& other) noexcept : stream_(std::exchange(other.stream_, nullptr)) {}
  StreamHandle& operator=(StreamHandle other) noexcept {
    std::swap(stream_, other.stream_);
    return *this;
  }
  ~StreamHandle() {
    if (stream_ != nullptr) release();
  }

  /// Throws if it has been moved from.
  Stream& operator*() const;
  Stream* operator->() const { return &**this; }

 private:
  void release() noexcept;
  Stream* stream_;
};

}  // namespace detail

namespace net {

/// A handle to a source of bytes. It starts paused, and keeps its data until someone reads, either with
/// `read` or with a handler.
///
/// It belongs to a context. A call from elsewhere throws `Errc::wrong_thread`, unless it says otherwise.
class Reader {
 public:
  /// The next piece, or none at the end. One read may wait at a time. Cancelling it consumes nothing.
  [[nodiscard]] Future<std::optional<Bytes>> read() const;

  /// All that is left. Past `limit` bytes it fails with `Errc::overloaded`. Any failure, cancelling included,
  /// closes the reader.
  [[nodiscard]] Future<std::string> read_all(std::size_t limit = 10UZ * 1024 * 1024) const;

  /// Calls `handler(bytes)` with each piece from now on, in place of any earlier handler. If it returns a
  /// future, as a coroutine does, the next piece waits for that; the view lives until then. If it fails, the
  /// stream is aborted. It is dropped when the input ends, so it may hold handles to its own stream.
  template <class F>
  void on_data(F handler) const {
    static_assert(std::is_invocable_v<F&, std::string_view>, "the handler takes a std::string_view");
    set_handler(detail::Ref<detail::DataHandler>::adopt(new detail::DataHandlerOf<F>(std::move(handler))));
  }

  /// Holds the data back from the handler, and from `read`, until `resume`.
  void pause() const;
  void resume() const;

  /// Ready once all of the input has been read, or fails with what cut it short. Any thread.
  [[nodiscard]] Future<> ended() const;

  /// Gives up the rest of the input, and frees the source. Any thread.
  Future<> close() const;

  /// The context that it belongs to. Any thread.
  [[nodiscard]] Context context() const;

 protected:
  explicit Reader(detail::Stream& stream) noexcept : state_(stream) {}
  void set_handler(detail::Ref<detail::DataHandler> handler) const;

 private:
  friend struct detail::Access;
  detail::StreamHandle state_;
};

/// A handle to a destination for bytes. Any thread may call any member: from elsewhere than its context, the
/// bytes are copied and carried over in order.
class Writer {
 public:
  /// Queues `bytes`. The future is ready at once while the queue is below its mark, and otherwise when there
  /// is room; cancelling it ends only that wait. If the queue was past its limit already, the call fails with
  /// `Errc::overloaded` and the stream is aborted, so it never has a hole.
  Future<> write(std::string_view bytes) const;

  /// Queues `bytes` as the last, and is ready once all has been handed to the system.
  Future<> end(std::string_view bytes = {}) const;

  /// Sends what is queued now, rather than when the loop's turn ends.
  void flush() const;

  /// Drops what is queued and closes, in a way that the other side cannot take for a proper end.
  void abort() const;

 protected:
  explicit Writer(detail::Stream& stream) noexcept : state_(stream) {}

 private:
  friend struct detail::Access;
  detail::StreamHandle state_;
};

/// The mark and the limit of a writer's queue, in bytes.
struct QueueLimits {
  /// From here on, `write` gives a future that waits for room.
  std::uint32_t mark = 64 * 1024;
  /// Past this, `write` fails.
  std::uint32_t limit = 64 * 1024 * 1024;
};

/// The settings of a `pipe`.
struct PipeOptions {
  /// Whether the end of the reader ends the writer.
  bool end = true;
};

/// Copies `from` to `to` at the pace of the slower. If either fails, both are aborted. Cancelling leaves both
/// as they are, with nothing lost. Any thread.
Future<> pipe(Reader from, Writer to, PipeOptions options = {});

}  // namespace net
}  // namespace gyre
