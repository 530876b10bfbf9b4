#pragma once

// The soak has two processes, so that each needs one descriptor for a connection and has a heap of its own to
// watch. One has the servers. The other has the clients, and judges.
//
// Every request has an id. The servers note the ids that reached a handler, and the clients those that were
// answered, and whenever the clients pause the two must be the same.

#include <gyre/gyre.hpp>
#include <gyre/net/tls.hpp>

#include <array>
#include <atomic>
#include <string>

namespace soak {

/// Turns a hang into a failure. No load on the machine makes one step take this long.
inline constexpr std::chrono::seconds limit{120};

/// For timeouts that are not to end.
inline constexpr std::chrono::hours never{24 * 365};

/// What becomes of a request. The first five are also the routes, which the rude clients pick among.
enum class Kind : std::uint8_t {
  whole,
  bus,
  blocking,
  streamed,
  file,
  websocket,
  half_closed,
  stalled,
  reset,      ///< Once its answer has begun.
  abandoned,  ///< Reset or stalled for good at a point where a handler may or may not have had it.
};

/// By `Kind`.
inline constexpr std::array<std::string_view, 10> kind_names{"whole", "bus",       "blocking",    "streamed",
                                                             "file",  "websocket", "half-closed", "stalled",
                                                             "reset", "abandoned"};

/// A serial number times the number of kinds, plus its kind.
using Id = std::uint64_t;

/// A set of ids, as far as it takes to compare two.
struct Tally {
  std::uint64_t count = 0;
  std::uint64_t checksum = 0;
  friend bool operator==(const Tally&, const Tally&) = default;
};

/// By `Kind`.
using Tallies = std::array<Tally, kind_names.size()>;

/// Scatters neighbouring ids, so that two mistakes do not cancel out.
inline std::uint64_t scramble(Id id) {
  const std::uint64_t spread = id * 0x9e3779b97f4a7c15U;
  return (spread ^ spread >> 32U) * 0xbf58476d1ce4e5b9U >> 8U;
}

/// Any thread. It orders nothing, so it hides no race from ThreadSanitizer.
class Ledger {
 public:
  void add(Id id) {
    counts_[id % counts_.size()].fetch_add(1, std::memory_order_relaxed);
    checksums_[id % counts_.size()].fetch_add(scramble(id), std::memory_order_relaxed);
  }

  [[nodiscard]] Tallies tallies() const {
    Tallies all;
    for (std::size_t kind = 0; kind < all.size(); ++kind) {
      all[kind] = {.count = counts_[kind].load(std::memory_order_relaxed),
                   .checksum = checksums_[kind].load(std::memory_order_relaxed)};
    }
    return all;
  }

 private:
  std::array<std::atomic<std::uint64_t>, kind_names.size()> counts_{};
  std::array<std::atomic<std::uint64_t>, kind_names.size()> checksums_{};
};

/// What a process holds.
struct Usage {
  std::uint64_t descriptors = 0;
  std::uint64_t connections = 0;
  std::uint64_t timers = 0;
  std::uint64_t heap = 0;  ///< The bytes that are allocated.
  std::uint64_t resident = 0;
  std::uint64_t complaints = 0;  ///< Total of the warnings and errors in its log.
};

/// Of this process, whose runtime may have closed.
Usage measure(const gyre::Runtime& runtime);

/// The settings of either process's runtime.
gyre::RuntimeOptions runtime_options();

/// Where a server runs. The rolling one is replaced over and over, and the impatient one has short deadlines.
enum class Site : std::uint8_t { loops, workers, rolling, impatient };
inline constexpr std::size_t site_count = 4;

/// By `Site`: without TLS, and with it.
using Ports = std::array<std::array<int, 2>, site_count>;

/// The servers' answer to each command.
struct Census {
  Ports ports{};
  Usage usage;
  Tallies handled{};
  std::int64_t running_handlers = 0;
  /// Each request sends one message on the bus. It is received, or else is a dead letter.
  Tallies notes_arrived{};
};

enum class Command : char { census, redeploy, close };

/// Runs the servers, and answers each command from the socket `control` until one closes them or it ends.
void serve(int control, const gyre::net::ServerTls& tls, const std::string& folder);

/// Larger than the kernel's buffers are made, and than a file that is kept in memory.
inline constexpr std::size_t large_size = 600'000;

/// The name of the file in the folder. It holds `support::pattern(large_size)`.
inline constexpr std::string_view file_name = "large";

}  // namespace soak
