#include <runtime/loop/loop.hpp>

#include <runtime/os/system.hpp>

#include <span>
#include <thread>

namespace gyre::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t segment_size = 16UZ * 1024;
constexpr std::size_t spare_segments = 64;
constexpr std::size_t alarm_moves_per_turn = 256;

/// Reading the clock costs as much as all else in arming a timer. So where a turn arms many with a long
/// delay, those after the first few share a reading, which is taken after they were armed and within that
/// turn.
constexpr TimePoint long_delay{1s};
constexpr std::size_t long_delays_dated_at_once = 8;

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
      poller_(settings.poller ? settings.poller : std::make_shared<Poller>()),
      manual_time_(settings.manual_time),
      waiting_(settings.waiting),
      spin_policy_(settings.waiting == Waiting::adaptive ? settings.spinnable_cores : 0),
      wheel_(now()) {
  events_.reserve(Poller::batch);
}

void Loop::run() noexcept {
  start_running();
  while (!is_stopping_) turn(TimePoint::max());
  finish();
}

bool Loop::run_for_host(TimePoint limit) noexcept {
  start_running();
  // Even with nothing to watch: only a poll takes a wake-up out of the descriptor.
  if (!has_events()) poller_->poll(events_);
  is_freshly_polled_ = true;
  turn(limit);
  if (is_stopping_) {
    finish();
    return false;
  }
  this_thread.executor = nullptr;
  spin_policy_.give_up_core();
  const TimePoint due = next_turn();
  awaits_host_ = due > now_ && remote().begin_sleep();
  if (awaits_host_) {
    poller_->wake_at(due);
  } else {
    poller_->wake();
  }
  return true;
}

TimePoint Loop::next_turn() noexcept {
  if (waiting_ == Waiting::spin || has_events() || has_tasks() || wheel_.next_work() <= timer_time())
    return now_;
  return std::min(feeds_due_, manual_time_ != nullptr ? TimePoint::max() : wheel_.next_work());
}

void Loop::start_running() noexcept {
  this_thread.executor = this;
  contention_.skip();  // a host has had the thread
  if (std::exchange(awaits_host_, false) && remote().end_sleep()) ++wakes_owed_;
  now_ = read_clock_between_handlers();
}

void Loop::finish() noexcept {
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

void Loop::turn(TimePoint limit) {
  wait(std::min(limit, feeds_due_));
  is_freshly_polled_ = false;
  meter_.begin_turn(now_);
  const bool had_events = has_events();
  const std::uint32_t handlers_before = this_thread.handlers_started.load(std::memory_order_relaxed);
  if (had_events) handle_events();
  if (wheel_.next_work() <= timer_time()) fire_timers();
  is_fed_a_stream_ = run_tasks(task_budget_, now_) >= tasks_of_a_stream;
  const std::uint32_t idle_feeds = feeds_due_ != TimePoint::max() || !feeds_.empty() ? ask_feeds() : 0;
  flush();
  this_thread.context.store(nullptr, std::memory_order_relaxed);

  const std::uint32_t handlers =
      this_thread.handlers_started.load(std::memory_order_relaxed) - handlers_before - idle_feeds;
  handlers_run_ += handlers;
  now_ = read_clock_between_handlers();
  long_delays_in_turn_ = 0;
  if (wheel_.has_undated()) wheel_.date_all(now_);
  meter_.end_turn(now_, had_events || handlers > 0);
  if (!observers_.empty()) [[unlikely]]
    tell_observers();
}

void Loop::wait(TimePoint limit) {
  if (has_events()) return;
  const TimePoint timer_work = wheel_.next_work();
  if (!local().empty() || timer_work <= timer_time() || limit <= now_) return poll();

  // A manual clock posts a task when it has moved.
  TimePoint deadline = manual_time_ != nullptr ? TimePoint::max() : timer_work;
  const TimePoint spin_end = std::min<TimePoint>(now_ + SpinPolicy::longest_spin, limit);
  if (waiting_ == Waiting::spin || (deadline <= spin_end && spin_policy_.claim_core())) {
    spin_until(std::min(deadline, spin_end));
    return;
  }
  if (spin_policy_.should_spin() && !contention_.is_contended(now_)) {
    const bool found_work = spin_until(spin_end);
    spin_policy_.after_spin(found_work);
    if (found_work) return;
  }
  if (remote().has_task()) return poll();
  if (spin_policy_.can_spin() && deadline - now_ < short_timer &&
      deadline > now_ + SpinPolicy::longest_spin) {
    deadline -= SpinPolicy::longest_spin;
  }
  sleep_until(std::min(deadline, limit));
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
  contention_.after_sleep(now_ - fell_asleep);
}

void Loop::poll() {
  if (watched_ > 0 && !std::exchange(is_freshly_polled_, false)) poller_->poll(events_);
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
  bool is_the_oldest = manual_time_ == nullptr;  // no timer is late on a manual clock
  timer_budget_.spend(now_, [&] {
    Alarm* alarm = wheel_.pop_due();
    if (alarm == nullptr) return false;
    counts_.add_on_loop(Counted::timers, -1);
    if (std::exchange(is_the_oldest, false)) meter_.note_lag(now_, now_ - alarm->deadline());
    alarm->fire();
    return true;
  });
}

/// Gives the number of feeds that had no work.
std::uint32_t Loop::ask_feeds() noexcept {
  std::uint32_t idle = 0;
  feeds_due_ = TimePoint::max();
  List<Feed> left;  // a feed may add another
  left.splice(feeds_);
  while (Feed* feed = left.pop_front()) {
    feeds_.push_back(*feed);
    feeds_due_ = std::min(feeds_due_, after(now_, feed->longest_sleep()));
    if (feed->on_turn()) {
      last_fed_ = feeds_due_ = now_;
    } else {
      ++idle;
    }
  }
  // Spinning inside `wait` would not ask them, so a loop with feeds spins by taking turns.
  const bool spins =
      waiting_ == Waiting::spin || (now_ < last_fed_ + SpinPolicy::longest_spin && spin_policy_.claim_core());
  if (spins && !feeds_.empty()) feeds_due_ = now_;
  return idle;
}

void Loop::schedule_undated(Alarm& alarm) {
  if (manual_time_ != nullptr || alarm.deadline() < long_delay ||
      ++long_delays_in_turn_ <= long_delays_dated_at_once) {
    alarm.date(now());
    return schedule(alarm);
  }
  wheel_.insert_undated(alarm);
  counts_.add_on_loop(Counted::timers, 1);
  if (!wheel_.has_room_for_undated()) wheel_.date_all(real_now());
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

LoopMetrics Loop::metrics() noexcept {
  const std::int64_t started = local().tasks_started() + remote().tasks_started();
  const std::int64_t posted = local().places_taken() + remote().places_taken();
  const TimePoint now = real_now();
  return {.tasks = static_cast<std::uint64_t>(started),
          .queued_tasks = static_cast<std::uint64_t>(std::max(posted, started) - started),
          .lag = meter_.lag(now),
          .busy_time = meter_.busy_time(now),
          .timers = counts_.get(Counted::timers),
          .connections = counts_.get(Counted::open_connections),
          .accepted_connections = counts_.get(Counted::accepted_connections)};
}

void Loop::observe_turn_end(Callback<void(const Status&)> observer) {
  --handlers_run_;
  observers_.push_back(std::move(observer));
}

void Loop::tell_observers() {
  const Status status{
      .handlers_run = handlers_run_, .has_tasks = has_tasks(), .next_timer_work = wheel_.next_work()};
  for (const auto& observer : std::exchange(observers_, {})) observer(status);
}

}  // namespace gyre::detail
