#pragma once

// Makes system calls fail. `faults.cpp` defines the C library's functions in the test program, so the
// libraries under test are the ones that users get.

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace faults {

enum class Kind : std::uint8_t {
  // A caller must never notice these.
  interrupted,
  would_block,
  short_read,
  short_write,
  // These may make an operation fail.
  no_descriptor,
  no_buffer,
  no_watch,
  reset,
  no_thread,
  bad_disk,
};

/// By `Kind`.
inline constexpr std::array<std::string_view, 10> kind_names{
    "EINTR",   "EAGAIN",         "short read", "short write", "EMFILE",
    "ENOBUFS", "poller is full", "reset",      "no thread",   "ENOSPC or EIO"};

/// Calls that do one job count as one.
enum class Call : std::uint8_t {
  socket,
  connect,
  accept,
  receive,
  send,
  send_file,
  receive_datagrams,
  send_datagram,
  duplicate,
  make_poller,
  watch,
  wait,
  open,
  open_in_folder,
  open_by_stdio,
  read,
  write,
  sync,
  metadata,
  start_thread,
};

/// While it lives, calls on every thread fail now and then, in these ways. The seed settles which calls of
/// each function do; the order of threads is still the system's. One at a time.
class Injection {
 public:
  Injection(std::uint64_t seed, const std::vector<Kind>& kinds);
  Injection(const Injection&) = delete;
  Injection& operator=(const Injection&) = delete;
  ~Injection();
};

/// Totals of the faults since the program started.
std::uint64_t injected(Kind kind);
std::uint64_t injected(Call call);

/// Total of the calls of `fsync` that reached the kernel.
std::uint64_t syncs();

}  // namespace faults
