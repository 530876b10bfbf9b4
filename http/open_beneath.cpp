#include <http/open_beneath.hpp>

#include <runtime/os/read_file.hpp>
#include <runtime/os/uninterrupted.hpp>

#include <fcntl.h>
#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <vector>

namespace gyre::detail {
namespace {

// A folder that may be entered need not be readable.
#ifdef O_PATH
constexpr int folder_flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
#elifdef O_SEARCH
constexpr int folder_flags = O_SEARCH | O_DIRECTORY | O_CLOEXEC;
#else
constexpr int folder_flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
#endif

constexpr int most_links = 32;

Descriptor open_in(int folder, const char* name, int flags) noexcept {
  return Descriptor(uninterrupted([&] { return ::openat(folder, name, flags); }));
}

/// Zero for a regular file.
int refusal_of(const struct stat& status) noexcept {
  if (S_ISREG(status.st_mode)) return 0;
  return S_ISDIR(status.st_mode) ? EISDIR : ENOENT;
}

/// Gives an `errno` value, or zero. `file.status` is what the name was just seen to be: even opening a FIFO
/// or a device has effects. But it is the descriptor that decides.
int open_seen(int folder, const char* name, int flags, OpenFile& file) noexcept {
  if (const int refusal = refusal_of(file.status)) return refusal;
  file.descriptor = open_in(folder, name, flags | O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  if (!file.descriptor || !get_status(file.descriptor.get(), file.status)) return errno;
  return refusal_of(file.status);
}

/// One walk from a root to a file. Its steps give an `errno` value, or zero.
class Walk {
 public:
  Walk(const std::string& root, std::string_view path) : root_(root), rest_(path) {}

  int run(OpenFile& file) {
    int error = enter(AT_FDCWD, root_.c_str(), 0);
    while (error == 0 && !file.descriptor) error = rest_.empty() ? EISDIR : step(file);
    return error;
  }

 private:
  int step(OpenFile& file) {
    const std::size_t slash = rest_.find('/');
    const bool is_last = slash == std::string::npos;
    const std::string name = rest_.substr(0, slash);
    rest_.erase(0, is_last ? slash : slash + 1);
    if (name.empty() || name == ".") return 0;
    if (name == ".." && folders_.size() > 1) {
      folders_.pop_back();
      return 0;
    }
    if (name.front() == '.') return ENOENT;

    const int folder = folders_.back().get();
    const auto look = [&] { return ::fstatat(folder, name.c_str(), &file.status, AT_SYMLINK_NOFOLLOW); };
    if (uninterrupted(look) != 0) return errno;
    if (S_ISLNK(file.status.st_mode)) return follow(folder, name.c_str(), is_last);
    return is_last ? open_seen(folder, name.c_str(), O_NOFOLLOW, file)
                   : enter(folder, name.c_str(), O_NOFOLLOW);
  }

  int enter(int folder, const char* name, int flags) {
    Descriptor entered = open_in(folder, name, folder_flags | flags);
    if (!entered) return errno;
    folders_.push_back(std::move(entered));
    return 0;
  }

  int follow(int folder, const char* name, bool is_last) {
    if (++links_ > most_links) return ELOOP;
    std::array<char, PATH_MAX> buffer{};
    const ssize_t size =
        uninterrupted([&] { return ::readlinkat(folder, name, buffer.data(), buffer.size()); });
    if (size < 0 && is_systems_failure({errno, std::generic_category()})) return errno;
    if (size <= 0 || static_cast<std::size_t>(size) == buffer.size()) return ENOENT;
    std::string_view target(buffer.data(), static_cast<std::size_t>(size));
    if (target.front() == '/') {
      std::error_code ignored;
      if (!strip(target, root_) && !strip(target, std::filesystem::canonical(root_, ignored).native())) {
        return ENOENT;
      }
      folders_.resize(1);
    }
    if (!is_last) rest_.insert(0, 1, '/');
    rest_.insert(0, target);
    return 0;
  }

  /// Removes `folder` from the start of `path`, if it is there.
  static bool strip(std::string_view& path, std::string_view folder) noexcept {
    if (folder.empty()) return false;
    if (folder.back() == '/') folder.remove_suffix(1);
    if (!path.starts_with(folder) || (path.size() > folder.size() && path[folder.size()] != '/'))
      return false;
    path.remove_prefix(folder.size());
    return true;
  }

  const std::string& root_;
  std::string rest_;
  std::vector<Descriptor> folders_;  ///< From the root to where it stands.
  int links_ = 0;
};

Result<OpenFile> outcome(int error, OpenFile file, std::string_view path) {
  if (error == 0) return file;
  // FreeBSD says EMLINK where the others say ELOOP, and macOS EILSEQ for a name that is not UTF-8.
  const bool is_absent = error == ENOTDIR || error == ELOOP || error == EMLINK || error == ENAMETOOLONG ||
                         error == EILSEQ || error == ENXIO;
  return Error::from_errno(is_absent ? ENOENT : error, fmt::format("open {:?}", path));
}

}  // namespace

Result<OpenFile> open_regular(const std::string& path) {
  OpenFile file;
  int error = ENOENT;
  if (!path.contains('\0')) {
    const bool is_there = uninterrupted([&] { return ::stat(path.c_str(), &file.status); }) == 0;
    error = is_there ? open_seen(AT_FDCWD, path.c_str(), 0, file) : errno;
  }
  return outcome(error, std::move(file), path);
}

Result<OpenFile> open_beneath(const std::string& root, std::string_view path) {
  OpenFile file;
  const int error = !path.contains('\0') ? Walk(root, path).run(file) : ENOENT;
  return outcome(error, std::move(file), path);
}

}  // namespace gyre::detail
