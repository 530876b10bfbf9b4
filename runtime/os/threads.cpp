#include <runtime/os/threads.hpp>

#include <gyre/context.hpp>
#include <runtime/os/system.hpp>

#include <fmt/format.h>

#include <array>

namespace gyre {
namespace detail {
namespace {

constinit thread_local const ThreadRole* current_role = nullptr;

}  // namespace

constinit thread_local ThreadState this_thread;

const ThreadRole* this_thread_role() noexcept { return current_role; }

RoleScope::RoleScope(const ThreadRole& role) noexcept {
  current_role = &role;
  set_system_thread_name(role.name);
}

RoleScope::~RoleScope() { current_role = nullptr; }

GuestScope::GuestScope(Threads::Member& guest) noexcept : guest_(guest) {
  current_role = &guest.role;
  guest.is_away.store(false, std::memory_order_relaxed);
}

GuestScope::~GuestScope() {
  const std::chrono::nanoseconds reading(this_thread.last_clock_reading.load(std::memory_order_relaxed));
  guest_.last_visit.store(TimePoint(reading), std::memory_order_relaxed);
  guest_.is_away.store(true, std::memory_order_relaxed);
  current_role = nullptr;
}

Threads::Threads(std::weak_ptr<void> holder, StartHook on_start)
    : holder_(std::move(holder)), affinity_(thread_affinity()), on_start_(std::move(on_start)) {}

Threads::~Threads() = default;  // the last thread to end is not joined, since it may be the caller

Threads::Place Threads::add(ThreadRole::Kind kind, std::string name, std::chrono::nanoseconds time_limit) {
  const auto member = running_.emplace(running_.end());
  member->serial = started_++;
  member->role = {.owner = this, .kind = kind, .name = std::move(name), .time_limit = time_limit};
  return member;
}

void Threads::start(ThreadRole::Kind kind, std::string name, std::chrono::nanoseconds time_limit,
                    Callback<void()> body) {
  const std::scoped_lock lock(mutex_);
  const auto member = add(kind, std::move(name), time_limit);
  try {
    member->thread = SystemThread([this, member, holder = holder_.lock(), body = std::move(body)]() mutable {
      run(member, std::move(body));
    });
  } catch (const std::system_error& error) {
    const std::string action = fmt::format("start thread {}", member->role.name);
    running_.erase(member);
    throw Error::from_errno(error.code().value(), action);
  }
}

Threads::Place Threads::admit_guest(std::string name, std::chrono::nanoseconds time_limit,
                                    const ThreadState& state, pthread_t handle) {
  const std::scoped_lock lock(mutex_);
  const auto guest = add(ThreadRole::Kind::loop, std::move(name), time_limit);
  guest->state = &state;
  guest->handle = handle;
  guest->is_away = true;
  return guest;
}

void Threads::dismiss_guest(Place guest) { remove(guest, std::unique_lock(mutex_), {}); }

void Threads::call_start_hook(std::optional<int> loop) {
  std::unique_lock lock(mutex_);
  const StartHook hook = on_start_;
  lock.unlock();
  if (hook) hook({.name = current_role->name, .loop = loop, .is_worker = on_worker_thread()});
}

bool Threads::has_start_hook() {
  const std::scoped_lock lock(mutex_);
  return static_cast<bool>(on_start_);
}

void Threads::drop_start_hook() {
  std::unique_lock lock(mutex_);
  const StartHook hook = std::exchange(on_start_, {});
  lock.unlock();  // its destructor is users' code
}

void Threads::run(Place member, Callback<void()> body) {
  {
    const RoleScope role(member->role);
    if (member->role.kind == ThreadRole::Kind::worker) {
      set_thread_affinity(affinity_);
      call_and_report([this] { call_start_hook(std::nullopt); });
    }
    {
      const std::scoped_lock lock(mutex_);
      member->state = &this_thread;
      member->handle = ::pthread_self();
    }
    std::exchange(body, {})();
  }

  std::unique_lock lock(mutex_);
  SystemThread previous = std::exchange(last_ended_, std::move(member->thread));
  remove(member, std::move(lock), std::move(previous));
}

void Threads::remove(Place member, std::unique_lock<std::mutex> lock, SystemThread to_join) {
  running_.erase(member);
  const auto waiting =
      running_.empty() ? std::exchange(waiting_for_none_, {}) : std::vector<Callback<void()>>();
  lock.unlock();
  to_join.join();
  for (const auto& notify : waiting) notify();
}

void Threads::when_none_left(Callback<void()> notify) {
  std::unique_lock lock(mutex_);
  if (!running_.empty()) return waiting_for_none_.push_back(std::move(notify));
  lock.unlock();
  notify();
}

void Threads::join_ended() {
  std::unique_lock lock(mutex_);
  SystemThread last = std::move(last_ended_);
  lock.unlock();
  last.join();
}

bool Threads::is_own_thread() const noexcept {
  return current_role != nullptr && current_role->owner == this;
}

}  // namespace detail

bool on_loop_thread() noexcept {
  const detail::ThreadRole* role = detail::this_thread_role();
  return role != nullptr && role->kind == detail::ThreadRole::Kind::loop;
}

bool on_worker_thread() noexcept {
  const detail::ThreadRole* role = detail::this_thread_role();
  return role != nullptr && role->kind == detail::ThreadRole::Kind::worker;
}

std::string_view thread_name() {
  if (const detail::ThreadRole* role = detail::this_thread_role()) return role->name;
  static constinit thread_local std::array<char, 64> name{};
  ::pthread_getname_np(::pthread_self(), name.data(), name.size());
  const std::string_view own = name.data();
  // On Linux a thread starts with the name of the one that made it.
  const bool is_inherited =
      own.starts_with("gyre-loop-") || own.starts_with("gyre-worker-") || own == "gyre-futures";
  return own.empty() || is_inherited ? "unnamed" : own;
}

}  // namespace gyre
