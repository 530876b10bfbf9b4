#include <runtime/metrics/counters.hpp>
#include <tests/samples/sample.hpp>

#include <unistd.h>

#include <filesystem>
#include <fstream>

using namespace std::chrono_literals;
using namespace support;

namespace {

/// How promtool ends for the page, and what it says.
std::string promtool_on(const std::string& page) {
  const auto path = std::filesystem::temp_directory_path() / fmt::format("gyre-metrics-{}", ::getpid());
  std::ofstream(path) << page;
  Process promtool({"sh", "-c", "promtool check metrics <\"$0\"", path});
  std::string verdict = promtool.wait();
  for (const std::string& line : promtool.output()) verdict += "\n" + line;
  std::filesystem::remove(path);
  return verdict;
}

/// The libraries that a sample loads, and the symbols that it has or wants.
std::string what_is_linked(std::string_view sample) {
#ifdef __APPLE__
  const std::string script = R"(otool -L "$0" && nm "$0")";
#else
  const std::string script = R"(ldd "$0" && nm "$0")";
#endif
  Process lister({"sh", "-c", script, sample_path(sample)});
  REQUIRE(lister.wait() == "exit 0");
  std::string text;
  for (const std::string& line : lister.output()) text += line + "\n";
  return text;
}

}  // namespace

TEST_CASE("embedded runs its verticles in the host's own loop") {
  Sample sample("embedded", {"--speed", "100"});
  sample.finish();
  CHECK(sample.messages("Host") ==
        Lines{"Host: read 1", "Host: read 2", "Host: read 3", "Host: the answers are 1, 4 and 9"});
  CHECK(sample.messages("Verticle") ==
        Lines{"Verticle: squaring 1", "Verticle: squaring 2", "Verticle: squaring 3", "Verticle: stopped"});
  CHECK(sample.threads("Verticle") == Lines{"host-loop-0"});
}

TEST_CASE("a program that uses only the runtime links neither OpenSSL nor llhttp") {
  const std::string linked = what_is_linked("embedded");
  for (const std::string_view name : {"libssl", "libcrypto", "SSL_", "llhttp", "gyre-net", "gyre-http"}) {
    CAPTURE(name);
    CHECK(!contains(linked, name));
  }
  const std::string with_http = what_is_linked("hello");  // the search works
  CHECK((contains(with_http, "llhttp") || contains(with_http, "gyre-http")));
}

TEST_CASE("promtool accepts the metrics of a runtime") {
  const gyre::Runtime runtime{{.loops = 2}};
  const gyre::WorkerPool pool = runtime.worker_pool("a \"b\" \\n\n{é}", {.size = 3});
  const gyre::Context context = runtime.get_or_create_context();
  const gyre::detail::Counters counters(gyre::detail::core_of(context));
  counters.http_request();
  context
      .spawn([counters] {
        counters.connection_accepted();
        counters.connection_opened();
        counters.http_request();
        counters.http_response(404);
      })
      .get();
  gyre::Metrics metrics = runtime.metrics();
  metrics.loops.at(1).lag = 1500us;
  metrics.loops.at(1).busy_time = 7ns;

  const std::string page = gyre::to_prometheus(metrics);
  for (const std::string_view line :
       {"# TYPE gyre_loop_tasks_total counter", "# TYPE gyre_loop_timers gauge",
        R"(gyre_loop_lag_seconds{loop="1"} 0.0015)", R"(gyre_loop_connections{loop="0"} 1)",
        R"(gyre_pool_max_threads{pool="a \"b\" \\n\n{é}"} 3)", "gyre_http_requests_total 2",
        R"(gyre_http_responses_total{class="4xx"} 1)"}) {
    CAPTURE(line);
    CHECK(contains(page, fmt::format("\n{}\n", line)));
  }
  CHECK(promtool_on(page + gyre::to_prometheus(metrics, "second")) == "exit 0");
  CHECK(promtool_on(page + page) != "exit 0");  // it does check
  CHECK_THROWS_AS(static_cast<void>(gyre::to_prometheus(metrics, "my-app")), gyre::Error);
}
