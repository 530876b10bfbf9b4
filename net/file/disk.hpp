#pragma once

// The calls on files that block, for a pool thread.

#include <gyre/net/file.hpp>
#include <runtime/os/descriptor.hpp>

namespace gyre::detail {

/// As `open_path`, but it refuses a folder, and a pipe, on which a thread could wait for ever.
Result<Descriptor> open_file(const std::string& path, int flags, std::string_view action);

/// Zero at the end of the file.
Result<std::size_t> read_at(int file, std::span<char> buffer, std::uint64_t offset, const std::string& path);

/// A file that is being written. One thread uses it at a time.
class OutputFile {
 public:
  /// Throws.
  OutputFile(std::string path, const net::WriteOptions& options);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() { discard(); }

  Result<> write(std::string_view bytes);
  Result<> commit();

  /// Closes it. What was to replace a file is removed.
  void discard() noexcept;

 private:
  void open_replacement();

  std::string action_;
  std::string path_;
  std::string replacement_;  ///< Where the data goes until it is committed, if not to `path_`.
  Descriptor file_;
  bool syncs_;
};

}  // namespace gyre::detail
