#pragma once

#include <gyre/promise.hpp>

#include <condition_variable>
#include <mutex>
#include <vector>

namespace gyre::detail {

class RuntimeCore;

/// Closes a runtime once, and gives every caller the same outcome.
class Closer {
 public:
  explicit Closer(RuntimeCore& runtime) noexcept : runtime_(runtime) {}

  // Any thread.

  [[nodiscard]] bool has_begun() const noexcept { return has_begun_.load(); }
  void begin();

  /// As `begin`, for a caller that will not look at the outcome. If it is the first, a failure is logged.
  void begin_unobserved();

  /// The outcome of the close, whenever that begins.
  Future<> outcome();

  /// When to stop waiting for a close that has begun: a little past its deadline.
  [[nodiscard]] TimePoint end_of_patience();

  /// Waits until the supervisor is done, but no longer than that. True if it is.
  bool wait_for_supervisor();

  /// The supervisor's last act.
  void on_supervisor_done();

 private:
  Future<> outcome_for(ContextCore* context);
  Future<> run();
  Future<> take_steps();
  Future<> drain_all_servers();
  Future<> wait_for_threads();
  void announce(const Result<>& outcome);

  RuntimeCore& runtime_;
  std::atomic<bool> has_begun_ = false;

  // The supervisor's.
  Future<> steps_;
  Result<> result_;

  std::mutex mutex_;
  std::condition_variable supervisor_done_;
  bool is_supervisor_done_ = false;
  TimePoint began_;
  std::optional<Result<>> outcome_;
  std::vector<Promise<>> waiting_;
};

}  // namespace gyre::detail
