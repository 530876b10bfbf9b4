#include <net/stream.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace gyre::detail {

class Stream::EventWait final : public OperationOf<void>, private Wait {
 public:
  EventWait(Stream& stream, Event event) noexcept
      : OperationOf(&stream.context()), Wait(event), stream_(&stream) {}

 private:
  void begin(Start /*start*/) noexcept override { stream_->enlist(*this); }

  void settle(const Result<>& outcome) noexcept override {
    stream_ = {};
    complete(Result<>(outcome));
  }

  Operation* on_cancel() noexcept override {
    stream_->withdraw(*this);
    settle(cancelled_error());
    return nullptr;
  }

  Ref<Stream> stream_;
};

Stream::Stream(ContextCore& context, Sides sides, net::QueueLimits limits) noexcept
    : context_(&context),
      limits_(limits),
      refuses_writes_(sides == Sides::input),
      input_(sides == Sides::output ? State::ended : State::open),
      output_(sides == Sides::input ? State::ended : State::open) {}

Stream::~Stream() {
  if (owes_report_) report(&context(), *failure_);
}

// Owners.

void Stream::release() noexcept {
  std::uint32_t owners = owners_.load(std::memory_order_acquire);
  while (owners > 1) {
    if (owners_.compare_exchange_weak(owners, owners - 1, std::memory_order_acq_rel,
                                      std::memory_order_acquire)) {
      return;
    }
  }
  // If the post fails, the context has ended, and has closed the stream.
  if (!context().post([this] { let_go(); })) delete this;
}

void Stream::let_go() noexcept {
  if (owners_.load(std::memory_order_acquire) > 1) return release();  // the context took a share meanwhile
  on_dropped();
  if (is_input_open()) end_input(closed_error());
  stop_writes();
  if (owners_.load(std::memory_order_acquire) > 1) return release();
  is_abandoned_ = has_remaining_work();
  if (!is_abandoned_) delete this;
}

// Waits.

Future<> Stream::wait_for(Event event) {
  // A failure is left to the wait, so that it counts as seen only if the future is used.
  if (context().is_current() && !has_failed_for(event)) {
    if (std::optional<Result<>> outcome = outcome_of(event); outcome && *outcome) return {};
  }
  auto* wait = new EventWait(*this, event);
  wait->launch_on_demand();
  return Futures::own<void>(*wait);
}

bool Stream::has_failed_for(Event event) const noexcept {
  return (event == Event::piece || event == Event::input_end ? input_ : output_) == State::failed;
}

/// None while it has yet to happen.
std::optional<Result<>> Stream::outcome_of(Event event) noexcept {
  const bool is_about_input = event == Event::piece || event == Event::input_end;
  const bool is_about_output = event == Event::room || event == Event::output_end;
  if (has_failed_for(event)) {
    owes_report_ = false;
    return *failure_;
  }
  if (event == Event::shutdown && is_shutting_down_) return Result<>();
  if (event == Event::room && queued_.load(std::memory_order_relaxed) < limits_.mark) return Result<>();
  if ((input_ == State::open && !is_about_output) || (output_ < State::ended && !is_about_input)) return {};
  if (event == Event::shutdown) return Error(Errc::closed, describe() + " has closed");
  return Result<>();
}

void Stream::enlist(Wait& wait) noexcept {
  std::optional<Result<>> outcome = outcome_of(wait.event());
  const bool is_read = wait.event() == Event::piece;
  if (!outcome && is_read && (has_reader_ || handler_)) {
    outcome = Error(Errc::invalid_argument, describe() + " is being read already");
  }
  if (outcome) {
    wait.settle(*outcome);
  } else if (is_read) {
    waits_.push_front(wait);
    has_reader_ = true;
    on_reader_changed();
  } else {
    waits_.push_back(wait);
  }
}

void Stream::withdraw(Wait& wait) noexcept {
  wait.unlist();
  if (wait.event() != Event::piece) return;
  has_reader_ = false;
  on_reader_changed();
}

bool Stream::wake(Event event, const Result<>& outcome) noexcept {
  List<Wait> due;
  for (auto each = waits_.begin(); each != waits_.end();) {
    Wait& wait = *each;
    ++each;
    if (wait.event() != event) continue;
    wait.unlist();
    due.push_back(wait);
  }
  const bool has_any = !due.empty();
  while (Wait* wait = due.pop_front()) wait->settle(outcome);
  return has_any;
}

