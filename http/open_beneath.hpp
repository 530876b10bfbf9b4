#pragma once

// Opening files to serve. These calls block, and fail with the `std::errc` that says why: `is_a_directory`
// for a folder, and `no_such_file_or_directory` for all else that is not served.

#include <gyre/result.hpp>
#include <runtime/os/descriptor.hpp>

#include <sys/stat.h>

#include <string>

namespace gyre::detail {

/// A regular file that is open for reading.
struct OpenFile {
  Descriptor descriptor;
  struct stat status = {};
};

/// Whatever regular file `path` leads to.
Result<OpenFile> open_regular(const std::string& path);

/// The regular file at `path` in the folder `root`. Links are followed as long as they stay in that folder
/// and pass nothing hidden. Each step starts from the descriptor of the last and follows no link by itself,
/// so swapping a name meanwhile cannot lead outside.
Result<OpenFile> open_beneath(const std::string& root, std::string_view path);

}  // namespace gyre::detail
