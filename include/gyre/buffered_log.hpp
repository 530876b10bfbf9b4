#pragma once

#include <gyre/clock.hpp>
#include <gyre/log.hpp>

#include <memory>

namespace gyre::detail {
class LogBuffer;
}

namespace gyre::log {

/// The settings of a `BufferedSink`.
struct BufferOptions {
  /// The bytes of lines that may wait, beside as many that are being written. At least 1 KiB.
  std::size_t capacity = 1024UZ * 1024;
  /// How long the destructor waits for the lines that are left.
  Duration patience = std::chrono::seconds(5);
};

/// For as long as it lives, logging only copies the line, and never waits for the output. A thread of its
/// own, `gyre-log`, passes the lines on, in order, to the sink that was set before: by default, standard
/// error. Lines that find the buffer full are dropped, and a warning in their place says how many. Any
/// thread.
class BufferedSink {
 public:
  /// Becomes the process's sink. Throws if an option makes no sense or the system refuses.
  explicit BufferedSink(BufferOptions options = {});

  BufferedSink(const BufferedSink&) = delete;
  BufferedSink& operator=(const BufferedSink&) = delete;

  /// Flushes, and puts the sink before it back. A thread that is stuck past the patience is left behind.
  ~BufferedSink();

  /// Blocks until all that was logged before has been passed on. False if `limit` passed first.
  bool flush(Duration limit = std::chrono::seconds(5)) const;

  /// How many lines have been dropped in all.
  [[nodiscard]] std::uint64_t dropped() const noexcept;

 private:
  std::shared_ptr<detail::LogBuffer> state_;
};

}  // namespace gyre::log