void Stream::on_side_ended() noexcept {
  List<Wait> left;
  left.splice(waits_);
  has_reader_ = has_reader_ && input_ == State::open;
  while (Wait* wait = left.pop_front()) {
    if (const std::optional<Result<>> outcome = outcome_of(wait->event())) {
      wait->settle(*outcome);
    } else {
      waits_.push_back(*wait);
    }
  }
}

// Input.

void Stream::set_handler(Ref<DataHandler> handler, Consumer consumer) {
  if (handler && (has_reader_ || is_piped_ || (handler_ && consumer == Consumer::pipe))) {
    throw Error(Errc::invalid_argument, describe() + " is being read already");
  }
  if (input_ != State::open) return;
  drop_handler();
  if (handler) {
    retain();
    handler_ = std::move(handler);
    is_piped_ = consumer == Consumer::pipe;
  }
  on_reader_changed();
}

void Stream::drop_handler() noexcept {
  if (!handler_) return;
  is_piped_ = false;
  const Ref<DataHandler> dropped = std::move(handler_);
  release();
}

void Stream::set_paused(bool is_paused) noexcept {
  is_paused_ = is_paused;
  on_reader_changed();
}

void Stream::deliver(const Piece& piece) noexcept {
  if (has_reader_) {
    has_reader_ = false;
    return waits_.pop_front()->take(piece);
  }
  const Ref<DataHandler> handler = handler_;  // it may replace itself
  Future<> done = handler->call(piece);
  if (done.is_ready()) {
    if (const Result<> result = Futures::take(done); !result) on_data_handler_failed(result.error());
    return;
  }
  is_handler_busy_ = true;
  done.on_complete([self = Ref(this)](const Result<>& result) {
    self->is_handler_busy_ = false;
    if (!result) self->on_data_handler_failed(result.error());
    self->on_reader_changed();
  });
}

void Stream::on_handler_failed(const Error& error) noexcept {
  // A read or write after closing is refused, and that must not drop what was written before it.
  if (error.code() == Errc::closed && (refuses_writes() || has_failed_with(error))) {
    end_input(error);  // it may be about another stream, such as a pipe's target
    close();
    return;
  }
  if (!has_failed_with(error) && !wake(Event::input_end, error)) report(&context(), error);
  abort(error);
}

void Stream::end_input(const Result<>& outcome) noexcept {
  if (input_ != State::open) return;
  input_ = outcome ? State::ended : State::failed;
  if (!outcome) note_failure(outcome.error());
  on_side_ended();
  drop_handler();
  on_reader_changed();
}

// Output.

Future<> Stream::write(std::string_view bytes, Content content) {
  if (refuses_writes()) [[unlikely]]
    return refusal();
  if (!context().is_current()) [[unlikely]]
    return write_from_elsewhere(bytes, content);
  if (queued_.load(std::memory_order_relaxed) > limits_.limit) [[unlikely]]
    return overflow();
  put(bytes, content);
  if (output_ == State::failed) [[unlikely]]
    return refusal();
  return queued_.load(std::memory_order_relaxed) < limits_.mark ? Future<>() : wait_for(Event::room);
}

Future<> Stream::write_from_elsewhere(std::string_view bytes, Content content) {
  const std::size_t weight = bytes.size() + sizeof(net::Bytes);  // so that empty messages count too
  const std::size_t ahead =
      in_transit_.load(std::memory_order_relaxed) + queued_.load(std::memory_order_relaxed);
  if (ahead > limits_.limit) return overflow();
  in_transit_.fetch_add(weight, std::memory_order_relaxed);
  const bool is_accepted = context().submit([self = Ref(this), copy = net::Bytes(bytes), weight, content] {
    if (self->output_ == State::open) {
      self->put(copy, content);
    } else if (self->output_ != State::failed) {  // its caller has been told that it was taken
      report(&self->context(),
             Error(Errc::invalid_argument,
                   fmt::format("a write to {} came after another thread's end", self->describe())));
    }
    self->in_transit_.fetch_sub(weight, std::memory_order_relaxed);
  });
  if (!is_accepted) return closed_error();
  return ahead + bytes.size() < limits_.mark ? Future<>() : wait_for(Event::room);
}

