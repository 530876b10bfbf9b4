#pragma once

// Runs transfers under injected faults, in rounds, and judges what comes of them.

#include <gyre/net/server.hpp>
#include <tests/stress/faults.hpp>
#include <tests/support/folder.hpp>
#include <tests/support/support.hpp>

namespace faults {

#ifdef POLLER_IS_EPOLL
inline constexpr bool can_fail_poller = true;
#else
inline constexpr bool can_fail_poller = false;
#endif

/// `GYRE_FAULT_SEED` and `GYRE_FAULT_ROUNDS`. Each round has the next seed.
std::uint64_t first_seed();
std::uint64_t least_rounds();

/// What the transfers of one round share.
struct Stage {
  /// Ends the caller unless it `holds`, and fails the test however that exception is handled. Any thread.
  void require(bool holds, const std::string& wrong);

  /// Has the server closed at the end of the round, and gives its port.
  int keep(const gyre::net::Server& started);

  gyre::Context server;
  gyre::Context client;
  /// It has the bytes of each transfer in a file, whose name is the transfer's number.
  const support::Folder& folder;
  std::atomic<int> frames = 0;    ///< For `support::Tracked`.
  support::Journal reports = {};  ///< What has reached the exception handler.
  support::Journal wrongs = {};
  std::vector<gyre::net::Server> servers = {};
};

/// Moves `bytes` somewhere and checks them. It runs on the stage's client, beside others with other numbers.
using Transfer = gyre::Callback<gyre::Future<>(std::size_t number, std::string bytes)>;

/// It runs on the stage's client, under faults too, and again if it fails.
using SetUp = gyre::Callback<gyre::Future<Transfer>(Stage&)>;

/// Takes turns at loop and worker contexts on either side, and at rounds in which no transfer may fail. It
/// goes on until each of `calls` has failed, and each of `kinds` has been injected.
void run_rounds(const SetUp& set_up, std::vector<Call> calls, std::vector<Kind> kinds);

/// Of the faults by kind, and of the transfers by outcome.
void print_totals();

}  // namespace faults
