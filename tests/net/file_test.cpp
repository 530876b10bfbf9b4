#include <tests/net/host.hpp>
#include <tests/support/folder.hpp>

#include <sys/stat.h>

#include <filesystem>

namespace fs = std::filesystem;
using namespace support;
using namespace gyre::net;
using gyre::Errc;
using gyre::Future;

namespace {

long count_files(const Folder& folder) { return std::distance(fs::directory_iterator(folder / ""), {}); }

}  // namespace

TEST_CASE("a whole file is written and read back") {
  const Host host(each_context_kind());
  const Folder folder;
  for (const std::size_t size : {4096U, 0U, 1'000'001U}) {
    write_file(host.context, folder / "data", pattern(size)).get();
    CHECK(read_file(host.context, folder / "data", size).get() == pattern(size));
  }
  CHECK(failure_of(read_file(host.context, folder / "data", 1'000'000)).code() == Errc::overloaded);
  CHECK(failure_of(read_file(host.context, "/dev/zero", 100'000)).code() == Errc::overloaded);
  CHECK(count_files(folder) == 1);
}

TEST_CASE("a failure names the file and the cause") {
  const Host host;
  const Folder folder;
  REQUIRE(::mkfifo((folder / "pipe").c_str(), S_IRWXU) == 0);
  CHECK(failure_of(read_file(host.context, folder / "none")).what() ==
        "read " + folder / "none" + ": No such file or directory");
  CHECK(failure_of(open_reader(host.context, folder / "")).code() == std::errc::is_a_directory);
  CHECK(failure_of(open_reader(host.context, folder / "pipe")).what() ==
        "read " + folder / "pipe" + ": it is a pipe");
  CHECK(failure_of(open_writer(host.context, folder / "no/folder")).code() ==
        std::errc::no_such_file_or_directory);
  CHECK(failure_of(write_file(host.context, "", "x")).code() == std::errc::no_such_file_or_directory);
  CHECK(failure_of(write_file(host.context, folder / std::string_view("a\0b", 3), "x")).code() ==
        Errc::invalid_argument);
  CHECK(failure_of(write_file(host.context, folder.write("old", ""), "x", {.mode = WriteMode::create}))
            .code() == std::errc::file_exists);
}

TEST_CASE("a pipe copies a file, or a part of it, through a socket") {
  Host host(each_context_kind());
  const Folder folder;
  folder.write("source", pattern(huge));
  const Socket socket = host.connect({.port = host.serve(echo)}).get();
  Future<> sent =
      pipe(open_reader(host.context, folder / "source", {.offset = 7, .length = huge - 10}).get(), socket);
  pipe(socket, open_writer(host.context, folder / "copy", {.sync = false}).get()).get();
  sent.get();
  CHECK(folder.read("copy") == pattern(huge).substr(7, huge - 10));
  CHECK(
      host.read_all(open_reader(host.context, folder / "source", {.offset = 2 * huge}).get()).get().empty());
}

TEST_CASE("a pipe from a file fails with what happened to its target") {
  Host host(each_context_kind());
  const Folder folder;
  const Reader file = open_reader(host.context, folder.write("source", "data")).get();
  const Socket socket = host.connect({.port = host.listen()}).get();
  socket.end().get();
  CHECK(contains(failure_of(pipe(file, socket)).what(), "write to the socket to 127.0.0.1"));
}

TEST_CASE("a file is replaced in one step, through its link and with its permissions") {
  const Host host;
  const Folder folder;
  fs::permissions(folder.write("real", "old"), fs::perms::owner_all);
  fs::create_symlink("real", folder / "link");
  const Writer writer = open_writer(host.context, folder / "link").get();
  writer.write(pattern(1'000'000)).get();
  CHECK(folder.read("real") == "old");
  writer.end("!").get();
  CHECK(folder.read("real") == pattern(1'000'000) + "!");
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(fs::status(folder / "real").permissions() == fs::perms::owner_all);
}

TEST_CASE("a replacement that is aborted or dropped leaves the file as it was") {
  Host host(each_context_kind());
  const Folder folder;
  const std::string path = folder.write("data", "old");
  const Writer aborted = open_writer(host.context, path).get();
  aborted.write("new");
  aborted.abort();
  open_writer(host.context, path).get().write("new");
  CHECK(host.failures.wait_for("stays as it was"));
  CHECK(eventually([&] { return count_files(folder) == 1; }));
  CHECK(folder.read("data") == "old");
}

TEST_CASE("appends are all written when the writer is dropped, or its context ends") {
  Host host(each_context_kind());
  const Folder folder;
  const std::string path = folder.write("log", "zero ");
  open_writer(host.context, path, {.mode = WriteMode::append}).get().write("one ");
  CHECK(eventually([&] { return folder.read("log") == "zero one "; }));

  const std::size_t descriptors = open_descriptors();
  const Writer writer = open_writer(host.context, path, {.mode = WriteMode::append}).get();
  const Reader reader = open_reader(host.context, path).get();
  writer.write(pattern(3'000'000));
  host.runtime.undeploy(host.context.deployment_id()).get();
  CHECK(folder.read("log") == "zero one " + pattern(3'000'000));
  CHECK(open_descriptors() <= descriptors);
}

TEST_CASE("a write that fails is told to whoever waits, or else reported") {
  if (!fs::exists("/dev/full")) return;
  Host host;
  CHECK(failure_of(open_writer(host.context, "/dev/full").get().end("x")).code() ==
        std::errc::no_space_on_device);
  open_writer(host.context, "/dev/full").get().end("x");
  CHECK(host.failures.wait_for("write /dev/full: No space left on device"));
  host.settle();
  CHECK(host.failures.lines().size() == 1);
}

TEST_CASE("files do not wait for the users' pool") {
  gyre::RuntimeOptions options = patient_runtime();
  options.workers = 1;
  const Host host(ContextKind::loop, options);
  const Folder folder;
  Signal release;
  Future<> hog = host.context.execute_blocking([&] { release.wait(); });
  CHECK(read_file(host.context, folder.write("data", "x")).get() == "x");
  release.set();
  hog.get();
}
