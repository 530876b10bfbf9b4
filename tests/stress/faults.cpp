// A fault leaves the kernel in the state that its report implies. A short transfer is a real, shorter one. A
// reset is a real reset, which the peer gets too. A call that reports an error has moved no byte.
//
// The atomics are relaxed, so that they order nothing that would hide a race from ThreadSanitizer.

#include <tests/stress/faults.hpp>

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <string>

namespace faults {
namespace {

using Counter = std::atomic<std::uint64_t>;
constexpr auto relaxed = std::memory_order_relaxed;
constexpr std::size_t call_count = static_cast<std::size_t>(Call::start_thread) + 1;

Counter current_seed;
Counter enabled_kinds;  ///< One bit for each.
Counter real_syncs;
std::array<Counter, call_count> draws;
std::array<Counter, call_count> by_call;
std::array<Counter, kind_names.size()> by_kind;

constexpr std::size_t index_of(auto value) { return static_cast<std::size_t>(value); }

/// The next of a function's own series of numbers. It is SplitMix64, which needs only a counter.
std::uint64_t draw(Call call) {
  std::uint64_t bits = current_seed.load(relaxed) * call_count + index_of(call);
  bits += (draws[index_of(call)].fetch_add(1, relaxed) + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 30U) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27U) * 0x94d049bb133111ebU;
  return bits ^ bits >> 31U;
}

/// Faults that end a transfer are rare in the calls that it makes many of, so that some get far.
std::uint64_t odds_against(Call call, Kind kind) {
  if (kind <= Kind::short_write) return 4;
  if (call == Call::receive || call == Call::send) return 100;
  return call == Call::accept || call == Call::watch || call == Call::make_poller ? 24 : 10;
}

bool is_due(Call call, Kind kind) {
  return (enabled_kinds.load(relaxed) >> index_of(kind) & 1U) != 0 &&
         draw(call) % odds_against(call, kind) == 0;
}

void count(Call call, Kind kind) {
  by_call[index_of(call)].fetch_add(1, relaxed);
  by_kind[index_of(kind)].fetch_add(1, relaxed);
}

/// Whether the call is to fail, in which case `errno` is set.
bool fails(Call call, Kind kind, int error) {
  if (!is_due(call, kind)) return false;
  count(call, kind);
  errno = error;
  return true;
}

bool is_interrupted(Call call) { return fails(call, Kind::interrupted, EINTR); }
bool lacks_descriptor(Call call) { return fails(call, Kind::no_descriptor, EMFILE); }
bool lacks_buffer(Call call) { return fails(call, Kind::no_buffer, ENOBUFS); }
bool comes_to_nothing(Call call) { return is_interrupted(call) || fails(call, Kind::would_block, EAGAIN); }

/// At least 1. Each power of two is as likely as the next, so heads and frames are split as often as bodies.
std::size_t shortened(Call call, Kind kind, std::size_t size) {
  if (size < 2 || !is_due(call, kind)) return size;
  const std::size_t scale = 2UZ << draw(call) % static_cast<std::size_t>(std::bit_width(size));
  return 1 + draw(call) % std::min(scale, size - 1);
}

/// Calls `transfer(size)`, perhaps with less. That counts only if the smaller size is what stopped it.
ssize_t perhaps_short(Call call, Kind kind, std::size_t size, auto transfer) {
  const std::size_t allowed = shortened(call, kind, size);
  const ssize_t moved = transfer(allowed);
  if (allowed < size && moved == static_cast<ssize_t>(allowed)) count(call, kind);
  return moved;
}

/// The function that ours stands in front of. A sanitizer that is linked into the program must still see the
/// call.
template <class F>
F* original(F& /*ours*/, const char* name) {
  void* found = ::dlsym(RTLD_DEFAULT, (std::string("__interceptor_") + name).c_str());
  return reinterpret_cast<F*>(found != nullptr ? found : ::dlsym(RTLD_NEXT, name));
}

bool is_file(int descriptor) {
  struct stat status{};
  return enabled_kinds.load(relaxed) != 0 && ::fstatat(descriptor, "", &status, AT_EMPTY_PATH) == 0 &&
         S_ISREG(status.st_mode);
}

/// Zero unless the flags say that a mode was passed.
mode_t mode_among(std::va_list arguments, int flags) {
  return (flags & O_CREAT) != 0 ? va_arg(arguments, mode_t) : 0;
}

}  // namespace

