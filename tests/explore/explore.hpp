#pragma once

// Runs a scenario again and again, with its threads interleaved in a different way each time.
//
// The runtime and the scenarios are compiled with ThreadSanitizer's hooks, and linked to `engine/` in place
// of its library. So each access to memory, atomic step, lock and sleep comes to the engine, which runs the
// threads one at a time on a clock of its own.
//
// By default a thread runs until it waits, and a load gives the newest value. A schedule is a list of
// departures from that: another thread goes on, a load gives an older value that the C++ memory model allows,
// or a weak swap fails. A schedule fails on a data race, a use of freed memory, a deadlock, a crash or an
// `expect` that does not hold.

#include <chrono>
#include <source_location>
#include <span>
#include <string_view>
#include <vector>

namespace explore {

/// A fault that the engine puts into the product as it runs, to show that a scenario can fail.
struct Mutation {
  enum class Kind : unsigned char {
    relaxed,      ///< The step has relaxed order.
    not_seq_cst,  ///< It only acquires and releases.
    split,        ///< Other threads can come between its read and its write.
    dropped,      ///< It writes nothing.
  };

  std::string_view function;   ///< A part of the name of the function that takes the step.
  std::string_view operation;  ///< The member of `Atomic`, without `_weak` or `_strong`, or "any step".
  Kind kind;
};

struct Scenario {
  std::string_view name;
  /// Starts from fresh memory each time, and need not clean up: its threads end when it returns.
  void (*body)();
  /// Every schedule with up to this many departures is tried.
  int bound;
  /// Each must make it fail.
  std::vector<Mutation> mutations;
};

/// The whole program.
int run(std::span<const Scenario> scenarios, std::span<char*> arguments);

// The rest is for the threads of a scenario.

void expect(bool holds, std::string_view what);

/// Schedules differ only between these two. All that came before the first is visible to every thread.
void begin_race();
void end_race();

/// Sleeps until the deadline, or until there is a `wake` for `key` that no earlier call has used up.
void sleep_until_woken(const void* key, std::chrono::steady_clock::time_point deadline);

/// Unlike the kernel's wake-ups, it orders no memory.
void wake(const void* key);

void name_next_step(std::string_view operation, std::source_location where) noexcept;
bool swap_fails(std::source_location where) noexcept;

}  // namespace explore
