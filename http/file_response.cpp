#include <http/file_response.hpp>

#include <http/conditions.hpp>
#include <http/failure.hpp>
#include <http/file_transfer.hpp>
#include <http/gzip.hpp>
#include <http/server_connection.hpp>
#include <net/own_pool.hpp>
#include <runtime/context/context_state.hpp>

#include <fmt/format.h>

#include <filesystem>

namespace gyre::detail {
namespace {

bool is_unanswered(const Exchange& exchange) noexcept {
  return exchange.connection() != nullptr && exchange.streamed_response() == nullptr;
}

void send_part(Exchange& exchange, const SharedFile& file, const Selection& part) {
  ResponseHead& head = exchange.response_head();
  const http::ServerOptions& options = exchange.connection()->server().options();
  if (!file->gzipped.empty() && options.gzip.enabled &&
      negotiate_gzip(head, exchange.field_lines(), part.size, options.gzip)) {
    mark_gzipped(head);
    return exchange.end(file->gzipped);
  }
  if (file->is_in_memory())
    return exchange.end(std::string_view(file->contents).substr(part.offset, part.size));

  head.set_field("Content-Length", std::to_string(part.size), true);
  const Duration stall_timeout = options.stall_timeout;
  transfer_file(Ref(&exchange.response_stream()), file, part.offset, part.size, stall_timeout);
}

/// Whether a `..` follows another part, as where a client's text has been joined to a folder.
bool climbs_back(const std::filesystem::path& path) {
  bool has_descended = false;
  for (const std::filesystem::path& part : path) {
    if (part == ".." && has_descended) return true;
    has_descended = part != "..";
  }
  return false;
}

Future<> open_and_answer(Ref<Exchange> exchange, std::string path) {
  if (climbs_back(path))
    co_return exchange->fail(bad_input("a file's path may not have \"..\" after a folder"));
  const Context context = ContextState::of(exchange->context()).handle();
  const auto load = [&path] {
    return std::make_shared<const ServedFile>(ServedFile::load(open_regular(path).value(), path));
  };
  const Result<SharedFile> file =
      co_await context.execute_blocking(load, on_own_pool(context, OwnPool::files)).result();
  if (file) co_return answer_with_file(*exchange, file.value());
  const Error error = failure_to_open(file.error());
  if (is_unanswered(*exchange)) exchange->fail(error);
  exchange->report(error);
}

}  // namespace

void answer_with_file(Exchange& exchange, const SharedFile& file) {
  if (!is_unanswered(exchange)) return;
  ResponseHead& head = exchange.response_head();
  const bool is_get = exchange.method() == "GET";
  Selection part{.size = file->size};
  if (head.status() == 200 && (is_get || exchange.method() == "HEAD")) {
    head.default_fields(file->validators);
    part = select_part(exchange.field_lines(), is_get, head.field_lines(), file->size);
    head.set_status(part.status);
  }
  switch (part.status) {
    case 304: return exchange.end({});
    case 416: head.set_field("Content-Range", fmt::format("bytes */{}", file->size), true); [[fallthrough]];
    case 412: return exchange.fail(refusal_with(part.status));
    case 206:
      head.set_field("Content-Range",
                     fmt::format("bytes {}-{}/{}", part.offset, part.offset + part.size - 1, file->size),
                     true);
      break;
    default: break;
  }
  head.default_fields(file->description);
  send_part(exchange, file, part);
}

Error refusal_with(int status) { return bad_input(std::string(reason_phrase(status)), status); }

Error failure_to_open(const Error& cause) {
  if (cause.code() == std::errc::no_such_file_or_directory || cause.code() == std::errc::is_a_directory)
    return refusal_with(404);
  if (cause.code() == std::errc::permission_denied || cause.code() == std::errc::operation_not_permitted)
    return refusal_with(403);
  return cause;
}

}  // namespace gyre::detail

void gyre::http::Response::file(std::string_view path) const {
  const auto start = [](detail::Exchange& target, std::string_view name) {
    if (detail::is_unanswered(target)) detail::open_and_answer(detail::Ref(&target), std::string(name));
  };
  on_context(detail::exchange_of(*this), start, path);
}