Injection::Injection(std::uint64_t seed, const std::vector<Kind>& kinds) {
  current_seed.store(seed, relaxed);
  for (Counter& each : draws) each.store(0, relaxed);
  for (const Kind kind : kinds) enabled_kinds.fetch_or(std::uint64_t{1} << index_of(kind), relaxed);
}

Injection::~Injection() { enabled_kinds.store(0, relaxed); }

std::uint64_t injected(Kind kind) { return by_kind[index_of(kind)].load(relaxed); }
std::uint64_t injected(Call call) { return by_call[index_of(call)].load(relaxed); }
std::uint64_t syncs() { return real_syncs.load(relaxed); }

// Defines the symbol `name`, whatever the system's headers declare or rename.
#define STAND_IN(result, name, parameters)          \
  result stand_in_##name parameters __asm__(#name); \
  result stand_in_##name parameters
#define FIND_ORIGINAL(name) static auto* const real = original(stand_in_##name, #name)

// NOLINTBEGIN(misc-use-internal-linkage, modernize-avoid-variadic-functions): they are the C library's

// Sockets.

STAND_IN(int, socket, (int family, int type, int protocol)) {
  FIND_ORIGINAL(socket);
  return lacks_descriptor(Call::socket) || lacks_buffer(Call::socket) ? -1 : real(family, type, protocol);
}

STAND_IN(int, connect, (int socket, const sockaddr* address, socklen_t size)) {
  FIND_ORIGINAL(connect);
  const int result = real(socket, address, size);
  if (result != 0 && errno == EINPROGRESS)
    is_interrupted(Call::connect);  // the connection goes on being made
  return result;
}

namespace {

/// Connecting a TCP socket to no address sends a reset, and leaves ECONNRESET for the next call on this end.
bool is_reset(Call call, int socket) {
  sockaddr peer{};
  socklen_t size = sizeof peer;
  if (!is_due(call, Kind::reset) || ::getpeername(socket, &peer, &size) != 0) return false;
  const sockaddr nowhere{.sa_family = AF_UNSPEC, .sa_data = {}};
  // ThreadSanitizer takes the C library's `connect` for the making of a new descriptor.
  if (::syscall(SYS_connect, socket, &nowhere, sizeof nowhere) != 0) return false;
  count(call, Kind::reset);
  return true;
}

bool send_fails(Call call, int socket) {
  return !is_reset(call, socket) && (comes_to_nothing(call) || lacks_buffer(call));
}

}  // namespace

STAND_IN(int, accept4, (int listener, sockaddr* peer, socklen_t* size, int flags)) {
  FIND_ORIGINAL(accept4);
  if (comes_to_nothing(Call::accept) || lacks_descriptor(Call::accept) || lacks_buffer(Call::accept))
    return -1;
  const int socket = real(listener, peer, size, flags);
  if (socket < 0 || !is_reset(Call::accept, socket)) return socket;
  ::close(socket);
  errno = ECONNABORTED;
  return -1;
}

STAND_IN(ssize_t, recv, (int socket, void* buffer, std::size_t size, int flags)) {
  FIND_ORIGINAL(recv);
  if (!is_reset(Call::receive, socket) && comes_to_nothing(Call::receive)) return -1;
  return perhaps_short(Call::receive, Kind::short_read, size,
                       [&](std::size_t most) { return real(socket, buffer, most, flags); });
}

STAND_IN(ssize_t, send, (int socket, const void* bytes, std::size_t size, int flags)) {
  FIND_ORIGINAL(send);
  if (send_fails(Call::send, socket)) return -1;
  return perhaps_short(Call::send, Kind::short_write, size,
                       [&](std::size_t most) { return real(socket, bytes, most, flags); });
}

