#pragma once

#include <gyre/callback.hpp>

#include <pthread.h>

#include <optional>
#include <utility>

namespace gyre::detail {

/// A thread for users' code, with the 8 MiB of stack that they are used to from Linux and from `main`. A
/// `std::thread` gets 512 KiB on macOS, and cannot ask for more. One that is not joined is detached.
class SystemThread {
 public:
  SystemThread() noexcept = default;

  /// Throws `std::system_error` if the system refuses.
  explicit SystemThread(Callback<void()> body);

  SystemThread(SystemThread&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  SystemThread& operator=(SystemThread other) noexcept {
    handle_.swap(other.handle_);
    return *this;
  }
  ~SystemThread();

  /// Waits for it to end, if there is one.
  void join() noexcept;

 private:
  std::optional<pthread_t> handle_;
};

}  // namespace gyre::detail
