// The files of the runtime that the explorer replaces: the poller, the system's calls and the CPU clock,
// since there is no kernel, and the block cache, which would hide a use of freed memory.

#include <gyre/detail/block_cache.hpp>
#include <runtime/loop/poller.hpp>
#include <runtime/os/cpu_time.hpp>
#include <runtime/os/system.hpp>
#include <tests/explore/explore.hpp>

namespace gyre::detail {

/// It has wake-ups and deadlines, and no descriptors.
struct Poller::Kernel {};

Poller::Poller() : kernel_(std::make_unique<Kernel>()) {}
Poller::~Poller() = default;

void Poller::wait(std::vector<Event>& /*events*/, TimePoint deadline) {
  explore::sleep_until_woken(kernel_.get(), deadline);
}

void Poller::poll(std::vector<Event>& events) { wait(events, TimePoint::min()); }
void Poller::wake() noexcept { explore::wake(kernel_.get()); }
void Poller::wake_at(TimePoint /*deadline*/) {}
int Poller::descriptor() const noexcept { return -1; }

std::vector<int> thread_affinity() { return {0, 1, 2, 3}; }
void set_thread_affinity(const std::vector<int>& /*cores*/) noexcept {}
bool pin_thread(int /*core*/) { return false; }
std::optional<double> cpu_quota() { return std::nullopt; }
void set_system_thread_name(const std::string& /*name*/) noexcept {}

constinit thread_local std::array<FreeList, block_classes> free_lists;

void* allocate_uncached(std::size_t size) { return ::operator new(size); }
void deallocate_uncached(void* block, std::size_t /*size*/) noexcept { ::operator delete(block); }

std::chrono::nanoseconds thread_cpu_time() noexcept {
  return std::chrono::steady_clock::now().time_since_epoch();
}

}  // namespace gyre::detail
