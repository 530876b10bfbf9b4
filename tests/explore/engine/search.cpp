// Picks the schedules to run, and reports.

#include <tests/explore/engine/run.hpp>

#include <fmt/format.h>
#include <sys/single_threaded.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <sstream>

namespace explore {
namespace {

constexpr std::string_view usage = R"(Usage: explore [SCENARIO] [OPTIONS]
  --deeper N         Raise each scenario's bound on departures by N
  --random N         Try N seeded schedules beyond the bound, in place of 200
  --replay SCHEDULE  Print the steps of one schedule
  --mutation N       Replay with that mutation of the scenario
)";

struct Options {
  std::string scenario;
  int deeper = 0;
  std::uint32_t random = 200;
  std::optional<Schedule> replay;
  std::optional<std::size_t> mutation;
};

struct Failure {
  std::string what;
  Schedule schedule;
};

Run* current_run = nullptr;

void stop_on_crashes() {
  static std::array<std::byte, 64UZ * 1024> stack;
  const stack_t alternate{.ss_sp = stack.data(), .ss_flags = 0, .ss_size = stack.size()};
  ::sigaltstack(&alternate, nullptr);
  struct sigaction action{};
  action.sa_flags = SA_ONSTACK;
  action.sa_handler = [](int signal) {
    if (current_run == nullptr) std::_Exit(128 + signal);
    Run::of_program = nullptr;
    current_run->scheduler().stop(fmt::format("crash: signal {}", signal));
  };
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT})
    ::sigaction(signal, &action, nullptr);
}

/// Looks for a schedule in which a scenario fails.
class Search {
 public:
  Search(AddressSpace& space, const Scenario& scenario, const Mutation* mutation) noexcept
      : space_(space), scenario_(scenario), mutation_(mutation) {}

  /// Those with fewer departures come first, so that a failure is as simple as it can be.
  std::optional<Failure> try_all(int bound) {
    for (int departures = 0; departures <= bound; ++departures) {
      if (auto failure = try_extensions({}, departures)) return failure;
    }
    return std::nullopt;
  }

  /// Each has from 3 to 100 departures or so.
  std::optional<Failure> try_random(std::uint32_t count) {
    for (std::uint32_t seed = 0; seed < count; ++seed) {
      Chooser chooser(seed, 2 + usual_choices_ / (3U << (seed % 6)));
      ++tried_;
      if (auto failure = try_one(chooser)) return failure;
    }
    return std::nullopt;
  }

  std::optional<Failure> try_one(Chooser& chooser, bool prints_steps = false) {
    Run run(space_, chooser, mutation_, prints_steps);
    current_run = &run;
    std::string failure = run.perform(scenario_.body);
    current_run = nullptr;
    if (failure.empty()) return std::nullopt;
    return Failure{.what = std::move(failure), .schedule = chooser.schedule()};
  }

  [[nodiscard]] std::size_t tried() const noexcept { return tried_; }

 private:
  /// Tries each schedule that has exactly `more` departures after those of `start`.
  std::optional<Failure> try_extensions(Schedule start, int more) {
    Chooser chooser(start);
    if (more == 0) ++tried_;
    if (auto failure = try_one(chooser); failure || more == 0) return failure;
    const std::vector<std::uint32_t>& options = chooser.options();
    if (start.empty()) usual_choices_ = static_cast<std::uint32_t>(options.size());
    const std::uint32_t first = start.empty() ? 0 : start.back().choice + 1;
    Departure& added = start.emplace_back();
    for (added.choice = first; added.choice < options.size(); ++added.choice) {
      for (added.option = 1; added.option < options[added.choice]; ++added.option) {
        if (auto failure = try_extensions(start, more - 1)) return failure;
      }
    }
    return std::nullopt;
  }

  AddressSpace& space_;
  const Scenario& scenario_;
  const Mutation* mutation_;
  std::size_t tried_ = 0;
  std::uint32_t usual_choices_ = 0;
};

/// Such as `12.1,40.2`, or `none`.
std::string to_text(const Schedule& schedule) {
  std::string text;
  for (const auto [choice, option] : schedule) text += fmt::format(",{}.{}", choice, option);
  return text.empty() ? "none" : text.substr(1);
}

