#pragma once

#include "bench/http/messages.hpp"

#include <sched.h>
#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>

namespace bench {

/// A server calls this once it listens on loopback.
using Listening = std::function<void(std::uint16_t port)>;
/// Serves until its process is killed.
using Server = std::function<void(const Traffic&, const Listening&)>;

/// Runs a server in a child process, so that its CPU time and memory can be told from the load's.
/// While this lives, the server has the first usable core and the calling thread the last.
class ServerProcess {
 public:
  ServerProcess(const Server& server, const Traffic& traffic);
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;
  ~ServerProcess() { end(); }

  std::uint16_t port() const { return port_; }
  /// Of all its threads, in the kernel and out of it.
  std::chrono::nanoseconds cpu_time() const;
  /// Resident memory that no file backs. The kernel's own for each socket is not part of it.
  std::int64_t memory_bytes() const;

 private:
  void end() const;

  cpu_set_t usable_cores_{};
  pid_t child_ = 0;
  std::uint16_t port_ = 0;
};

}  // namespace bench
