#include <runtime/os/system.hpp>
#include <tests/support/support.hpp>

#include <unistd.h>

#include <array>

using namespace std::chrono_literals;
using namespace support;
using gyre::log::BufferedSink;

namespace {

/// Standard error is a pipe, which nobody reads unless asked, for as long as this lives.
class PipedStandardError {
 public:
  PipedStandardError() { ::dup2(pipe_.writer.get(), STDERR_FILENO); }
  PipedStandardError(const PipedStandardError&) = delete;
  PipedStandardError& operator=(const PipedStandardError&) = delete;
  ~PipedStandardError() { ::dup2(original_.get(), STDERR_FILENO); }

  [[nodiscard]] std::string read_until(std::string_view end) const {
    std::string text;
    std::array<char, 4096> chunk{};
    for (ssize_t size = 1; size > 0 && !text.ends_with(end);) {
      size = ::read(pipe_.reader.get(), chunk.data(), chunk.size());
      text.append(chunk.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    }
    return text;
  }

  void close_reader() { pipe_.reader = {}; }

 private:
  gyre::detail::Descriptor original_{::dup(STDERR_FILENO)};
  gyre::detail::Pipe pipe_ = gyre::detail::open_pipe();
};

}  // namespace

TEST_CASE("lines reach the sink before it, whole and in each thread's order") {
  CapturedLog log;
  {
    const BufferedSink buffered;
    const gyre::Runtime runtime{{.loops = 2}};
    for (int loop = 0; loop < 2; ++loop) {
      runtime.run_on_context([] {
        for (int n = 0; n < 1000; ++n) gyre::log::warn("line {}", n);
      });
    }
  }
  std::array<int, 2> next{};
  for (const std::string& line : log.lines()) {
    const std::size_t loop = contains(line, "loop-1") ? 1 : 0;
    REQUIRE(line == fmt::format("WARN [gyre-loop-{}] line {}", loop, next[loop]++));
  }
  CHECK(next == std::array{1000, 1000});
  gyre::log::info("direct");
  CHECK(log.count("direct") == 1);
}

TEST_CASE("a sink that stalls holds nobody up, and the gap is told in its place") {
  const CapturedLog restores_the_sink;
  Journal journal;
  Signal entered;
  Signal released;
  gyre::log::set_sink([&](const gyre::log::Record& record) {
    entered.set();
    released.wait();
    journal.add(
        fmt::format("{}: {}", record.level == gyre::log::Level::warn ? record.thread : "", record.message));
  });
  const BufferedSink buffered({.capacity = 1024});
  gyre::log::info("first");
  entered.wait();
  const std::string large(600, 'x');
  for (int n = 0; n < 4; ++n) gyre::log::info("{}", large);
  gyre::log::info("small");
  gyre::log::info("{}", large);
  CHECK(!buffered.flush(1ms));
  CHECK(buffered.dropped() == 4);

  released.set();
  CHECK(buffered.flush(patience));
  const std::string gap = " lines were dropped: they did not fit in the log's buffer";
  CHECK(journal.lines() ==
        Lines{": first", ": " + large, "gyre-log: 3" + gap, ": small", "gyre-log: 1" + gap});
}

TEST_CASE("a standard error that nobody reads holds nobody up, and loses nothing") {
  PipedStandardError error;
  const BufferedSink buffered({.capacity = 4UZ << 20U});
  std::string expected;
  for (int n = 0; n < 10'000; ++n) {  // several times what a pipe holds
    gyre::log::info("line {}", n);
    expected += fmt::format("INFO [{}] line {}\n", gyre::thread_name(), n);
  }
  const bool is_whole = error.read_until("line 9999\n") == expected;
  CHECK(is_whole);

  error.close_reader();
  gyre::log::info("raises no SIGPIPE");
  CHECK(buffered.flush(patience));
}

TEST_CASE("the destructor gives up on a sink that is stuck") {
  const CapturedLog restores_the_sink;
  const auto released = std::make_shared<Signal>();
  const auto journal = std::make_shared<Journal>();
  gyre::log::set_sink([released, journal](const gyre::log::Record& record) {
    released->wait();
    journal->add(std::string(record.message));
  });
  {
    const BufferedSink buffered({.patience = 1ms});
    gyre::log::info("late");
  }
  released->set();
  CHECK(journal->wait_for("late"));
  CHECK_THROWS_AS(BufferedSink({.capacity = 10}), gyre::Error);
}
