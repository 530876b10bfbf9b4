#pragma once

#include <gyre/http/request.hpp>

#include <memory>
#include <string>

namespace gyre {

namespace detail {
class FileSite;
}

namespace http {

/// The settings of `static_files`.
struct StaticOptions {
  /// The file that a path ending in `/` stands for. If it is empty, folders are not found.
  std::string index = "index.html";
  /// Sent with each file, unless it is empty. The default has browsers ask whether their copy is still good.
  std::string cache_control = "no-cache";
  /// How many bytes of small files are kept in memory, each for at most a second.
  std::size_t cache_size = 32UZ * 1024 * 1024;
};

/// A handler that serves the files in a folder. Its copies share one cache, and may serve on any contexts.
class StaticFiles {
 public:
  /// Answers with the file that the route's wildcard names or, with no wildcard, the path. Where it has
  /// none to give, the future fails with an error whose `status_of` is 403, 404 or 405, for a router's error
  /// handlers. If the future is dropped, the client still gets that status. Any thread.
  Future<> operator()(const Request& request) const;

 private:
  friend struct detail::Access;
  explicit StaticFiles(std::shared_ptr<detail::FileSite> site) noexcept : state_(std::move(site)) {}
  std::shared_ptr<detail::FileSite> state_;
};

/// A handler for the files under `root`. Hidden files, links that lead out of it, and all but regular files
/// are not found. Throws unless `root` is a folder and the options can work. Any thread.
[[nodiscard]] StaticFiles static_files(std::string_view root, StaticOptions options = {});

}  // namespace http
}  // namespace gyre
