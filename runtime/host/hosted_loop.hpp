#pragma once

// What stands behind a `HostLoop`.
//
// Its thread owns it, and takes its turns. Other threads only attach a runtime to it, once, and give it up.
// `stage_` orders those, and while it says `turning` nobody else touches the loop.

#include <gyre/context.hpp>
#include <runtime/loop/poller.hpp>
#include <runtime/os/threads.hpp>

#include <mutex>

namespace gyre::detail {

class Lane;
class RuntimeCore;

/// A timeout for `poll`.
int milliseconds_until(TimePoint limit) noexcept;

class HostedLoop {
 public:
  // Any thread.

  [[nodiscard]] const std::shared_ptr<Poller>& poller() const noexcept { return poller_; }

  /// Makes it the driver of `lane`, whose loop has that poller. Throws if it has had a runtime before.
  void attach(RuntimeCore& runtime, Lane& lane);

  /// Null until it is attached. It lasts as long as this object does.
  [[nodiscard]] RuntimeCore* runtime() const noexcept { return runtime_.load(); }

  /// The home of the futures that its thread gets. Only once it has a runtime.
  [[nodiscard]] ContextCore& ambient() const noexcept { return *ambient_; }

  /// Whether it needs no more turns from the host.
  [[nodiscard]] bool is_over() const noexcept { return stage_.load() == Stage::over; }

  /// The host will run no more turns, so a thread of the runtime's takes any that are left.
  void give_up() noexcept;
  [[nodiscard]] bool is_given_up() const noexcept { return is_given_up_.load(); }

  // On its thread, outside handlers.

  /// False once it is over.
  bool run_turn(TimePoint limit);
  [[nodiscard]] TimePoint next_deadline();

 private:
  enum class Stage : std::uint8_t { unattached, between_turns, turning, over };

  void hand_over() noexcept;

  std::shared_ptr<Poller> poller_ = std::make_shared<Poller>();
  const ThreadState* thread_state_ = &this_thread;
  pthread_t thread_ = ::pthread_self();

  std::mutex mutex_;  ///< Held to change the stage.
  std::atomic<Stage> stage_ = Stage::unattached;
  std::atomic<bool> is_given_up_ = false;

  // Set by `attach`.
  Lane* lane_ = nullptr;
  Threads::Place place_;
  Ref<ContextCore> ambient_;
  std::atomic<RuntimeCore*> runtime_ = nullptr;
};

}  // namespace gyre::detail
