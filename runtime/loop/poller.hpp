#pragma once

// The seam between a loop and the kernel. Meson picks `poller_epoll.cpp` or `poller_kqueue.cpp`.
//
// Watching is level-triggered: a descriptor is reported by every wait for as long as it is ready for
// something of interest. One wait may report a descriptor twice. An error or hang-up counts as ready for all
// that is of interest, so that the next read or write finds it; with no interest, it is reported at most
// once.

#include <gyre/clock.hpp>

#include <cstdint>
#include <memory>
#include <vector>

namespace gyre::detail {

struct Interest {
  bool read = false;
  bool write = false;
  friend bool operator==(Interest, Interest) = default;
};

struct Readiness {
  bool read = false;
  bool write = false;
  bool unwatchable = false;  ///< The poller refused the descriptor, so no other event will come.
};

struct Event {
  void* token;
  Readiness readiness;
};

/// Only `wake` and `descriptor` may be called from another thread. No descriptor survives an exec.
class Poller {
 public:
  /// The most events that one wait reports.
  static constexpr int batch = 256;

  /// Throws if the system refuses.
  Poller();
  ~Poller();

  /// False if the kernel refuses. A change also adds a descriptor that was refused before.
  [[nodiscard]] bool add(int descriptor, void* token, Interest interest) noexcept;
  [[nodiscard]] bool change(int descriptor, void* token, Interest from, Interest to) noexcept;

  /// Must come before closing: the kernel would go on watching a duplicate, or a forked child's copy.
  void remove(int descriptor, Interest interest) noexcept;

  /// Appends the events that are there now.
  void poll(std::vector<Event>& events);

  /// As `poll`, but first sleeps until there is an event, a wake-up or the deadline, which is on the steady
  /// clock. It may return sooner.
  void wait(std::vector<Event>& events, TimePoint deadline);

  /// Ends the current or next wait.
  void wake() noexcept;

  /// Readable for as long as a poll has an event or a wake-up to find. It lets another loop do the waiting.
  [[nodiscard]] int descriptor() const noexcept;

  /// Makes that descriptor readable by the deadline, which lies ahead, and perhaps sooner.
  void wake_at(TimePoint deadline);

 private:
  struct Kernel;
  std::unique_ptr<Kernel> kernel_;
};

}  // namespace gyre::detail
