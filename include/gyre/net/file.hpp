#pragma once

// Files. Every call that touches the disk runs on a pool of the library's own. A failure has the system's
// code, such as `std::errc::no_such_file_or_directory`, and names the file. Pipes and folders are refused.
// Any thread.

#include <gyre/net/stream.hpp>

namespace gyre::net {

/// The part of a file to read.
struct ReadOptions {
  std::uint64_t offset = 0;
  /// At most this many bytes.
  std::uint64_t length = UINT64_MAX;
};

enum class WriteMode : std::uint8_t {
  /// The file changes in one step at `end`, and keeps its permissions. Until then the data goes to a hidden
  /// file beside it. After a failure, or without `end`, the file stays as it was.
  replace,
  /// Each write goes to the end of the file, which is made if there is none.
  append,
  /// As `append`, but it fails if the file exists.
  create,
};

/// How to write a file.
struct WriteOptions {
  WriteMode mode = WriteMode::replace;
  /// Whether `end` waits until the data is on the disk.
  bool sync = true;
  QueueLimits queue = {};
};

/// All of a file. Past `limit` bytes it fails with `Errc::overloaded`.
[[nodiscard]] Future<std::string> read_file(const Context& context, std::string path,
                                            std::size_t limit = 1024UZ * 1024 * 1024);

/// Writes `bytes` as one stream would. Calls that overlap have no order.
Future<> write_file(const Context& context, std::string path, std::string bytes, WriteOptions options = {});

/// A stream that belongs to `context`.
[[nodiscard]] Future<Reader> open_reader(const Context& context, std::string path, ReadOptions options = {});
[[nodiscard]] Future<Writer> open_writer(const Context& context, std::string path, WriteOptions options = {});

}  // namespace gyre::net
