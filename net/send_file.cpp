// Linux, macOS and FreeBSD each have a `sendfile` of their own.

#include <net/send_file.hpp>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/uio.h>
#ifdef __linux__
#include <sys/sendfile.h>
#endif

#include <cerrno>
#include <chrono>
#include <csignal>

namespace gyre::detail {
namespace {

/// On the BSDs, a call that fails may have sent something too.
struct Step {
  std::size_t size;
  int error;
};

Step send_once(int socket, int file, off_t offset, std::size_t size) noexcept {
#ifdef __linux__
  const ssize_t result = ::sendfile(socket, file, &offset, size);
  const ssize_t sent = result < 0 ? 0 : result;
#elifdef __APPLE__
  auto sent = static_cast<off_t>(size);
  const int result = ::sendfile(file, socket, offset, &sent, nullptr, 0);
  if (result < 0 && errno != EAGAIN && errno != EINTR) sent = 0;  // it may have been left as it was
#else
  off_t sent = 0;
  const int result = ::sendfile(file, socket, offset, size, nullptr, &sent, 0);
#endif
  return {.size = static_cast<std::size_t>(sent), .error = result < 0 ? errno : 0};
}

/// While it is on, only full segments leave. A socket that is not TCP's refuses it, which does no harm.
[[maybe_unused]] void set_cork([[maybe_unused]] int socket, [[maybe_unused]] bool is_on) noexcept {
#ifdef __linux__
  const int value = is_on ? 1 : 0;
  ::setsockopt(socket, IPPROTO_TCP, TCP_CORK, &value, sizeof value);
#endif
}

/// For a fast peer, waiting here costs less than going to the loop and back. The time is earned by what has
/// been `sent` since `start`, so slow peers cannot tie the threads up.
bool has_room_soon(int socket, std::chrono::steady_clock::time_point start, std::size_t sent) noexcept {
  constexpr std::size_t bytes_per_millisecond = 512UZ * 1024;
  const auto spent = std::chrono::floor<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
  const auto left = static_cast<std::int64_t>(sent / bytes_per_millisecond) - spent.count();
  pollfd wanted{.fd = socket, .events = POLLOUT, .revents = 0};
  return left > 0 && ::poll(&wanted, 1, static_cast<int>(left)) == 1;
}

Transfer send_until_full(int socket, int file, std::uint64_t offset, std::size_t size) noexcept {
  using enum Transfer::Status;
  const auto start = std::chrono::steady_clock::now();
  std::size_t sent = 0;
  while (sent < size) {
    const Step step = send_once(socket, file, static_cast<off_t>(offset + sent), size - sent);
    sent += step.size;
    if (step.error == EINTR || (step.error == EAGAIN && has_room_soon(socket, start, sent))) continue;
    if (step.error == EAGAIN) return {.status = would_block, .size = sent};
    if (step.error != 0 || step.size == 0) return {.status = failed, .size = sent, .error = step.error};
  }
  return {.status = done, .size = sent};
}

}  // namespace

Transfer send_file(int socket, int file, std::uint64_t offset, std::size_t size) noexcept {
#ifdef __APPLE__
  return send_until_full(socket, file, offset, size);  // every socket has SO_NOSIGPIPE
#else
  // There is no flag against the signal. It goes to the calling thread, which can hold it back and take it.
  sigset_t broken_pipe;
  sigset_t before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  ::pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  set_cork(socket, true);
  const Transfer transfer = send_until_full(socket, file, offset, size);
  set_cork(socket, false);
  if (transfer.status == Transfer::Status::failed) {
    const timespec at_once{};
    uninterrupted([&] { return ::sigtimedwait(&broken_pipe, nullptr, &at_once); });
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return transfer;
#endif
}

}  // namespace gyre::detail
