#include <runtime/loop/loop.hpp>

#include <runtime/os/system.hpp>

#include <span>
#include <thread>

namespace gyre::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t segment_size = std::size_t{16} * 1024;
constexpr std::size_t spare_segments = 64;
constexpr std::size_t alarm_moves_per_turn = 256;

/// How long to wait for a producer that took a place in the queue and then lost its core.
constexpr auto nap = 50us;

/// A sleeping thread starts late. For a timer nearer than this, an adaptive loop wakes early and spins.
constexpr auto short_timer = 1ms;

/// A consumer on a producer's heels takes the cache line away from it at every task. After a run of tasks it
/// stands back for a moment, and lets the producer fill whole lines.
constexpr std::size_t tasks_of_a_stream = 3;
constexpr auto stream_gap = 2us;

}  // namespace

Loop::Loop(const Settings& settings)
    : TaskRunner(segment_size, spare_segments),
      poller_(std::in_place),
      manual_time_(settings.manual_time),
      waiting_(settings.waiting),
      spin_policy_(settings.waiting == Waiting::adaptive ? settings.spinnable_cores : 0),
      wheel_(now()) {
  events_.reserve(Poller::batch);
}

void Loop::run() noexcept {
  this_thread.executor = this;
  while (!is_stopping_) turn();
  close_queues();
  this_thread.executor = nullptr;
  observers_.clear();
  spin_policy_.give_up_core();

  // A producer that owes a wake-up has still to use the poller's descriptor.
  while (wakes_done_.load(std::memory_order_acquire) != wakes_owed_) std::this_thread::sleep_for(nap);
  poller_.reset();
}

void Loop::wake() noexcept {
  poller_->wake();
  wakes_done_.fetch_add(1, std::memory_order_release);
}

void Loop::turn() {
  wait();
  if (has_events()) handle_events();
  if (wheel_.next_work() <= timer_time()) fire_timers();
  is_fed_a_stream_ = run_tasks(task_budget_, now_) >= tasks_of_a_stream;
  flush();
  this_thread.context.store(nullptr, std::memory_order_relaxed);
  if (!observers_.empty()) [[unlikely]]
    tell_observers();
}

void Loop::wait() {
  now_ = read_clock_between_handlers();
  if (has_events()) return;
  const TimePoint timer_work = wheel_.next_work();
  if (!local().empty() || timer_work <= timer_time()) return poll();

  // A manual clock posts a task when it has moved.
  TimePoint deadline = manual_time_ != nullptr ? TimePoint::max() : timer_work;
  const TimePoint spin_end = now_ + SpinPolicy::longest_spin;
  if (waiting_ == Waiting::spin || (deadline <= spin_end && spin_policy_.claim_core())) {
    spin_until(std::min(deadline, spin_end));
    return;
  }
  if (spin_policy_.should_spin()) {
    const bool found_work = spin_until(spin_end);
    spin_policy_.after_spin(found_work);
    if (found_work) return;
  }
  if (remote().has_task()) return poll();
  if (spin_policy_.can_spin() && deadline - now_ < short_timer &&
      deadline > now_ + SpinPolicy::longest_spin) {
    deadline -= SpinPolicy::longest_spin;
  }
  sleep_until(deadline);
}

bool Loop::spin_until(TimePoint end) {
  if (is_fed_a_stream_) {
    const TimePoint gap_end = std::min(end, now_ + stream_gap);
    do {
      poll();
      now_ = read_clock_between_handlers();
    } while (!has_events() && now_ < gap_end);
  }
  // A poll takes as long as many looks at the queue, so with descriptors to watch it sets the pace.
  const int looks = watched_ > 0 ? 1 : 16;
  do {
    poll();
    if (has_events()) return true;
    for (int look = 0; look < looks; ++look) {
      if (remote().has_task()) return true;
      cpu_relax();
    }
    now_ = read_clock_between_handlers();
  } while (now_ < end);
  return false;
}

void Loop::sleep_until(TimePoint deadline) {
  spin_policy_.give_up_core();
  const bool will_be_woken = remote().begin_sleep();
  if (!will_be_woken) {
    // Its producer is most likely a few instructions from the end.
    for (int look = 0; look < 64 && !remote().has_task(); ++look) cpu_relax();
    if (remote().has_task()) return poll();
    deadline = std::min(deadline, now_ + nap);
  }
  poller_->wait(events_, deadline);
  if (will_be_woken && remote().end_sleep()) ++wakes_owed_;
  const TimePoint fell_asleep = std::exchange(now_, read_clock_between_handlers());
  spin_policy_.after_sleep(now_ - fell_asleep);
}

void Loop::poll() {
  if (watched_ > 0) poller_->poll(events_);
}

void Loop::handle_events() {
  io_budget_.spend(now_, [this] {
    if (!has_events()) return false;
    const Event event = events_[next_event_++];
    if (event.token != nullptr) static_cast<IoHandler*>(event.token)->on_event(event.readiness);
    return true;
  });
  if (!has_events()) {
    events_.clear();
    next_event_ = 0;
  }
}

void Loop::fire_timers() {
  wheel_.advance(timer_time(), alarm_moves_per_turn);
  timer_budget_.spend(now_, [this] {
    Alarm* alarm = wheel_.pop_due();
    if (alarm != nullptr) alarm->fire();
    return alarm != nullptr;
  });
}

void Loop::flush() noexcept {
  while (Flushable* output = unflushed_.pop_front()) output->on_flush();
}

void Loop::watch(int descriptor, IoHandler& handler, Interest interest) {
  ++watched_;
  if (!poller_->add(descriptor, &handler, interest)) {
    events_.push_back({.token = &handler, .readiness = {.unwatchable = true}});
  }
}

void Loop::change(int descriptor, IoHandler& handler, Interest from, Interest to) {
  if (from != to && !poller_->change(descriptor, &handler, from, to)) {
    events_.push_back({.token = &handler, .readiness = {.unwatchable = true}});
  }
}

void Loop::unwatch(int descriptor, IoHandler& handler, Interest interest) noexcept {
  --watched_;
  poller_->remove(descriptor, interest);
  for (Event& event : std::span(events_).subspan(next_event_)) {
    if (event.token == &handler) event.token = nullptr;
  }
}

void Loop::observe_turn_end(Callback<void(const Status&)> observer) {
  ++observers_ever_;
  observers_.push_back(std::move(observer));
}

void Loop::tell_observers() {
  const Status status{
      .handlers_run = this_thread.handlers_started.load(std::memory_order_relaxed) - observers_ever_,
      .has_tasks = has_tasks(),
      .next_timer_work = wheel_.next_work()};
  for (const auto& observer : std::exchange(observers_, {})) observer(status);
}

}  // namespace gyre::detail
