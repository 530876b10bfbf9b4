#pragma once

// What the runtime asks of the system outside POSIX. Meson picks `system_linux.cpp` or `system_bsd.cpp`.

#include <runtime/os/descriptor.hpp>

#include <optional>
#include <string>
#include <vector>

namespace gyre::detail {

/// The cores that the calling thread may run on.
std::vector<int> thread_affinity();

/// Does nothing where threads cannot be bound to cores.
void set_thread_affinity(const std::vector<int>& cores) noexcept;

/// Binds the calling thread to one core. False where the system has no such thing; throws if it refuses.
[[nodiscard]] bool pin_thread(int core);

/// The CPU time that the process may use, in cores, if it is limited.
std::optional<double> cpu_quota();

/// Names the calling thread for debuggers and `top`, as far as the name fits.
void set_system_thread_name(const std::string& name) noexcept;

struct Pipe {
  Descriptor reader;
  Descriptor writer;
};

/// Both ends are close-on-exec. Throws.
Pipe open_pipe();

/// Tells the core that the thread is spinning.
inline void cpu_relax() noexcept {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elifdef __aarch64__
  asm volatile("isb");  // `yield` takes no time on cores without hardware threads
#endif
}

}  // namespace gyre::detail
