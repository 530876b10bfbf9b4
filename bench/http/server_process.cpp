#include "bench/http/server_process.hpp"

#include "bench/http/system.hpp"
#include "bench/support/cpu_time.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

namespace bench {
namespace {

std::vector<std::size_t> cores_in(const cpu_set_t& set) {
  std::vector<std::size_t> cores;
  for (std::size_t core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &set)) cores.push_back(core);
  }
  return cores;
}

void pin_to(std::size_t core) {
  cpu_set_t set{};
  CPU_SET(core, &set);
  checked(::sched_setaffinity(0, sizeof set, &set), "sched_setaffinity");
}

[[noreturn]] void run_child(const Server& server, const Traffic& traffic, std::size_t core, int port_pipe) {
  try {
    // However the benchmark ends, no server is left behind.
    checked(::prctl(PR_SET_PDEATHSIG, SIGKILL), "prctl");
    pin_to(core);
    server(traffic,
           [port_pipe](std::uint16_t port) { checked(::write(port_pipe, &port, sizeof port), "write"); });
  } catch (const std::exception& failure) {
    std::cerr << "server: " << failure.what() << '\n';
  }
  std::_Exit(EXIT_FAILURE);
}

std::uint16_t read_port(int port_pipe) {
  constexpr int patience_ms = 30'000;
  pollfd readable{.fd = port_pipe, .events = POLLIN, .revents = 0};
  std::uint16_t port = 0;
  expect(::poll(&readable, 1, patience_ms) == 1 && ::read(port_pipe, &port, sizeof port) == sizeof port,
         "the server did not start");
  return port;
}

}  // namespace

ServerProcess::ServerProcess(const Server& server, const Traffic& traffic) {
  checked(::sched_getaffinity(0, sizeof usable_cores_, &usable_cores_), "sched_getaffinity");
  const std::vector<std::size_t> cores = cores_in(usable_cores_);
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "pipe2");
  const Descriptor from_child{ends[0]};
  {
    const Descriptor to_parent{ends[1]};
    child_ = checked(::fork(), "fork");
    if (child_ == 0) run_child(server, traffic, cores.front(), to_parent.get());
  }
  try {
    port_ = read_port(from_child.get());
    pin_to(cores.back());
  } catch (...) {
    end();
    throw;
  }
}

void ServerProcess::end() const {
  ::kill(child_, SIGKILL);
  ::waitpid(child_, nullptr, 0);
  ::sched_setaffinity(0, sizeof usable_cores_, &usable_cores_);
}

std::chrono::nanoseconds ServerProcess::cpu_time() const {
  clockid_t clock{};
  expect(::clock_getcpuclockid(child_, &clock) == 0, "the server has no CPU clock");
  return bench::cpu_time(clock);
}

std::int64_t ServerProcess::memory_bytes() const {
  // This file counts the pages when it is read. `status` and `statm` may lag by hundreds of kilobytes.
  std::ifstream file{"/proc/" + std::to_string(child_) + "/smaps_rollup"};
  std::string word;
  while (file >> word && word != "Anonymous:") {
  }
  std::int64_t kibibytes = 0;
  expect(static_cast<bool>(file >> kibibytes), "the server's memory cannot be read");
  return kibibytes * 1024;
}

}  // namespace bench
