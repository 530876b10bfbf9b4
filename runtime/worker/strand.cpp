#include <runtime/worker/strand.hpp>

#include <thread>

namespace gyre::detail {
namespace {

constexpr std::size_t segment_size = 1024;  // there may be very many worker contexts
constexpr std::size_t spare_segments = 8;

}  // namespace

Strand::Strand(Loop& loop, Pool& pool, ManualTime* manual_time)
    : TaskRunner(segment_size, spare_segments), loop_(loop), pool_(pool), manual_time_(manual_time) {
  static_cast<void>(remote().begin_sleep());
}

void Strand::schedule(Alarm& alarm) {
  alarms_.stamp(alarm);
  alarms_.push(alarm);
  loop_.counts().add_from_elsewhere(Counted::timers, 1);
}

void Strand::unschedule(Alarm& alarm) noexcept {
  alarms_.erase(alarm);
  loop_.counts().add_from_elsewhere(Counted::timers, -1);
}

void Strand::schedule_undated(Alarm& alarm) {
  alarm.date(loop_.now());
  schedule(alarm);
}

void Strand::wake() noexcept {
  context_->retain();  // until it sleeps again
  if (manual_time_ != nullptr) manual_time_->on_worker_scheduled();
  pool_.push_strand(*this);
}

void Strand::run() noexcept {
  this_thread.executor = this;
  run_slice();
  const bool has_ended = context_->phase() == Phase::ended;
  if (has_ended) close_queues();
  this_thread.executor = nullptr;
  enter(nullptr);

  // Once it sleeps or is queued, another thread may be running it.
  ContextCore* context = context_;
  ManualTime* manual_time = manual_time_;
  const bool has_work = !has_ended && has_tasks();
  const bool stays_scheduled = has_work || (!has_ended && !remote().begin_sleep());
  if (manual_time != nullptr) manual_time->on_worker_slice(stays_scheduled);
  if (!stays_scheduled) return context->release();
  if (!has_work) std::this_thread::yield();  // a producer is in mid-write
  pool_.push_strand(*this);
}

void Strand::run_slice() noexcept {
  TimePoint now = read_clock_between_handlers();
  const TimePoint timer_time = manual_time_ != nullptr ? manual_time_->now() : now;
  const std::uint64_t armed_before = alarms_.next_sequence();
  timer_budget_.spend(now, [&] {
    Alarm* alarm = alarms_.pop_due(timer_time, armed_before);
    if (alarm == nullptr) return false;
    loop_.counts().add_from_elsewhere(Counted::timers, -1);
    alarm->fire();
    return true;
  });
  run_tasks(task_budget_, now);
  if (alarms_.first_deadline() < bell_deadline_) ask_loop_to_ring_at(alarms_.first_deadline());
}

void Strand::ask_loop_to_ring_at(TimePoint deadline) noexcept {
  bell_deadline_ = deadline;
  loop_.post(nullptr, [this, deadline, context = Ref(context_)] { bell_.ring_at(deadline); });
}

void Strand::Bell::ring_at(TimePoint deadline) noexcept {
  if (is_armed()) {
    offset_count(1);
    strand_.loop_.unschedule(*this);
  }
  if (deadline == TimePoint::max()) return;
  set(nullptr, deadline);
  strand_.loop_.schedule(*this);
  offset_count(-1);
}

/// The loop counts the bell as a timer, but it only stands for those that the strand has counted.
void Strand::Bell::offset_count(int amount) noexcept {
  strand_.loop_.counts().add_on_loop(Counted::timers, amount);
}

void Strand::Bell::on_due() noexcept {
  offset_count(1);
  // The task wakes the strand, whose slice fires what is due and asks for the next deadline.
  strand_.post(nullptr, [&strand = strand_] { strand.bell_deadline_ = TimePoint::max(); });
}

}  // namespace gyre::detail