STAND_IN(ssize_t, sendmsg, (int socket, const msghdr* message, int flags)) {
  FIND_ORIGINAL(sendmsg);
  if (send_fails(Call::send, socket)) return -1;
  std::vector<iovec> pieces(message->msg_iov, message->msg_iov + message->msg_iovlen);
  std::size_t size = 0;
  for (const iovec& piece : pieces) size += piece.iov_len;
  return perhaps_short(Call::send, Kind::short_write, size, [&](std::size_t most) {
    for (iovec& piece : pieces) most -= piece.iov_len = std::min(piece.iov_len, most);
    msghdr shorter = *message;
    shorter.msg_iov = pieces.data();
    return real(socket, &shorter, flags);
  });
}

STAND_IN(ssize_t, sendfile64, (int socket, int file, off_t* offset, std::size_t size)) {
  FIND_ORIGINAL(sendfile64);
  if (send_fails(Call::send_file, socket) || fails(Call::send_file, Kind::bad_disk, EIO)) return -1;
  return perhaps_short(Call::send_file, Kind::short_write, size,
                       [&](std::size_t most) { return real(socket, file, offset, most); });
}

// A datagram is never cut, but a batch may have fewer.
STAND_IN(int, recvmmsg, (int socket, mmsghdr* messages, unsigned size, int flags, timespec* timeout)) {
  FIND_ORIGINAL(recvmmsg);
  if (comes_to_nothing(Call::receive_datagrams)) return -1;
  return static_cast<int>(perhaps_short(
      Call::receive_datagrams, Kind::short_read, size,
      [&](std::size_t most) { return real(socket, messages, static_cast<unsigned>(most), flags, timeout); }));
}

STAND_IN(ssize_t, sendto,
         (int socket, const void* bytes, std::size_t size, int flags, const sockaddr* to,
          socklen_t to_size)) {
  FIND_ORIGINAL(sendto);
  if (comes_to_nothing(Call::send_datagram) || lacks_buffer(Call::send_datagram)) return -1;
  return real(socket, bytes, size, flags, to, to_size);
}

STAND_IN(int, fcntl64, (int descriptor, int command, ...)) {
  static auto* const real = original(stand_in_fcntl64, "fcntl");
  std::va_list arguments;
  va_start(arguments, command);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  if (command == F_DUPFD_CLOEXEC && lacks_descriptor(Call::duplicate)) return -1;
  return real(descriptor, command, argument);
}

// Its name before glibc 2.28.
[[gnu::alias("fcntl64")]] int stand_in_fcntl(int descriptor, int command, ...) __asm__("fcntl");

// The poller. Under libkqueue these calls would be that library's, and not a kernel's answers to ours.

#ifdef POLLER_IS_EPOLL
STAND_IN(int, epoll_create1, (int flags)) {
  FIND_ORIGINAL(epoll_create1);
  return lacks_descriptor(Call::make_poller) ? -1 : real(flags);
}

STAND_IN(int, eventfd, (unsigned value, int flags)) {
  FIND_ORIGINAL(eventfd);
  return lacks_descriptor(Call::make_poller) ? -1 : real(value, flags);
}

STAND_IN(int, timerfd_create, (int clock, int flags)) {
  FIND_ORIGINAL(timerfd_create);
  return lacks_descriptor(Call::make_poller) ? -1 : real(clock, flags);
}

// Only adding takes memory, and counts against `max_user_watches`.
STAND_IN(int, epoll_ctl, (int epoll, int operation, int descriptor, epoll_event* event)) {
  FIND_ORIGINAL(epoll_ctl);
  if (operation == EPOLL_CTL_ADD && fails(Call::watch, Kind::no_watch, ENOSPC)) return -1;
  return real(epoll, operation, descriptor, event);
}

STAND_IN(int, epoll_wait, (int epoll, epoll_event* events, int size, int timeout)) {
  FIND_ORIGINAL(epoll_wait);
  return timeout != 0 && is_interrupted(Call::wait) ? -1 : real(epoll, events, size, timeout);
}
#endif

// Files. Those of a network or FUSE can be interrupted, and can give or take less.

STAND_IN(int, open64, (const char* path, int flags, ...)) {
  FIND_ORIGINAL(open64);
  std::va_list arguments;
  va_start(arguments, flags);
  const mode_t mode = mode_among(arguments, flags);
  va_end(arguments);
  return is_interrupted(Call::open) || lacks_descriptor(Call::open) ? -1 : real(path, flags, mode);
}

