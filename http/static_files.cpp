#include <gyre/http/static_files.hpp>

#include <http/fields.hpp>
#include <http/file_cache.hpp>
#include <http/file_response.hpp>
#include <http/gzip.hpp>
#include <http/server_connection.hpp>
#include <net/own_pool.hpp>
#include <runtime/context/context_state.hpp>

#include <fmt/format.h>

#include <filesystem>

namespace gyre {
namespace detail {

/// What the copies of a `StaticFiles` share. Any thread.
class FileSite {
 public:
  FileSite(std::string root, http::StaticOptions options)
      : root_(std::move(root)), options_(std::move(options)), cache_(options_.cache_size) {}

  [[nodiscard]] SharedFile cached(std::string_view name, TimePoint now) { return cache_.find(name, now); }

  /// Blocks. `name` is empty or ends in a slash for a folder's index.
  Result<SharedFile> load(std::string_view name, TimePoint now, const http::GzipOptions& gzip) {
    const std::string path = std::string(name) + (name.empty() || name.back() == '/' ? options_.index : "");
    Result<OpenFile> opened = open_beneath(root_, path);
    if (!opened) {
      cache_.update(name, nullptr, now);
      return opened.error();
    }
    auto file = std::make_shared<ServedFile>(ServedFile::load(std::move(opened).value(), path));
    if (!options_.cache_control.empty()) {
      file->validators += fmt::format("Cache-Control: {}\r\n", options_.cache_control);
    }
    if (gzip.enabled && file->is_in_memory() && file->size >= gzip.min_size && is_compressible(file->type)) {
      file->gzipped = GzipEncoder::encode(file->contents, gzip.level);
    }
    cache_.update(name, file, now);
    return SharedFile(std::move(file));
  }

 private:
  std::string root_;
  http::StaticOptions options_;
  FileCache cache_;
};

namespace {

/// So that the index page's relative links work. The location is relative too, and so stays on this host and
/// under any prefix that a proxy has removed.
void redirect_into_folder(const http::Request& request) {
  const std::string_view target = request.target();
  const std::string_view path = target.substr(0, target.find('?'));
  request.response().redirect(
      fmt::format("./{}/{}", path.substr(path.rfind('/') + 1), target.substr(path.size())), 301);
}

/// It is noted with the request, as the answer if the caller drops the future.
Error refuse(Exchange& exchange, const Error& error) {
  exchange.notes().set_refusal(error);
  return error;
}

Future<> load_and_answer(std::shared_ptr<FileSite> site, http::Request request, std::string name,
                         TimePoint now) {
  Exchange& exchange = exchange_of(request);
  const Context context = ContextState::of(exchange.context()).handle();
  const http::GzipOptions gzip = exchange.connection()->server().options().gzip;
  const auto load = [&] { return site->load(name, now, gzip); };
  const Result<SharedFile> file =
      co_await context.execute_blocking(load, on_own_pool(context, OwnPool::files)).result();
  if (file) {
    answer_with_file(exchange, file.value());
  } else if (file.error().code() == std::errc::is_a_directory && !request.path().ends_with('/')) {
    redirect_into_folder(request);
  } else {
    co_await Future<>(refuse(exchange, failure_to_open(file.error())));
  }
}

Future<> serve_file(const std::shared_ptr<FileSite>& site, const http::Request& request,
                    std::string_view name) {
  Exchange& exchange = exchange_of(request);
  if (exchange.connection() == nullptr) return {};
  if (exchange.method() != "GET" && exchange.method() != "HEAD") {
    exchange.response_head().set_field("Allow", "GET, HEAD", true);
    return refuse(exchange, refusal_with(405));
  }
  if (name.empty() && !request.path().ends_with('/')) {
    redirect_into_folder(request);
    return {};
  }
  const TimePoint now = exchange.context().now();
  const SharedFile file = site->cached(name, now);
  if (!file) return load_and_answer(site, request, std::string(name), now);
  answer_with_file(exchange, file);
  return {};
}

}  // namespace
}  // namespace detail

Future<> http::StaticFiles::operator()(const Request& request) const {
  if (!state_) detail::throw_moved_from("StaticFiles");
  const std::string_view name = request.param("*");
  detail::ContextCore& context = detail::exchange_of(request).context();
  if (context.is_current()) return detail::serve_file(state_, request, name);
  return detail::ContextState::of(context).handle().spawn(
      [site = state_, request, name] { return detail::serve_file(site, request, name); });
}

http::StaticFiles http::static_files(std::string_view root, StaticOptions options) {
  std::error_code error;
  if (root.contains('\0') || !std::filesystem::is_directory(root, error)) {
    throw Error::from_errno(error ? error.value() : ENOTDIR, fmt::format("serve the files in {:?}", root));
  }
  if (options.index.starts_with('.') || options.index.contains('/')) {
    throw Error(Errc::invalid_argument,
                fmt::format("static_files: the index must be the name of a file that is not hidden, not {:?}",
                            options.index));
  }
  detail::check_field("Cache-Control", options.cache_control);
  // Links in the root's own path are left as they are, so that a release can be switched by changing one.
  return detail::Access::make<StaticFiles>(
      std::make_shared<detail::FileSite>(std::filesystem::absolute(root).native(), std::move(options)));
}

}  // namespace gyre
