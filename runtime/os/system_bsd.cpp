// macOS and the BSDs.

#include <runtime/os/system.hpp>

#include <gyre/error.hpp>

#include <fcntl.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <numeric>
#include <thread>

namespace gyre::detail {

std::vector<int> thread_affinity() {
  std::vector<int> cores(std::max(1U, std::thread::hardware_concurrency()));
  std::iota(cores.begin(), cores.end(), 0);
  return cores;
}

void set_thread_affinity(const std::vector<int>& /*cores*/) noexcept {}

std::optional<double> cpu_quota() { return std::nullopt; }

void set_system_thread_name(const std::string& name) noexcept {
#ifdef __APPLE__
  ::pthread_setname_np(name.c_str());
#else
  ::pthread_setname_np(::pthread_self(), name.c_str());
#endif
}

Pipe open_pipe() {
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0) throw Error::from_errno(errno, "pipe");
  for (const int end : ends) ::fcntl(end, F_SETFD, FD_CLOEXEC);  // macOS has no pipe2
  return {.reader = Descriptor(ends[0]), .writer = Descriptor(ends[1])};
}

}  // namespace gyre::detail
