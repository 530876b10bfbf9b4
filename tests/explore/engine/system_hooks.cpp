// Threads, locks and time, in place of the C library's. The process has one real thread, so outside a run a
// lock has nothing to do.

#include <tests/explore/engine/run.hpp>

#include <pthread.h>

#include <cerrno>

namespace explore {
namespace {

std::chrono::nanoseconds to_duration(const timespec& time) noexcept {
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

int wait_on(pthread_cond_t* condition, pthread_mutex_t* mutex, TimePoint deadline, const void* code) {
  const Run::Call run;
  run->scheduler().offer_switch();
  run->unlock(mutex, code);
  const bool was_notified = run->scheduler().block(condition, deadline);
  run->lock(mutex, code);
  return was_notified ? 0 : ETIMEDOUT;
}

// The guard of a static variable, or of `call_once`. Its first byte says that it is done, and its second is
// a lock.

bool enter_guard(void* guard, const void* code) {
  auto* bytes = static_cast<char*>(guard);
  const Run::Call run;
  if (run) run->lock(bytes + 1, code);
  if (bytes[0] == 0) return true;
  if (run) run->unlock(bytes + 1, code);
  return false;
}

void leave_guard(void* guard, const void* code) {
  auto* bytes = static_cast<char*>(guard);
  if (const Run::Call run; run) {
    run->store({.address = bytes, .size = 1, .code = code}, std::memory_order::release, 1);
    run->unlock(bytes + 1, code);
  }
  bytes[0] = 1;
}

}  // namespace

void expect(bool holds, std::string_view what) {
  if (const Run::Call run; !holds) run->scheduler().stop("expected that " + std::string(what));
}

void begin_race() { Run::Call()->begin_race(); }
void end_race() { Run::Call()->end_race(); }
void sleep_until_woken(const void* key, TimePoint deadline) { Run::Call()->sleep_until_woken(key, deadline); }
void wake(const void* key) { Run::Call()->wake(key); }
bool swap_fails(std::source_location where) noexcept { return Run::Call()->swap_fails(where); }

void name_next_step(std::string_view operation, std::source_location where) noexcept {
  if (Run::of_program != nullptr) Run::of_program->name_next_step(operation, where);
}

}  // namespace explore

using explore::Run;

std::chrono::steady_clock::time_point std::chrono::steady_clock::now() noexcept {
  return Run::Call()->read_clock();
}

// A libstdc++ that was built for an older glibc times its waits by this clock.
std::chrono::system_clock::time_point std::chrono::system_clock::now() noexcept {
  return time_point(steady_clock::now().time_since_epoch());
}

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
// NOLINTBEGIN(misc-use-internal-linkage)
extern "C" {

int pthread_create(pthread_t* handle, const pthread_attr_t* /*attributes*/, void* (*body)(void*),
                   void* argument) noexcept {
  *handle = Run::Call()->start_thread(body, argument);
  return 0;
}

int pthread_join(pthread_t handle, void** /*result*/) {
  Run::Call()->join_thread(handle);
  return 0;
}

int pthread_detach(pthread_t /*handle*/) noexcept { return 0; }

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  if (const Run::Call run; run) run->lock(mutex, __builtin_return_address(0));
  return 0;
}

int pthread_mutex_trylock(pthread_mutex_t* mutex) noexcept {
  const Run::Call run;
  return !run || run->try_lock(mutex, __builtin_return_address(0)) ? 0 : EBUSY;
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  if (const Run::Call run; run) run->unlock(mutex, __builtin_return_address(0));
  return 0;
}

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  return explore::wait_on(condition, mutex, explore::TimePoint::max(), __builtin_return_address(0));
}

int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* deadline) {
  return explore::wait_on(condition, mutex, explore::TimePoint(explore::to_duration(*deadline)),
                          __builtin_return_address(0));
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t /*clock*/,
                           const timespec* deadline) {
  return pthread_cond_timedwait(condition, mutex, deadline);
}

int pthread_cond_signal(pthread_cond_t* condition) noexcept {
  if (const Run::Call run; run) run->notify(condition, false, __builtin_return_address(0));
  return 0;
}

int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
  if (const Run::Call run; run) run->notify(condition, true, __builtin_return_address(0));
  return 0;
}

int pthread_once(pthread_once_t* guard, void (*initialise)()) {
  if (!explore::enter_guard(guard, __builtin_return_address(0))) return 0;
  initialise();
  explore::leave_guard(guard, __builtin_return_address(0));
  return 0;
}

int nanosleep(const timespec* time, timespec* /*left*/) {
  const Run::Call run;
  run->scheduler().block(nullptr, run->scheduler().now() + explore::to_duration(*time));
  return 0;
}

int sched_yield() noexcept {
  Run::Call()->scheduler().yield();
  return 0;
}

int __cxa_guard_acquire(std::int64_t* guard) {
  return explore::enter_guard(guard, __builtin_return_address(0)) ? 1 : 0;
}

void __cxa_guard_release(std::int64_t* guard) noexcept {
  explore::leave_guard(guard, __builtin_return_address(0));
}

int __cxa_thread_atexit(void (*destroy)(void*), void* object, void* /*library*/) noexcept {
  Run::Call()->at_thread_exit(destroy, object);
  return 0;
}

/// A static variable is made anew in each run, and never destroyed.
int __cxa_atexit(void (* /*destroy*/)(void*), void* /*object*/, void* /*library*/) noexcept { return 0; }

}  // extern "C"
// NOLINTEND(misc-use-internal-linkage)
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
