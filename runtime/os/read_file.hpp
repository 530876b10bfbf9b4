#pragma once

#include <gyre/result.hpp>
#include <runtime/os/descriptor.hpp>

#include <sys/stat.h>

#include <cstdint>
#include <string>

namespace gyre::detail {

/// What the umask leaves of it is the mode of a new file.
inline constexpr mode_t default_file_mode = 0666;

/// Opens it close-on-exec, with the flags of `open`. A failure starts with `action`. It blocks.
Result<Descriptor> open_path(const std::string& path, int flags, std::string_view action,
                             mode_t mode = default_file_mode);

/// Whether opening failed through a shortage or a bad disk, and so says nothing of the file or its rights.
bool is_systems_failure(std::error_code code) noexcept;

/// False if `errno` says why. It blocks.
bool get_status(int file, struct stat& status) noexcept;

/// All that a file or pipe holds. Past `limit` bytes it fails with `Errc::overloaded`. It blocks.
Result<std::string> read_to_end(int file, std::string_view action, std::size_t limit);
Result<std::string> read_whole_file(const std::string& path, std::string_view action,
                                    std::size_t limit = SIZE_MAX);

}  // namespace gyre::detail