bool read_schedule(std::istream& text, Schedule& schedule) {
  if (text.peek() == 'n') return true;
  do {
    Departure& departure = schedule.emplace_back();
    if (!(text >> departure.choice) || text.get() != '.' || !(text >> departure.option)) return false;
  } while (text.get() == ',');
  return true;
}

std::optional<Options> parse(std::span<char*> arguments) {
  Options options;
  if (!arguments.empty() && arguments.front()[0] != '-') {
    options.scenario = arguments.front();
    arguments = arguments.subspan(1);
  }
  for (; arguments.size() >= 2; arguments = arguments.subspan(2)) {
    const std::string_view name = arguments[0];
    std::istringstream value(arguments[1]);
    const bool is_valid = (name == "--deeper" && value >> options.deeper) ||
                          (name == "--random" && value >> options.random) ||
                          (name == "--mutation" && value >> options.mutation.emplace()) ||
                          (name == "--replay" && read_schedule(value, options.replay.emplace()));
    if (!is_valid) return std::nullopt;
  }
  return arguments.empty() ? std::optional(options) : std::nullopt;
}

bool replay(AddressSpace& space, const Scenario& scenario, const Schedule& schedule,
            const Mutation* mutation) {
  Chooser chooser(schedule);
  const std::optional<Failure> failure = Search(space, scenario, mutation).try_one(chooser, true);
  fmt::print("{}: {}\n", scenario.name, failure ? failure->what : "no failure");
  return !failure;
}

bool holds(AddressSpace& space, const Scenario& scenario, const Options& options) {
  Search search(space, scenario, nullptr);
  const int bound = scenario.bound + options.deeper;
  std::optional<Failure> failure = search.try_all(bound);
  const std::size_t within_bound = search.tried();
  if (!failure) failure = search.try_random(options.random);
  if (failure) {
    replay(space, scenario, failure->schedule, nullptr);
    fmt::print("FAILED. To see it again: explore {} --replay {}\n", scenario.name,
               to_text(failure->schedule));
  } else {
    fmt::print("{}: holds in all {} schedules of up to {} departures, and in {} seeded ones\n", scenario.name,
               within_bound, bound, options.random);
  }
  return !failure;
}

bool catches(AddressSpace& space, const Scenario& scenario, std::size_t number) {
  constexpr std::array kinds{"relaxed", "not seq_cst", "split", "dropped"};
  const Mutation& mutation = scenario.mutations[number];
  Search search(space, scenario, &mutation);
  std::optional<Failure> failure = search.try_all(scenario.bound);
  if (!failure) failure = search.try_random(5000);
  fmt::print("  mutation {}, {} {} in {}: {}\n", number, kinds[static_cast<std::size_t>(mutation.kind)],
             mutation.operation, mutation.function,
             failure ? fmt::format("caught by {} ({})", to_text(failure->schedule), failure->what)
                     : "FAILED to be caught");
  return failure.has_value();
}

bool check(AddressSpace& space, const Scenario& scenario, const Options& options) {
  if (options.replay) {
    const Mutation* mutation = options.mutation ? &scenario.mutations[*options.mutation] : nullptr;
    return replay(space, scenario, *options.replay, mutation);
  }
  if (!holds(space, scenario, options)) return false;
  bool catches_all = true;
  for (std::size_t number = 0; number < scenario.mutations.size(); ++number) {
    if (!catches(space, scenario, number)) catches_all = false;
  }
  return catches_all;
}

}  // namespace

int run(std::span<const Scenario> scenarios, std::span<char*> arguments) {
  const std::optional<Options> options = parse(arguments.subspan(1));
  const auto is_chosen = [&](const Scenario& scenario) {
    if (options->mutation && *options->mutation >= scenario.mutations.size()) return false;
    return scenario.name == options->scenario || (options->scenario.empty() && !options->replay);
  };
  if (!options || std::ranges::none_of(scenarios, is_chosen)) {
    fmt::print(stderr, "{}The scenarios are:\n", usage);
    for (const Scenario& scenario : scenarios) fmt::print(stderr, "  {}\n", scenario.name);
    return 2;
  }

  __libc_single_threaded = 0;  // or `shared_ptr` counts without atomics
  stop_on_crashes();
  AddressSpace space;
  int status = 0;
  for (const Scenario& scenario : scenarios) {
    if (is_chosen(scenario) && !check(space, scenario, *options)) status = 1;
    static_cast<void>(std::fflush(stdout));
  }
  return status;
}

}  // namespace explore