Future<> Stream::overflow() {
  const Error error(Errc::overloaded,
                    fmt::format("write to {}: more than {} bytes are queued", describe(), limits_.limit));
  on_overflow(error);
  return failed_future<void>(context(), error);
}

/// Only the first to hear of a failure gets its cause, so that writes that nobody awaits do not flood the
/// log.
Error Stream::refusal() {
  if (!context().is_current() || output_ != State::failed) {
    return {Errc::closed, fmt::format("write to {}: it has been ended or closed", describe())};
  }
  const bool is_first = owes_report_;
  owes_report_ = false;
  if (is_first || failure_->code() == Errc::closed) return *failure_;
  return {Errc::closed, failure_->what()};
}

/// Runs `step` on the context, behind the writes that other threads have had accepted.
template <class F>
void Stream::behind_writes(F step) noexcept {
  if (context().is_current() && in_transit_.load(std::memory_order_relaxed) == 0) return step(*this);
  auto task = [self = Ref(this), step] { step(*self); };
  if (context().is_current()) {
    context().executor().post_behind_all(&context(), std::move(task));
  } else {
    context().submit(std::move(task));
  }
}

void Stream::stop_writes() noexcept {
  refuses_writes_.store(true, std::memory_order_relaxed);
  behind_writes([](Stream& self) {
    if (self.output_ != State::open) return;
    self.output_ = State::ending;
    self.on_last_write();
  });
}

Future<> Stream::end() {
  stop_writes();
  return wait_for(Event::output_end);
}

Future<> Stream::close() {
  const auto refuse_input = [](Stream& self) {
    if (self.is_input_open()) self.end_input(Error(Errc::closed, self.describe() + " has been closed"));
  };
  if (context().is_current()) {
    refuse_input(*this);
  } else {
    behind_writes(refuse_input);
  }
  stop_writes();
  return wait_for(Event::both_ends);
}

void Stream::flush_now() {
  behind_writes([](Stream& self) { self.send_queued(); });
}

void Stream::set_mid_pipe(bool is_mid_pipe) {
  if (context().is_current()) {
    is_mid_pipe_ = is_mid_pipe;
  } else {
    context().submit([self = Ref(this), is_mid_pipe] { self->is_mid_pipe_ = is_mid_pipe; });
  }
}

void Stream::set_queued(std::size_t size) noexcept {
  const bool had_no_room = queued_.load(std::memory_order_relaxed) >= limits_.mark;
  queued_.store(static_cast<std::uint32_t>(std::min<std::size_t>(size, UINT32_MAX)),
                std::memory_order_relaxed);
  if (had_no_room && size < limits_.mark) wake(Event::room);
}

void Stream::end_output() noexcept {
  if (output_ >= State::ended) return;
  refuses_writes_.store(true, std::memory_order_relaxed);
  output_ = State::ended;
  on_side_ended();
}

// Failing.

void Stream::abort(const Error& cause) {
  refuses_writes_.store(true, std::memory_order_relaxed);
  if (!context().is_current()) {
    context().submit([self = Ref(this), cause] { self->abort(cause); });
  } else if (input_ == State::open || output_ < State::ended) {
    fail(cause);
    on_abort();
  }
}

void Stream::fail(const Error& cause, bool must_be_seen) noexcept {
  if (input_ != State::open && output_ >= State::ended) return;
  refuses_writes_.store(true, std::memory_order_relaxed);
  if (input_ == State::open) input_ = State::failed;
  if (output_ < State::ended) output_ = State::failed;
  note_failure(cause);
  owes_report_ = must_be_seen;
  on_side_ended();
  drop_handler();
}

void Stream::note_failure(const Error& cause) noexcept { failure_ = std::make_unique<Error>(cause); }

Result<> check(const net::QueueLimits& limits) {
  if (limits.mark > 0 && limits.mark <= limits.limit) return {};
  return Error(Errc::invalid_argument, "a queue's mark must be above zero, and no more than its limit");
}

}  // namespace gyre::detail
