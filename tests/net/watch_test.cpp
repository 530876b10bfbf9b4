#include <runtime/os/system.hpp>
#include <tests/net/host.hpp>
#include <tests/support/folder.hpp>

#include <fcntl.h>

using namespace support;
using gyre::Errc;
using gyre::Future;
using gyre::net::Watch;

namespace {

gyre::detail::Pipe open_pipe() {
  gyre::detail::Pipe pipe = gyre::detail::open_pipe();
  ::fcntl(pipe.reader.get(), F_SETFL, O_NONBLOCK);
  ::fcntl(pipe.writer.get(), F_SETFL, O_NONBLOCK);
  return pipe;
}

Watch watch(const Host& host, int descriptor) {
  return host.run([&] { return Watch(host.context, descriptor); });
}

}  // namespace

TEST_CASE("coroutines move more than a pipe holds by waiting for each end") {
  const Host host(each_context_kind());
  const gyre::detail::Pipe pipe = open_pipe();
  const std::string sent = pattern(1'000'000);
  Future<> writing = host.context.spawn([&]() -> Future<> {
    const Watch end(host.context, pipe.writer.get());
    for (std::string_view left = sent; !left.empty();) {
      co_await end.writable();
      left.remove_prefix(static_cast<std::size_t>(
          std::max<ssize_t>(::write(pipe.writer.get(), left.data(), left.size()), 0)));
    }
  });
  const std::string got = host.run([&]() -> Future<std::string> {
    const Watch end(host.context, pipe.reader.get());
    std::string all(sent.size(), '\0');
    for (std::size_t size = 0; size < all.size();) {
      co_await end.readable();
      size += static_cast<std::size_t>(
          std::max<ssize_t>(::read(pipe.reader.get(), &all[size], all.size() - size), 0));
    }
    co_return all;
  });
  writing.get();
  CHECK(got == sent);
}

TEST_CASE("a handler is called while there is input, and sees the hang-up") {
  const Host host(each_context_kind());
  gyre::detail::Pipe pipe = open_pipe();
  Journal got;
  host.run([&] {
    const Watch end(host.context, pipe.reader.get());
    end.on_readable([&, end] {
      char byte = 0;
      const ssize_t size = ::read(pipe.reader.get(), &byte, 1);
      if (size >= 0) got.add(size == 0 ? "end" : std::string(1, byte));
      if (size == 0) end.close();
    });
  });
  CHECK(::write(pipe.writer.get(), "xy", 2) == 2);
  pipe.writer = {};
  CHECK(got.wait_for("end"));
  host.settle();
  CHECK(got.lines() == Lines{"x", "y", "end"});
}

TEST_CASE("a watch ends with its context, and leaves the descriptor to its owner") {
  Host host(each_context_kind());
  const gyre::detail::Pipe pipe = open_pipe();
  const Watch end = watch(host, pipe.reader.get());
  Future<> waiting = host.context.spawn([&] { return end.readable(); });
  host.runtime.undeploy(host.context.deployment_id()).get();
  CHECK(failure_of(std::move(waiting)).code() == Errc::closed);
  CHECK(::fcntl(pipe.reader.get(), F_GETFD) >= 0);
}

TEST_CASE("what cannot be watched is refused") {
  const Host host;
  const Folder folder;
  const gyre::detail::Descriptor file(::open(folder.write("file", "").c_str(), O_RDONLY | O_CLOEXEC));
  CHECK_THROWS_WITH(watch(host, -1), "watch descriptor -1: Bad file descriptor");
  CHECK_THROWS_WITH(watch(host, file.get()), doctest::Contains("a file is always ready"));
  CHECK_THROWS_WITH(Watch(host.context, 0), doctest::Contains("must be called on the context"));
}
