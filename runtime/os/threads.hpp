#pragma once

#include <gyre/callback.hpp>
#include <gyre/clock.hpp>
#include <gyre/detail/this_thread.hpp>
#include <gyre/options.hpp>
#include <runtime/os/system_thread.hpp>

#include <pthread.h>

#include <list>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace gyre::detail {

class Threads;

/// Who a thread of a runtime is.
struct ThreadRole {
  enum class Kind : std::uint8_t { loop, worker, supervisor };

  const Threads* owner;
  Kind kind;
  std::string name;
  std::chrono::nanoseconds time_limit;
};

/// Null on a thread that is not a runtime's.
const ThreadRole* this_thread_role() noexcept;

/// Gives the calling thread a role, which outlives this object, and the role's name.
class RoleScope {
 public:
  explicit RoleScope(const ThreadRole& role) noexcept;
  RoleScope(const RoleScope&) = delete;
  RoleScope& operator=(const RoleScope&) = delete;
  ~RoleScope();
};

/// The loop and worker threads of one runtime. Any thread.
class Threads {
 public:
  /// A thread that is running, or a guest: a host's thread, which is the runtime's only during a turn.
  struct Member {
    std::uint64_t serial = 0;
    ThreadRole role{};
    SystemThread thread;
    const ThreadState* state = nullptr;  ///< Null until it has begun.
    pthread_t handle{};
    // Only sampled, for warnings, so they need no order.
    Atomic<bool> is_away = false;                                     ///< A guest, between turns.
    Atomic<TimePoint> last_visit = std::chrono::steady_clock::now();  ///< When a guest's last turn ended.
  };

  using Place = std::list<Member>::iterator;
  using StartHook = Callback<void(const ThreadInfo&)>;

  /// `holder` is what owns this set. Each thread keeps it alive.
  Threads(std::weak_ptr<void> holder, StartHook on_start);
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;
  ~Threads();

  /// Throws if the system refuses. A worker gets the affinity that the set was made with, since a pinned loop
  /// may be what starts it.
  void start(ThreadRole::Kind kind, std::string name, std::chrono::nanoseconds time_limit,
             Callback<void()> body);

  /// A guest counts as a thread that is left until it is dismissed, which comes before its thread ends.
  Place admit_guest(std::string name, std::chrono::nanoseconds time_limit, const ThreadState& state,
                    pthread_t handle);
  void dismiss_guest(Place guest);

  /// Calls the users' hook for the calling thread. A worker does so by itself.
  void call_start_hook(std::optional<int> loop);
  [[nodiscard]] bool has_start_hook();
  void drop_start_hook();

  /// Calls `visit(member)` for each thread, none of which can end meanwhile.
  template <class F>
  void for_each(F visit) {
    const std::scoped_lock lock(mutex_);
    for (Member& member : running_) {
      if (member.state != nullptr) visit(member);
    }
  }

  /// Calls `notify` once no thread is left: now, or as the last act of the last one.
  void when_none_left(Callback<void()> notify);

  /// Waits for the threads that have ended to be gone.
  void join_ended();

  [[nodiscard]] bool is_own_thread() const noexcept;

 private:
  Place add(ThreadRole::Kind kind, std::string name, std::chrono::nanoseconds time_limit);
  void run(Place member, Callback<void()> body);
  void remove(Place member, std::unique_lock<std::mutex> lock, SystemThread to_join);

  std::weak_ptr<void> holder_;
  std::vector<int> affinity_;
  std::mutex mutex_;
  StartHook on_start_;
  std::list<Member> running_;
  std::uint64_t started_ = 0;
  SystemThread last_ended_;  ///< Each thread that ends joins the one before.
  std::vector<Callback<void()>> waiting_for_none_;
};

/// Gives a guest its role for one turn. The system's name for the thread stays the host's.
class GuestScope {
 public:
  explicit GuestScope(Threads::Member& guest) noexcept;
  GuestScope(const GuestScope&) = delete;
  GuestScope& operator=(const GuestScope&) = delete;
  ~GuestScope();

 private:
  Threads::Member& guest_;
};

}  // namespace gyre::detail
