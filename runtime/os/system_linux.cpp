#include <runtime/os/system.hpp>

#include <gyre/error.hpp>
#include <runtime/os/cgroup.hpp>

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>

#include <array>
#include <cerrno>

namespace gyre::detail {
namespace {

/// Room for the 8,192 cores that a kernel can be built for; one `cpu_set_t` holds 1,024.
using CoreSet = std::array<cpu_set_t, 8>;

}  // namespace

std::vector<int> thread_affinity() {
  CoreSet set{};
  if (::sched_getaffinity(0, sizeof set, set.data()) != 0)
    throw Error::from_errno(errno, "sched_getaffinity");
  const auto count = static_cast<std::size_t>(CPU_COUNT_S(sizeof set, set.data()));
  std::vector<int> cores;
  for (std::size_t core = 0; cores.size() < count; ++core) {
    if (CPU_ISSET_S(core, sizeof set, set.data())) cores.push_back(static_cast<int>(core));
  }
  return cores;
}

void set_thread_affinity(const std::vector<int>& cores) noexcept {
  CoreSet set{};
  for (const int core : cores) CPU_SET_S(static_cast<std::size_t>(core), sizeof set, set.data());
  // This fails only if all of these cores have been taken away since, and then any core will do.
  ::sched_setaffinity(0, sizeof set, set.data());
}

bool pin_thread(int core) {
  CoreSet set{};
  CPU_SET_S(static_cast<std::size_t>(core), sizeof set, set.data());  // one out of range leaves it empty
  if (::sched_setaffinity(0, sizeof set, set.data()) != 0)
    throw Error::from_errno(errno, "sched_setaffinity");
  return true;
}

std::optional<double> cpu_quota() { return cgroup_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup"); }

void set_system_thread_name(const std::string& name) noexcept {
  constexpr std::size_t longest_name = 15;
  ::pthread_setname_np(::pthread_self(), name.substr(0, longest_name).c_str());
}

Pipe open_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Error::from_errno(errno, "pipe");
  return {.reader = Descriptor(ends[0]), .writer = Descriptor(ends[1])};
}

}  // namespace gyre::detail
