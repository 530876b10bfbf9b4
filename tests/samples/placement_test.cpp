// The samples that show which loop runs what.

#include <tests/samples/sample.hpp>

#include <map>

using namespace support;

TEST_CASE("contexts: the runtime goes round the loops, and one context keeps its thread and order") {
  Sample sample("contexts");
  sample.finish();
  CHECK(sample.threads("Through the runtime: first") == Lines{"gyre-loop-0"});
  CHECK(sample.threads("Through the runtime: second") == Lines{"gyre-loop-1"});
  CHECK(sample.threads("Through one context") == Lines{"gyre-loop-0"});
  CHECK(sample.messages("Through one context") ==
        Lines{"Through one context: first", "Through one context: second"});
}

TEST_CASE("context_data: the handler gets the exception, then the next task reads the data") {
  Sample sample("context_data");
  sample.finish();
  CHECK(sample.messages() == Lines{"Caught Tada", "foo = bar"});
  CHECK(sample.threads() == Lines{"gyre-loop-0"});
}

TEST_CASE("deployer stays on one loop, while its 50 verticles go round four") {
  Sample sample("deployer", {"--speed", "200"});
  sample.finish();
  CHECK(sample.threads("Deployed") == Lines{"gyre-loop-0"});
  CHECK(sample.threads("Undeployed") == Lines{"gyre-loop-0"});

  std::map<int, Lines> lives;
  for (const LogLine& line : sample.lines()) {
    const std::string step = line.message.substr(0, line.message.find(' '));
    lives[number_after("#", line.message)].push_back(step + " on " + line.thread);
  }
  CHECK(lives.size() == 50);
  for (int number = 1; number <= 50; ++number) {
    const std::string loop = fmt::format("gyre-loop-{}", number % 4);
    CHECK(lives[number] == Lines{"Start on " + loop, "Deployed on gyre-loop-0", "Stop on " + loop,
                                 "Undeployed on gyre-loop-0"});
  }
}

TEST_CASE("deployer stops every verticle that has started on Ctrl-C") {
  Sample sample("deployer", {"--speed", "10"});
  sample.wait_for("Deployed #2");
  sample.interrupt();
  CHECK(sample.lines("Stop").size() == sample.lines("Start").size());
}

TEST_CASE("config refuses zero instances, and puts each other instance on the next loop") {
  Sample sample("config");
  sample.finish();
  CHECK(sample.messages() == Lines{"Not deployed with n = 0: deploy: instances must be at least 1, not 0",
                                   "n = 1", "n = 2", "n = 2", "n = 3", "n = 3", "n = 3"});
  CHECK(sample.threads("n = 1") == Lines{"gyre-loop-0"});
  CHECK(sample.threads("n = 2") == Lines{"gyre-loop-1", "gyre-loop-2"});
  CHECK(sample.threads("n = 3") == Lines{"gyre-loop-0", "gyre-loop-1", "gyre-loop-3"});
}

TEST_CASE("mixed_threading: the task and its timer run on the verticle's loop") {
  Sample sample("mixed_threading", {"--speed", "100"});
  sample.finish();
  CHECK(sample.messages() == Lines{"The verticle starts", "The thread posts a task and waits",
                                   "The task sets a timer", "The timer releases the thread",
                                   "The thread goes on"});
  for (const LogLine& line : sample.lines()) {
    CAPTURE(line.message);
    if (line.message.starts_with("The thread")) {
      CHECK_FALSE(line.thread.starts_with("gyre-"));
    } else {
      CHECK(line.thread == "gyre-loop-0");
    }
  }
}
