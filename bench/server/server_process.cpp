#include "bench/server/server_process.hpp"

#include "bench/server/system.hpp"
#include "bench/support/cpu_time.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>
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

void pin_to(std::span<const std::size_t> cores) {
  cpu_set_t set{};
  for (const std::size_t core : cores) CPU_SET(core, &set);
  checked(::sched_setaffinity(0, sizeof set, &set), "sched_setaffinity");
}

void allow_many_descriptors() {
  rlimit limit{};
  checked(::getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
  limit.rlim_cur = limit.rlim_max;
  checked(::setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
}

[[noreturn]] void run_child(const Server& server, const Traffic& traffic, std::span<const std::size_t> cores,
                            int port_pipe) {
  try {
    // However the benchmark ends, no server is left behind.
    checked(::prctl(PR_SET_PDEATHSIG, SIGKILL), "prctl");
    pin_to(cores);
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
  shares_a_core_ = traffic.loops >= cores.size();
  allow_many_descriptors();
  try {
    if (server) {
      start(server, traffic, std::span(cores).first(std::min(traffic.loops, cores.size())));
    } else {
      find_resident();
    }
    pin_to(std::span(cores).last(1));
  } catch (...) {
    end();
    throw;
  }
}

void ServerProcess::start(const Server& server, const Traffic& traffic, std::span<const std::size_t> cores) {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "pipe2");
  const Descriptor from_child{ends[0]};
  {
    const Descriptor to_parent{ends[1]};
    process_ = checked(::fork(), "fork");
    if (process_ == 0) run_child(server, traffic, cores, to_parent.get());
    is_our_child_ = true;
  }
  port_ = read_port(from_child.get());
}

void ServerProcess::find_resident() {
  const char* resident = std::getenv("GYRE_BENCH_RESIDENT");
  expect(resident != nullptr && std::istringstream(resident) >> process_ >> port_,
         "this server runs only under `scripts/dev bench`");
}

void ServerProcess::end() const {
  if (is_our_child_) {
    ::kill(process_, SIGKILL);
    ::waitpid(process_, nullptr, 0);
  }
  ::sched_setaffinity(0, sizeof usable_cores_, &usable_cores_);
}

std::chrono::nanoseconds ServerProcess::cpu_time() const {
  clockid_t clock{};
  expect(::clock_getcpuclockid(process_, &clock) == 0, "the server has no CPU clock");
  return bench::cpu_time(clock);
}

std::int64_t ServerProcess::memory_bytes() const {
  // This file counts the pages when it is read. `status` and `statm` may lag by hundreds of kilobytes.
  std::ifstream file{"/proc/" + std::to_string(process_) + "/smaps_rollup"};
  std::string word;
  while (file >> word && word != "Anonymous:") {
  }
  std::int64_t kibibytes = 0;
  expect(static_cast<bool>(file >> kibibytes), "the server's memory cannot be read");
  return kibibytes * 1024;
}

}  // namespace bench
