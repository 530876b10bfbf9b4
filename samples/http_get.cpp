// Writes the body at a URL to standard output. A body of any size takes the same memory, since the next piece
// is read only when the last has been written.

#include "command_line.hpp"

#include <gyre/gyre.hpp>
#include <gyre/http.hpp>

#include <cerrno>

namespace {

/// It blocks while the output is full, so it is no work for a loop.
void write_out(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() || std::fflush(stdout) != 0) {
    throw gyre::Error::from_errno(errno, "write to standard output");
  }
}

gyre::Future<> download(gyre::Context context, std::string url) {
  const gyre::http::StreamedResponse response = co_await gyre::http::Client(context).stream({.url = url});
  if (!response.ok()) {
    throw std::runtime_error(fmt::format("GET {}: the status is {}", response.url(), response.status()));
  }
  while (const std::optional<gyre::net::Bytes> piece = co_await response.body().read()) {
    co_await context.execute_blocking([&piece] { write_out(*piece); });
  }
}

int run(const sample::Flags& flags) {
  // A reader of the output, such as a pager, may take as long as it likes.
  gyre::Runtime runtime{{.loops = 1, .checker = {.enabled = false}}};
  const gyre::Context context = runtime.get_or_create_context();
  context.spawn([&] { return download(context, flags.url); }).get();
  return 0;
}

}  // namespace

int main(int argc, char** argv) { return sample::main(argc, argv, run, {sample::url_argument}); }
