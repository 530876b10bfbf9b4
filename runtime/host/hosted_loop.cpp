#include <runtime/host/hosted_loop.hpp>

#include <gyre/log.hpp>
#include <runtime/runtime_core.hpp>

#include <fmt/format.h>
#include <poll.h>

#include <climits>

namespace gyre::detail {

int milliseconds_until(TimePoint limit) noexcept {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(limit - real_now());
  return static_cast<int>(std::clamp<std::chrono::milliseconds::rep>(left.count(), 0, INT_MAX));
}

void HostedLoop::attach(RuntimeCore& runtime, Lane& lane) {
  const std::scoped_lock lock(mutex_);
  if (stage_ != Stage::unattached) {
    throw Error(Errc::invalid_argument,
                fmt::format("runtime options: the HostLoop of loop {} has been used before", lane.index()));
  }
  lane_ = &lane;
  const Context ambient = ContextState::make(runtime, lane, {.role = ContextState::Role::ambient});
  ambient_ = Access::state(ambient);
  place_ = runtime.threads().admit_guest(fmt::format("host-loop-{}", lane.index()),
                                         runtime.options().checker.loop_limit, *thread_state_, thread_);
  runtime_ = &runtime;
  stage_ = Stage::between_turns;
  poller_->wake();  // only a turn makes the queue ask for wake-ups
}

bool HostedLoop::run_turn(TimePoint limit) {
  std::unique_lock lock(mutex_);
  if (stage_ == Stage::unattached) {
    lock.unlock();
    pollfd attached{.fd = poller_->descriptor(), .events = POLLIN, .revents = 0};
    ::poll(&attached, 1, milliseconds_until(limit));
    return true;
  }
  if (stage_ == Stage::over) {
    std::vector<Event> none;
    if (!is_given_up_) poller_->poll(none);  // a late wake-up would leave the descriptor readable for ever
    return false;
  }
  stage_ = Stage::turning;
  lock.unlock();

  bool goes_on = false;
  {
    const GuestScope guest(*place_);
    goes_on = lane_->loop().run_for_host(limit);
  }

  lock.lock();
  stage_ = goes_on ? Stage::between_turns : Stage::over;
  if (!goes_on) runtime()->threads().dismiss_guest(place_);
  if (goes_on && is_given_up_) hand_over();
  return !is_over();
}

TimePoint HostedLoop::next_deadline() {
  const std::scoped_lock lock(mutex_);
  return stage_ == Stage::between_turns ? lane_->loop().next_turn() : TimePoint::max();
}

void HostedLoop::give_up() noexcept {
  const std::scoped_lock lock(mutex_);
  is_given_up_ = true;
  if (stage_ == Stage::unattached) stage_ = Stage::over;
  if (stage_ == Stage::between_turns) hand_over();
}

void HostedLoop::hand_over() noexcept {
  stage_ = Stage::over;
  Threads& threads = runtime()->threads();
  try {
    threads.start(ThreadRole::Kind::loop, fmt::format("gyre-loop-{}", lane_->index()),
                  place_->role.time_limit, [&loop = lane_->loop(), &threads, index = lane_->index()] {
                    call_and_report([&] { threads.call_start_hook(index); });
                    loop.run();
                  });
  } catch (...) {
    log::error("Loop {} cannot end without its host: {}", lane_->index(), Error::from_exception().what());
  }
  threads.dismiss_guest(place_);
}

}  // namespace gyre::detail
