// macOS and the BSDs.

#include <runtime/os/system.hpp>

#include <gyre/error.hpp>

#include <fcntl.h>
#include <pthread.h>
#ifdef __FreeBSD__
#include <sys/param.h>
// It needs the one above.
#include <sys/cpuset.h>
#endif

#include <algorithm>
#include <array>
#include <cerrno>
#include <ranges>
#include <thread>

namespace gyre::detail {

#ifdef __FreeBSD__

namespace {

bool bind_to(const std::vector<int>& cores) noexcept {
  cpuset_t set{};
  for (const int core : cores) {
    if (core < CPU_SETSIZE) CPU_SET(static_cast<std::size_t>(core), &set);
  }
  return ::cpuset_setaffinity(CPU_LEVEL_WHICH, CPU_WHICH_TID, -1, sizeof set, &set) == 0;
}

}  // namespace

std::vector<int> thread_affinity() {
  cpuset_t set{};
  if (::cpuset_getaffinity(CPU_LEVEL_WHICH, CPU_WHICH_TID, -1, sizeof set, &set) != 0) {
    throw Error::from_errno(errno, "cpuset_getaffinity");
  }
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(static_cast<std::size_t>(core), &set)) cores.push_back(core);
  }
  return cores;
}

void set_thread_affinity(const std::vector<int>& cores) noexcept { bind_to(cores); }

bool pin_thread(int core) {
  if (!bind_to({core})) throw Error::from_errno(errno, "cpuset_setaffinity");
  return true;
}

#else

std::vector<int> thread_affinity() {
  const auto cores = static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
  return std::ranges::to<std::vector>(std::views::iota(0, cores));
}

void set_thread_affinity(const std::vector<int>& /*cores*/) noexcept {}

bool pin_thread(int /*core*/) { return false; }

#endif

std::optional<double> cpu_quota() { return std::nullopt; }

void set_system_thread_name(const std::string& name) noexcept {
#ifdef __APPLE__
  std::array<char, 64> shortened{};  // a longer one is refused
  name.copy(shortened.data(), shortened.size() - 1);
  ::pthread_setname_np(shortened.data());
#else
  ::pthread_setname_np(::pthread_self(), name.c_str());
#endif
}

Pipe open_pipe() {
  std::array<int, 2> ends{};
#ifdef __APPLE__
  if (::pipe(ends.data()) != 0) throw Error::from_errno(errno, "pipe");
  for (const int end : ends) ::fcntl(end, F_SETFD, FD_CLOEXEC);  // it has no pipe2
#else
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Error::from_errno(errno, "pipe2");
#endif
  return {.reader = Descriptor(ends[0]), .writer = Descriptor(ends[1])};
}

}  // namespace gyre::detail
