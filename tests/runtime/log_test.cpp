#include <tests/support/support.hpp>

using namespace support;

TEST_CASE("a line has the level, the thread and the message") {
  CapturedLog log;
  gyre::Runtime runtime{{.loops = 1}};
  runtime.get_or_create_context()
      .spawn([] {
        gyre::log::debug("hidden");
        gyre::log::info("tick");
        gyre::log::warn("{} of {}", 1, "two");
        gyre::log::set_level(gyre::log::Level::debug);
        gyre::log::debug("shown");
        gyre::log::set_level(gyre::log::Level::off);
        gyre::log::error("hidden");
        gyre::log::set_level(gyre::log::Level::info);
      })
      .get();
  CHECK(log.lines() ==
        Lines{"INFO [gyre-loop-0] tick", "WARN [gyre-loop-0] 1 of two", "DEBUG [gyre-loop-0] shown"});
}

TEST_CASE("users' text cannot start a line or steer a terminal") {
  CapturedLog log;
  gyre::log::info("{}", std::string_view("é{}\r\nERROR [x] \x1b[2J\0.", 22));
  CHECK(log.lines().at(0).ends_with(R"(] é{}\r\nERROR [x] \x1b[2J\x00.)"));
}

TEST_CASE("a sink gets the parts, and may throw or replace itself") {
  CapturedLog log;
  Journal journal;
  gyre::log::Sink captured;
  captured = gyre::log::set_sink([&, text = std::string(100, 'x')](const gyre::log::Record& record) {
    gyre::log::set_sink(captured);
    journal.add(text.substr(99) + std::string(record.message));
    CHECK(record.level == gyre::log::Level::error);
    CHECK(record.thread == gyre::thread_name());
    throw std::runtime_error("sink");
  });
  gyre::log::error("first");
  gyre::log::error("second");
  CHECK(journal.lines() == Lines{"xfirst"});
  CHECK(log.count("second") == 1);
}

TEST_CASE("a message that cannot be formatted still leaves a line") {
  CapturedLog log;
  gyre::log::info("width {:{}}", 1, -1);
  CHECK(log.count("cannot format \"width {:{}}\"") == 1);
}
