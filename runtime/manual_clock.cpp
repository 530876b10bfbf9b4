#include <gyre/clock.hpp>

#include <runtime/host/host_thread.hpp>
#include <runtime/runtime_core.hpp>

namespace gyre {
namespace detail {
namespace {

/// What the loops have done so far, and what they have still to do.
struct Census {
  std::uint32_t handlers_run = 0;
  bool has_tasks = false;
  TimePoint next_timer_work = TimePoint::max();
};

Future<Loop::Status> ask(Loop& loop) {
  const auto status = Access::make<Promise<Loop::Status>>(nullptr, Callback<void()>());
  loop.post(nullptr, [&loop, status] {
    loop.observe_turn_end([status](const Loop::Status& now) { status.complete(now); });
  });
  return status.future();
}

void count(RuntimeCore& runtime, Census& census) {
  std::vector<Future<Loop::Status>> answers;
  answers.push_back(ask(runtime.supervisor_lane().loop()));
  for (const auto& lane : runtime.lanes()) answers.push_back(ask(lane->loop()));
  for (Future<Loop::Status>& answer : answers) {
    const Result<Loop::Status> status = drive_for_result(answer);
    if (!status) continue;  // the loop has stopped
    census.handlers_run += status.value().handlers_run;
    census.has_tasks = census.has_tasks || status.value().has_tasks;
    const bool keeps_real_time = &answer == &answers.front();
    if (!keeps_real_time)
      census.next_timer_work = std::min(census.next_timer_work, status.value().next_timer_work);
  }
}

}  // namespace

void ManualTime::add(std::weak_ptr<RuntimeCore> runtime) {
  const std::scoped_lock lock(runtimes_mutex_);
  std::erase_if(runtimes_, [](const auto& each) { return each.expired(); });
  runtimes_.push_back(std::move(runtime));
}

/// Waits until two censuses in a row find nothing done or to do, and gives the time of the next timer work.
TimePoint ManualTime::settle() {
  // Tasks that repost themselves never let it settle, so it gives up on those in the end.
  constexpr int most_busy_rounds = 2000;
  std::unique_lock lock(runtimes_mutex_);
  const std::vector<std::weak_ptr<RuntimeCore>> runtimes = runtimes_;
  lock.unlock();

  std::optional<std::uint32_t> handlers_before;
  for (int busy_rounds = 0;;) {
    Census census{.handlers_run = 0, .has_tasks = scheduled_workers_ > 0};
    for (const auto& each : runtimes) {
      if (const auto runtime = each.lock()) count(*runtime, census);
    }
    census.handlers_run += worker_slices_;
    const bool has_progressed = std::exchange(handlers_before, census.handlers_run) != census.handlers_run;
    if (census.next_timer_work <= now() && !has_progressed) continue;
    if (!has_progressed && !census.has_tasks) return census.next_timer_work;
    if (has_progressed && ++busy_rounds >= most_busy_rounds) return census.next_timer_work;
  }
}

void ManualTime::advance(Duration duration) {
  if (this_thread.executor != nullptr) throw Error(Errc::wrong_thread, "advance() would block a handler");
  const std::scoped_lock lock(advancing_);
  // The last time point is the deadline that never comes.
  const TimePoint target = std::min(after(now(), duration), TimePoint::max() - std::chrono::nanoseconds(1));
  for (TimePoint next = settle(); now() < target; next = settle()) {
    // Timers that stay due, by arming each other with no delay, must not hold time still.
    now_ = next > now() ? std::min(next, target) : target;
  }
}

}  // namespace detail

ManualClock::ManualClock() : state_(std::make_shared<detail::ManualTime>()) {}

TimePoint ManualClock::now() const noexcept { return state_->now(); }

void ManualClock::advance(Duration duration) const { state_->advance(duration); }

}  // namespace gyre
