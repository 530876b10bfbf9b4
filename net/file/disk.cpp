#include <net/file/disk.hpp>

#include <runtime/os/read_file.hpp>
#include <runtime/os/uninterrupted.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>
#include <climits>
#include <filesystem>
#include <random>

namespace gyre::detail {
namespace {

namespace fs = std::filesystem;

/// False if `errno` says why. Some kinds of file have nothing to sync.
bool sync(int file) noexcept {
  return uninterrupted([&] { return ::fsync(file); }) == 0 || errno == EINVAL || errno == ENOTSUP;
}

/// Where `path` leads, even if nothing is there yet. Replacing a link itself would break it.
fs::path follow_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code is_no_link;
  for (int links = 0; links < most_links; ++links) {
    const fs::path target = fs::read_symlink(path, is_no_link);
    if (is_no_link) break;
    path = path.parent_path() / target;
  }
  return path;
}

}  // namespace

Result<Descriptor> open_file(const std::string& path, int flags, std::string_view action) {
  Result<Descriptor> file = open_path(path, flags | O_NONBLOCK, action);
  if (!file) return file;
  struct stat status{};
  if (!get_status(file.value().get(), status)) return Error::from_errno(errno, action);
  if (S_ISDIR(status.st_mode)) return Error::from_errno(EISDIR, action);
  if (S_ISFIFO(status.st_mode)) return Error(Errc::invalid_argument, fmt::format("{}: it is a pipe", action));
  return file;
}

Result<std::size_t> read_at(int file, std::span<char> buffer, std::uint64_t offset, const std::string& path) {
  const ssize_t size =
      uninterrupted([&] { return ::pread(file, buffer.data(), buffer.size(), static_cast<off_t>(offset)); });
  if (size >= 0) return static_cast<std::size_t>(size);
  const int error = errno;
  return Error::from_errno(error, "read " + path);
}

OutputFile::OutputFile(std::string path, const net::WriteOptions& options)
    : action_("write " + path), path_(std::move(path)), syncs_(options.sync) {
  if (options.mode == net::WriteMode::replace) {
    open_replacement();
  } else {
    const int exclusive = options.mode == net::WriteMode::create ? O_EXCL : 0;
    file_ = open_file(path_, O_WRONLY | O_CREAT | O_APPEND | exclusive, action_).value();
  }
}

void OutputFile::open_replacement() {
  // Opening the old one shows that it may be written, which a rename would not ask.
  Result<Descriptor> old = open_file(path_, O_WRONLY, action_);
  if (!old && (old.error().code() != std::errc::no_such_file_or_directory || path_.empty())) old.value();
  struct stat status{};
  if (old && !get_status(old.value().get(), status)) throw Error::from_errno(errno, action_);
  if (old && !S_ISREG(status.st_mode)) {
    file_ = std::move(old).value();  // a device
    return;
  }
  const fs::path target = follow_links(path_);
  std::random_device random;
  const std::string name = target.parent_path() / fmt::format(".gyre-{:08x}{:08x}", random(), random());
  // Nobody whom the old file keeps out may open the new one meanwhile.
  file_ = open_path(name, O_WRONLY | O_CREAT | O_EXCL, action_, old ? S_IRUSR | S_IWUSR : default_file_mode)
              .value();
  path_ = target;
  replacement_ = name;
  if (!old) return;
  // Without the right to give it away, it stays the writer's. Its group's permissions must not go to another.
  const auto give_to = [&](uid_t owner) {
    return uninterrupted([&] { return ::fchown(file_.get(), owner, status.st_gid); }) == 0;
  };
  const bool has_group = give_to(status.st_uid) || give_to(static_cast<uid_t>(-1));
  uninterrupted([&] {
    return ::fchmod(file_.get(), status.st_mode & (S_IRWXU | S_IRWXO | (has_group ? S_IRWXG : 0)));
  });
}

Result<> OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = uninterrupted(
        [&] { return ::write(file_.get(), bytes.data(), std::min<std::size_t>(bytes.size(), INT_MAX)); });
    if (size < 0) return Error::from_errno(errno, action_);
    bytes.remove_prefix(static_cast<std::size_t>(size));
  }
  return {};
}

Result<> OutputFile::commit() {
  // A network file system may report a failed write only at the close.
  if ((syncs_ && !sync(file_.get())) || (::close(file_.release()) != 0 && errno != EINTR)) {
    return Error::from_errno(errno, action_);
  }
  // The name is part of the folder, which may be one that can be written but not read. It is opened while a
  // failure still leaves the old file in place.
  const Result<Descriptor> folder =
      syncs_ ? open_path(fs::path(path_).parent_path() / ".", O_RDONLY, action_) : Descriptor();
  if (!folder && is_systems_failure(folder.error().code())) return folder.error();
  if (!replacement_.empty() &&
      uninterrupted([&] { return ::rename(replacement_.c_str(), path_.c_str()); }) != 0) {
    return Error::from_errno(errno, action_);
  }
  replacement_.clear();
  if (syncs_ && folder && !sync(folder.value().get())) return Error::from_errno(errno, action_);
  return {};
}

void OutputFile::discard() noexcept {
  if (!replacement_.empty()) uninterrupted([&] { return ::unlink(replacement_.c_str()); });
  replacement_.clear();
  file_ = {};
}

}  // namespace gyre::detail
