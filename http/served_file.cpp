#include <http/served_file.hpp>

#include <http/http_date.hpp>
#include <http/media_types.hpp>
#include <runtime/os/uninterrupted.hpp>

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>

namespace gyre::detail {
namespace {

/// The time of the last modification will not do: builds and copies set it. A checksum is the same on every
/// replica, and the time of the last change, which stands in for it, cannot be set.
std::string version_of(const ServedFile& file, const struct stat& status) {
  if (file.is_in_memory()) {
    return fmt::format(
        "{:x}", crc32_z(0, reinterpret_cast<const Bytef*>(file.contents.data()), file.contents.size()));
  }
#ifdef __APPLE__
  const timespec changed = status.st_ctimespec;
#else
  const timespec changed = status.st_ctim;
#endif
  return fmt::format("{:x}.{:x}", changed.tv_sec, changed.tv_nsec);
}

}  // namespace

ServedFile ServedFile::load(OpenFile file, std::string_view name) {
  ServedFile served;
  served.name = name;
  served.descriptor = std::move(file.descriptor);
  served.size = static_cast<std::uint64_t>(file.status.st_size);
  served.type = media_type_of(name);
  if (served.size <= largest_in_memory) {
    served.contents.resize(served.size);
    served.size = served.read(served.contents, 0);
    served.contents.resize(served.size);
    served.descriptor = {};
  }
  // It may not be later than the response's own date.
  const HttpDate date =
      format_http_date(std::clamp<std::time_t>(file.status.st_mtime, 0, std::time(nullptr)));
  served.validators =
      fmt::format("ETag: \"{:x}-{}\"\r\nLast-Modified: {}\r\nAccept-Ranges: bytes\r\n", served.size,
                  version_of(served, file.status), std::string_view(date.data(), date.size()));
  served.description = fmt::format("Content-Type: {}\r\nX-Content-Type-Options: nosniff\r\n", served.type);
  return served;
}

std::size_t ServedFile::read(std::span<char> buffer, std::uint64_t offset) const {
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const ssize_t result = uninterrupted([&] {
      return ::pread(descriptor.get(), buffer.data() + filled, buffer.size() - filled,
                     static_cast<off_t>(offset + filled));
    });
    if (result == 0) break;
    if (const int error = errno; result < 0) throw Error::from_errno(error, fmt::format("read {:?}", name));
    filled += static_cast<std::size_t>(result);
  }
  return filled;
}

}  // namespace gyre::detail