STAND_IN(int, openat64, (int folder, const char* path, int flags, ...)) {
  FIND_ORIGINAL(openat64);
  std::va_list arguments;
  va_start(arguments, flags);
  const mode_t mode = mode_among(arguments, flags);
  va_end(arguments);
  if (is_interrupted(Call::open_in_folder) || lacks_descriptor(Call::open_in_folder)) return -1;
  return real(folder, path, flags, mode);
}

// OpenSSL calls one or the other, as it was built.
STAND_IN(std::FILE*, fopen, (const char* path, const char* mode)) {
  FIND_ORIGINAL(fopen);
  return lacks_descriptor(Call::open_by_stdio) ? nullptr : real(path, mode);
}

STAND_IN(std::FILE*, fopen64, (const char* path, const char* mode)) {
  FIND_ORIGINAL(fopen64);
  return lacks_descriptor(Call::open_by_stdio) ? nullptr : real(path, mode);
}

STAND_IN(ssize_t, read, (int file, void* buffer, std::size_t size)) {
  FIND_ORIGINAL(read);
  if (!is_file(file)) return real(file, buffer, size);
  if (is_interrupted(Call::read) || fails(Call::read, Kind::bad_disk, EIO)) return -1;
  return perhaps_short(Call::read, Kind::short_read, size,
                       [&](std::size_t most) { return real(file, buffer, most); });
}

STAND_IN(ssize_t, pread64, (int file, void* buffer, std::size_t size, off_t offset)) {
  FIND_ORIGINAL(pread64);
  if (is_interrupted(Call::read) || fails(Call::read, Kind::bad_disk, EIO)) return -1;
  return perhaps_short(Call::read, Kind::short_read, size,
                       [&](std::size_t most) { return real(file, buffer, most, offset); });
}

STAND_IN(ssize_t, write, (int file, const void* bytes, std::size_t size)) {
  FIND_ORIGINAL(write);
  if (file <= STDERR_FILENO || !is_file(file)) return real(file, bytes, size);
  if (is_interrupted(Call::write) || fails(Call::write, Kind::bad_disk, ENOSPC)) return -1;
  return perhaps_short(Call::write, Kind::short_write, size,
                       [&](std::size_t most) { return real(file, bytes, most); });
}

STAND_IN(int, fsync, (int file)) {
  FIND_ORIGINAL(fsync);
  if (is_interrupted(Call::sync) || fails(Call::sync, Kind::bad_disk, EIO)) return -1;
  real_syncs.fetch_add(1, relaxed);
  return real(file);
}

STAND_IN(int, fstat64, (int file, struct stat* status)) {
  FIND_ORIGINAL(fstat64);
  return is_interrupted(Call::metadata) ? -1 : real(file, status);
}

STAND_IN(int, fstatat64, (int folder, const char* path, struct stat* status, int flags)) {
  FIND_ORIGINAL(fstatat64);
  return (flags & AT_EMPTY_PATH) == 0 && is_interrupted(Call::metadata) ? -1
                                                                        : real(folder, path, status, flags);
}

STAND_IN(int, fchmod, (int file, mode_t mode)) {
  FIND_ORIGINAL(fchmod);
  return is_interrupted(Call::metadata) ? -1 : real(file, mode);
}

STAND_IN(int, rename, (const char* from, const char* to)) {
  FIND_ORIGINAL(rename);
  return is_interrupted(Call::metadata) || fails(Call::metadata, Kind::bad_disk, ENOSPC) ? -1
                                                                                         : real(from, to);
}

// Threads.

STAND_IN(int, pthread_create,
         (pthread_t * thread, const pthread_attr_t* attributes, void* (*body)(void*), void* argument)) {
  FIND_ORIGINAL(pthread_create);
  return fails(Call::start_thread, Kind::no_thread, EAGAIN) ? EAGAIN
                                                            : real(thread, attributes, body, argument);
}

// NOLINTEND(misc-use-internal-linkage, modernize-avoid-variadic-functions)

}  // namespace faults
