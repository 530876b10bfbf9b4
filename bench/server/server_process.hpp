#pragma once

#include "bench/server/traffic.hpp"

#include <sched.h>
#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

namespace bench {

/// A server calls this once it holds a port of loopback.
using Listening = std::function<void(std::uint16_t port)>;
/// Serves until its process is killed. It may replace that process with another program.
using Server = std::function<void(const Traffic&, const Listening&)>;

/// Stands for a server on the JVM, which bench/compare starts once, warms up, and names in the environment.
inline const Server resident_server;

/// Runs a server in a child process, so that its CPU time and memory can be told from the load's.
/// While this lives, the server has the first usable cores, one for each loop, and the calling thread the
/// last.
class ServerProcess {
 public:
  ServerProcess(const Server& server, const Traffic& traffic);
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;
  ~ServerProcess() { end(); }

  std::uint16_t port() const { return port_; }
  /// Whether there are too few cores for the calling thread to have one to itself.
  bool shares_a_core() const { return shares_a_core_; }
  /// Of all its threads, in the kernel and out of it.
  std::chrono::nanoseconds cpu_time() const;
  /// Resident memory that no file backs. The kernel's own for each socket is not part of it.
  std::int64_t memory_bytes() const;

 private:
  void start(const Server& server, const Traffic& traffic, std::span<const std::size_t> cores);
  void find_resident();
  void end() const;

  cpu_set_t usable_cores_{};
  bool shares_a_core_ = false;
  bool is_our_child_ = false;
  pid_t process_ = 0;
  std::uint16_t port_ = 0;
};

}  // namespace bench
