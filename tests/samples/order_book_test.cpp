#include <tests/samples/sample.hpp>

using namespace support;

TEST_CASE("order_book matches every order, journals every trade, and tells each subscriber") {
  Sample sample("order_book", {"--speed", "1000"});
  sample.finish();
  const std::string matched = sample.messages("Matched").at(0);
  const int trades = number_after("into ", matched);
  CHECK(number_after("Matched ", matched) == 100'000);
  CHECK(trades > 10'000);
  CHECK(sample.messages("Journal") == Lines{fmt::format("Journal: {} trades", trades)});
  CHECK(sample.threads("Journal").at(0).starts_with("gyre-worker-"));
  CHECK(sample.threads(fmt::format("Snapshot: {} trades", trades)) ==
        Lines{"gyre-loop-0", "gyre-loop-1", "gyre-loop-2"});

  const std::string last_snapshot = sample.messages(fmt::format("Snapshot: {} trades", trades)).at(0);
  CHECK(number_after("bid ", last_snapshot) < number_after("ask ", last_snapshot));
  const std::string latency = sample.messages("Latency").at(0);
  CHECK(number_after("p50 ", latency) <= number_after("p99.9 ", latency));
}
