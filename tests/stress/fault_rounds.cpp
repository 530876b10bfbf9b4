#include <tests/stress/fault_rounds.hpp>

#include <tests/stress/environment.hpp>
#include <tests/support/traffic.hpp>

#include <filesystem>
#include <random>

namespace faults {
namespace {

using namespace gyre;
using support::ContextKind;
using support::Lines;

constexpr std::size_t transfers_per_round = 8;
constexpr auto permissions = static_cast<std::filesystem::perms>(0604);

/// Every pair of context kinds, with and without harmful faults.
constexpr std::uint64_t kinds_of_round = 8;

const std::vector harmless{Kind::interrupted, Kind::would_block, Kind::short_read, Kind::short_write};
const std::vector every_kind{Kind::interrupted,   Kind::would_block, Kind::short_read, Kind::short_write,
                             Kind::no_descriptor, Kind::no_buffer,   Kind::no_watch,   Kind::reset,
                             Kind::no_thread,     Kind::bad_disk};

std::uint64_t whole_transfers = 0;
std::uint64_t failed_transfers = 0;

/// From a byte to more than a write queue's mark, a TLS batch and a file that is kept in memory. No two are
/// alike.
Lines make_payloads(std::uint64_t seed) {
  static const std::string pattern = support::pattern(1UZ << 20U);
  std::mt19937_64 random(seed);
  Lines payloads;
  for (std::size_t number = 0; number < transfers_per_round; ++number) {
    const std::size_t size = 1 + random() % (random() % 2 == 0 ? 2000 : 600'000);
    payloads.push_back(pattern.substr(number, size));
  }
  return payloads;
}

/// One runtime, from its start to the proof that it has leaked nothing.
class Round {
 public:
  explicit Round(std::uint64_t seed)
      : seed_(seed),
        may_fail_(seed % 2 == 1),
        stage_{.server = deploy(seed / 2 % 2), .client = deploy(seed / 4 % 2), .folder = folder_} {
    runtime_.on_exception([this](const Error& error) { stage_.reports.add(error.what()); });
    for (std::size_t number = 0; number < payloads_.size(); ++number) {
      std::filesystem::permissions(folder_.write(std::to_string(number), payloads_[number]), permissions);
    }
  }

  Round(const Round&) = delete;
  Round& operator=(const Round&) = delete;
  ~Round() { static_cast<void>(runtime_.close().result().get()); }

  void run(const SetUp& set_up) {
    const std::size_t descriptors = support::open_descriptors();
    {
      std::optional<Injection> injection(std::in_place, seed_, may_fail_ ? every_kind : harmless);
      const Transfer transfer = prepare(set_up);
      const Lines failures = run_transfers(transfer, transfers_per_round);
      injection.reset();
      whole_transfers += transfers_per_round - failures.size();
      failed_transfers += failures.size();
      if (!may_fail_) REQUIRE(failures == Lines());
      if (!may_fail_) REQUIRE(stage_.reports.lines() == Lines());
      check_files();
      check_recovery(transfer);
    }
    // With the runtime still open, since closing it would cancel and free whatever is stuck.
    REQUIRE(support::eventually([this] { return stage_.frames == 0; }));
    // Newest first, since a later one may connect to an earlier one.
    std::ranges::reverse(stage_.servers);
    for (const net::Server& server : stage_.servers) server.close().timeout(support::patience).get();
    REQUIRE(support::eventually([&] { return support::open_descriptors() == descriptors; }));
    REQUIRE(support::eventually([this] { return is_idle(); }));
    REQUIRE(stage_.wrongs.lines() == Lines());
  }

 private:
  static RuntimeOptions options() {
    RuntimeOptions options = support::patient_runtime();
    options.loops = 2;
    return options;
  }

  Context deploy(std::uint64_t is_worker) {
    return support::deploy_context(runtime_, is_worker != 0 ? ContextKind::worker : ContextKind::loop);
  }

  Transfer prepare(const SetUp& set_up) {
    for (int attempt = 0;; ++attempt) {
      Result<Transfer> transfer = stage_.client.spawn([&] { return set_up(stage_); }).result().get();
      if (transfer || !may_fail_ || attempt == 100) return std::move(transfer).value();
    }
  }

  /// Runs them at once, and gives the messages of those that failed.
  Lines run_transfers(const Transfer& transfer, std::size_t count) {
    std::vector<Future<>> running;
    running.reserve(count);
    for (std::size_t number = 0; number < count; ++number) {
      const auto start = [this, transfer, number] { return transfer(number, payloads_[number]); };
      running.push_back(stage_.client.spawn(start).timeout(support::patience));
    }
    Lines failures;
    for (Future<>& each : running) {
      const Result<> outcome = each.result().get();
      if (outcome) continue;
      failures.emplace_back(outcome.error().what());
      if (outcome.error().code() == Errc::timeout) stage_.wrongs.add("it hung: " + failures.back());
    }
    REQUIRE(stage_.wrongs.lines() == Lines());
    return failures;
  }

  /// A file that was being replaced is whole either way, with its permissions, and nothing is left beside it.
  void check_files() {
    for (std::size_t number = 0; number < payloads_.size(); ++number) {
      REQUIRE((folder_.read(std::to_string(number)) == payloads_[number]));
      REQUIRE(std::filesystem::status(folder_ / std::to_string(number)).permissions() == permissions);
    }
    REQUIRE(support::eventually([this] {
      return std::ranges::distance(std::filesystem::directory_iterator(folder_ / "")) ==
             std::ssize(payloads_);
    }));
  }

  /// A connection that a client has kept may have had its reset, so it takes a try to be rid of each.
  void check_recovery(const Transfer& transfer) {
    Lines failures = run_transfers(transfer, 1);
    for (std::size_t tries = 0; may_fail_ && !failures.empty() && tries < transfers_per_round; ++tries) {
      failures = run_transfers(transfer, 1);
    }
    REQUIRE(failures == Lines());
  }

  bool is_idle() {
    return std::ranges::all_of(runtime_.metrics().loops, [](const LoopMetrics& loop) {
      return loop.connections == 0 && loop.timers == 0;
    });
  }

  std::uint64_t seed_;
  bool may_fail_;
  Lines payloads_ = make_payloads(seed_);
  support::Folder folder_;
  support::CapturedLog log_;
  Runtime runtime_{options()};
  Stage stage_;
};

template <class T>
std::vector<std::uint64_t> counts_of(const std::vector<T>& faults) {
  std::vector<std::uint64_t> counts;
  counts.reserve(faults.size());
  for (const T fault : faults) counts.push_back(injected(fault));
  return counts;
}

template <class T>
bool have_all_risen(const std::vector<T>& faults, const std::vector<std::uint64_t>& before) {
  return std::ranges::equal(counts_of(faults), before, std::greater());
}

}  // namespace

std::uint64_t first_seed() { return support::number_from_environment("GYRE_FAULT_SEED", 0); }
std::uint64_t least_rounds() { return support::number_from_environment("GYRE_FAULT_ROUNDS", kinds_of_round); }

void Stage::require(bool holds, const std::string& wrong) {
  if (holds) return;
  wrongs.add(wrong);
  throw std::logic_error(wrong);
}

int Stage::keep(const net::Server& started) { return servers.emplace_back(started).port(); }

void run_rounds(const SetUp& set_up, std::vector<Call> calls, std::vector<Kind> kinds) {
  if (can_fail_poller) calls.push_back(Call::wait);
  if (can_fail_poller && std::ranges::contains(calls, Call::socket)) kinds.push_back(Kind::no_watch);
  const std::vector<std::uint64_t> calls_before = counts_of(calls);
  const std::vector<std::uint64_t> kinds_before = counts_of(kinds);
  const std::uint64_t failed_before = failed_transfers;
  const auto is_covered = [&] {
    return have_all_risen(calls, calls_before) && have_all_risen(kinds, kinds_before) &&
           failed_transfers > failed_before;
  };
  for (std::uint64_t round = 0; round < least_rounds() || !is_covered(); ++round) {
    REQUIRE_MESSAGE(round < least_rounds() + 400, "a call or a kind of fault is never reached");
    const std::uint64_t seed = first_seed() + round;
    CAPTURE(seed);
    Round(seed).run(set_up);
  }
}

void print_totals() {
  for (const Kind kind : every_kind) {
    fmt::print("{:>10} {}\n", injected(kind), kind_names[static_cast<std::size_t>(kind)]);
  }
  fmt::print("Of the transfers under these faults, {} arrived whole and {} gave an error\n", whole_transfers,
             failed_transfers);
}

}  // namespace faults
