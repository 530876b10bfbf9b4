#include <runtime/os/read_file.hpp>

#include <runtime/os/uninterrupted.hpp>

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <climits>

namespace gyre::detail {

Result<Descriptor> open_path(const std::string& path, int flags, std::string_view action, mode_t mode) {
  // The system would take the part before the NUL for the path.
  if (path.contains('\0')) {
    return Error(Errc::invalid_argument, fmt::format("{:?} cannot be a path, since it holds a NUL", path));
  }
  Descriptor file(uninterrupted([&] { return ::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode); }));
  if (file) return file;
  return Error::from_errno(errno, action);
}

bool is_systems_failure(std::error_code code) noexcept {
  return code == std::errc::too_many_files_open || code == std::errc::too_many_files_open_in_system ||
         code == std::errc::not_enough_memory || code == std::errc::io_error;
}

bool get_status(int file, struct stat& status) noexcept {
  return uninterrupted([&] { return ::fstat(file, &status); }) == 0;
}

Result<std::string> read_whole_file(const std::string& path, std::string_view action, std::size_t limit) {
  const Result<Descriptor> file = open_path(path, O_RDONLY, action);
  if (!file) return file.error();
  return read_to_end(file.value().get(), action, limit);
}

Result<std::string> read_to_end(int file, std::string_view action, std::size_t limit) {
  struct stat status{};
  if (!get_status(file, status)) return Error::from_errno(errno, action);

  // The size is only a hint: a pipe has none, and a file can grow.
  const auto expected = static_cast<std::size_t>(S_ISREG(status.st_mode) ? status.st_size : 0);
  std::string content;
  for (std::size_t size = 0; std::max(size, expected) <= limit;) {
    if (size == content.size()) content.resize(std::max({expected + 1, 2 * size, 4096UZ}));
    const std::size_t room = std::min<std::size_t>(content.size() - size, INT_MAX);  // macOS refuses more
    const ssize_t count = uninterrupted([&] { return ::read(file, content.data() + size, room); });
    if (count < 0) return Error::from_errno(errno, action);
    size += static_cast<std::size_t>(count);
    if (count == 0) {
      content.resize(size);
      return content;
    }
  }
  return Error(Errc::overloaded, fmt::format("{}: it has more than {} bytes", action, limit));
}

}  // namespace gyre::detail
