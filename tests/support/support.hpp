#pragma once

// What tests share. They wait on conditions, and the limit here only turns a hang into a failure.

#include <gyre/gyre.hpp>
#include <runtime/sanitizers.hpp>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace support {

inline constexpr std::chrono::seconds patience{60};

/// UBSan, which is built in with ASan, opens a pipe to check a virtual call, and raises a false alarm if it
/// cannot.
inline constexpr bool needs_spare_descriptors = GYRE_ADDRESS_SANITIZER != 0;

/// A count that a sanitized build, which is far slower, takes a tenth of.
constexpr int fewer_if_sanitized(int count) noexcept {
  return GYRE_ADDRESS_SANITIZER + GYRE_THREAD_SANITIZER == 0 ? count : count / 10;
}

/// Whether `condition` comes to hold.
bool eventually(const gyre::Callback<bool()>& condition);

/// How many descriptors the process has open.
std::size_t open_descriptors();

/// The names of the process's threads that start with `prefix`. Empty where the system does not list them.
std::vector<std::string> thread_names(std::string_view prefix);

/// Something that happens once.
class Signal {
 public:
  void set();
  [[nodiscard]] bool is_set();

  /// Ends the process if it never happens, since the waiter may be on any thread.
  void wait();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_set_ = false;
};

using Lines = std::vector<std::string>;

/// What happened, in order, from any thread.
class Journal {
 public:
  void add(std::string line);
  [[nodiscard]] Lines lines();

  /// The number of lines that hold `text`.
  [[nodiscard]] std::size_t count(std::string_view text);

  /// Whether that number comes to be at least `times`.
  [[nodiscard]] bool wait_for(std::string_view text, std::size_t times = 1);

 private:
  std::mutex mutex_;
  Lines lines_;
};

/// The log's lines for as long as it lives. Declare it before the runtime.
class CapturedLog : public Journal {
 public:
  CapturedLog();
  CapturedLog(const CapturedLog&) = delete;
  CapturedLog& operator=(const CapturedLog&) = delete;
  ~CapturedLog();

 private:
  gyre::log::Sink previous_;
};

/// Counts its living copies. As a capture or a coroutine's local, it shows a leak or a second destruction.
class Tracked {
 public:
  explicit Tracked(std::atomic<int>& living) noexcept : living_(&living) { ++*living_; }
  Tracked(const Tracked& other) noexcept : Tracked(*other.living_) {}
  Tracked& operator=(const Tracked&) = delete;
  ~Tracked() { --*living_; }

 private:
  std::atomic<int>* living_;
};

/// A verticle whose life is given as functions.
class Scripted : public gyre::Verticle {
 public:
  using Step = gyre::Callback<gyre::Future<>(gyre::Verticle&)>;

  explicit Scripted(Step on_start, Step on_stop = {})
      : on_start_(std::move(on_start)), on_stop_(std::move(on_stop)) {}
  gyre::Future<> start() override { return on_start_ ? on_start_(*this) : gyre::Future<>(); }
  gyre::Future<> stop() override { return on_stop_ ? on_stop_(*this) : gyre::Future<>(); }

 private:
  Step on_start_;
  Step on_stop_;
};

enum class ContextKind : std::uint8_t { loop, worker };

/// The context of a new, empty verticle.
gyre::Context deploy_context(gyre::Runtime& runtime, ContextKind kind, gyre::DeployOptions options = {});

/// Runs the rest of the test case once for each kind of context. These are subcases, so the case has no
/// others.
ContextKind each_context_kind();

/// Waits until the context has run what was posted to it before.
void catch_up(const gyre::Context& context);

/// Waits for a future that must fail, and gives its error.
template <class T>
gyre::Error failure_of(gyre::Future<T> future) {
  const gyre::Result<T> result = future.result().get();
  return result ? gyre::Error({}, "it succeeded") : result.error();
}

inline bool contains(std::string_view text, std::string_view part) { return text.contains(part); }

}  // namespace support

template <>
struct doctest::StringMaker<support::Lines> {
  static String convert(const support::Lines& lines);
};
