#include <runtime/bus/receiver.hpp>

#include <gyre/log.hpp>
#include <runtime/bus/event_bus.hpp>
#include <runtime/runtime_core.hpp>

#include <fmt/format.h>

namespace gyre::detail {
namespace {

/// How long a consumer that is being undeployed goes on answering the requests that wait. The rest then fail,
/// so that their senders can turn elsewhere. Other messages have nobody to tell, and get the whole grace.
constexpr std::chrono::milliseconds patience_of_requests(250);

/// Stands in the backlog for published messages that were missed.
class Gap final : public Envelope {
 public:
  static Ref<Envelope> make() { return Ref<Envelope>::adopt(new Gap()); }
  Gap() noexcept : Envelope(nullptr) {}
  [[nodiscard]] const std::type_info& body_type() const noexcept override { return typeid(void); }
};

}  // namespace

/// Keeps the context from ending, even when it is hurried, while senders are about to post to it.
class Receiver::Hold final : public OperationOf<void> {
 public:
  explicit Hold(ContextCore& home) noexcept : OperationOf(&home) {}
  void let_go() noexcept { complete({}); }

 private:
  void begin(Start /*start*/) noexcept override {}
};

void Receiver::Backlog::push(Ref<Envelope> envelope) noexcept {
  Envelope* added = envelope.leak();
  added->next_waiting = nullptr;
  (first_ == nullptr ? first_ : last_->next_waiting) = added;
  last_ = added;
}

Ref<Envelope> Receiver::Backlog::pop() noexcept {
  return Ref<Envelope>::adopt(std::exchange(first_, first_->next_waiting));
}

Receiver::Receiver(const Context& context, const AddressKey& address, MailHandler handler,
                   ConsumerOptions options)
    : handle_(context),
      context_(ContextState::of(context)),
      bus_(context_.runtime().bus()),
      mailbox_(Ref<Mailbox>::adopt(new Mailbox(context_, *this, address.name, options.mark, options.limit))),
      name_(Ref<AddressName>::adopt(new AddressName(address.name))),
      handler_(std::move(handler)),
      on_missed_(std::move(options.on_missed)),
      free_places_(options.concurrency),
      concurrency_(options.concurrency),
      account_(bus_.meter(), *mailbox_) {}

std::shared_ptr<Receiver> Receiver::start(const Context& context, const AddressKey& address,
                                          MailHandler handler, ConsumerOptions options) {
  auto receiver = std::make_shared<Receiver>(context, address, std::move(handler), std::move(options));
  receiver->self_ = receiver;
  auto join = [receiver] {
    if (!receiver->self_ || receiver->join(receiver->context_, Kind::consumer)) return;
    receiver->unregister();
    receiver->stop_accepting();
  };
  const bool may_join_now = context.is_current() && !context.has_ended();
  if (may_join_now) {
    join();
  } else if (!context.run_on_context(join)) {
    receiver->self_.reset();
    return nullptr;
  }
  const Result<Gateway*> added = receiver->bus_.routes().add(address, *receiver->mailbox_);
  if (!added) receiver->unregister();
  receiver->gateway_ = added.value();
  return receiver;
}

Future<> Receiver::when_reachable() const {
  if (gateway_ == nullptr) return {};
  if (mailbox_->is_closed())
    return Error(Errc::closed, fmt::format("consumer of \"{}\": it has gone", name_->text()));
  return gateway_->when_reachable(context_.runtime().context_for_caller());
}

template <class F>
void Receiver::post(F step) {
  context_.post([self = shared_from_this(), step] {
    if (self->self_) step(*self);
  });
}

void Receiver::resume() {
  is_paused_.store(false, std::memory_order_relaxed);
  post([](Receiver& self) { self.advance(); });
}

bool Receiver::unregister() {
  const bool was_registered = mailbox_->close();
  is_discarding_.store(true, std::memory_order_relaxed);
  bus_.routes().remove(*mailbox_);
  post([](Receiver& self) {
    self.stop_accepting();
    self.advance();
  });
  return was_registered;
}

void Receiver::stop_accepting() {
  if (std::exchange(is_closing_, true)) return;
  mailbox_->close();
  bus_.routes().remove(*mailbox_);
  hold_ = new Hold(context_);
  const Future<> dropped = Futures::own<void>(*hold_);
  hold_->launch();
}

Future<> Receiver::close() {
  if (was_cut_short_) return {};  // the handlers that are left end with the context's other waits
  const Promise<> closed(handle_, [self = shared_from_this()] {
    self->was_cut_short_ = true;
    self->unregister();
  });
  waiting_for_close_.push_back(closed);
  const bool is_first_call = !is_closing_;
  stop_accepting();
  if (is_first_call && (!backlog_.empty() || arrived_ < mailbox_->accepted())) {
    // The supervisor keeps the time, since the context's clock may be a manual one.
    requests_patience_ =
        context_.runtime().supervisor().set_timer(patience_of_requests, [self = shared_from_this()] {
          self->post([](Receiver& receiver) { receiver.fail_waiting_requests(); });
        });
  }
  advance_soon();
  return closed.future();
}

void arrive(Mailbox& mailbox, Envelope* adopted) noexcept {
  mailbox.receiver().arrive(Ref<Envelope>::adopt(adopted));
}

void Receiver::arrive(Ref<Envelope> envelope) noexcept {
  ++arrived_;
  if (!envelope) [[unlikely]]
    envelope = Gap::make();
  envelope->address = name_;
  // An undeploy is a task too. Moving a flood of messages aside lets it through.
  if (backlog_.empty() && may_deliver() && !context_.is_leaving()) [[likely]] {
    deliver(std::move(envelope));
    if (is_closing_) advance_soon();
  } else if (fails_requests_ && envelope->reply_to.request != nullptr) {
    discard(*envelope);
    advance_soon();
  } else {
    backlog_.push(std::move(envelope));
    if (may_deliver() || is_closing_) advance_soon();
  }
}

bool Receiver::may_deliver() const noexcept {
  return free_places_ > 0 && !is_paused_.load(std::memory_order_relaxed) &&
         !is_discarding_.load(std::memory_order_relaxed);
}

/// Each further arrival leads to another step.
bool Receiver::is_moving_flood_aside() const noexcept {
  constexpr std::uint64_t trickle = 16;
  return context_.is_leaving() && mailbox_->accepted() > arrived_ + trickle;
}

void Receiver::deliver(Ref<Envelope> envelope) noexcept {
  mailbox_->count_taken();
  if (envelope->body == nullptr) [[unlikely]]
    return tell_missed();
  account_.count_delivered();
  const bool is_intercepted = bus_.has_interceptors();
  if (is_intercepted) [[unlikely]]
    bus_.tell_interceptors(&Interceptor::on_deliver, envelope->info());

  // A request must outlive a handler that throws, or it would count as dropped.
  Ref<Envelope> kept = is_intercepted || envelope->reply_to.request != nullptr ? envelope : Ref<Envelope>();
  Future<> handled = call_for_future<void>(handler_, std::move(envelope));
  if (handled.is_ready()) [[likely]]
    return after_handler(kept.get(), Futures::take(handled));
  --free_places_;
  handled.on_complete([this, kept = std::move(kept)](const Result<>& result) {
    ++free_places_;
    after_handler(kept.get(), result);
    if (!backlog_.empty() || is_closing_) advance_soon();
  });
}

void Receiver::after_handler(Envelope* kept, const Result<>& result) noexcept {
  if (kept != nullptr && bus_.has_interceptors())
    bus_.tell_interceptors(&Interceptor::on_handled, kept->info(), result);
  if (result) [[likely]]
    return;
  if (kept != nullptr && result.error().code() == Errc::cancelled && context_.phase() != Phase::open) {
    kept->fail(Errc::closed, "the consumer has gone");
  } else if (kept != nullptr) {
    // Never the thrown error's own code, which would read as this request's timeout or lack of a consumer.
    kept->fail(Errc::exception, std::string("the consumer threw: ") + result.error().what());
  }
  report(&context_, result.error());
}

void Receiver::tell_missed() noexcept {
  const std::size_t missed = mailbox_->take_missed();
  account_.count_gap(missed);
  if (on_missed_) return call_and_report([&] { on_missed_(missed); });
  log::warn("A consumer of \"{}\" missed {} published messages: its mailbox was full", name_->text(), missed);
}

void Receiver::discard(Envelope& envelope) noexcept {
  if (envelope.body == nullptr) return tell_missed();
  account_.count_discarded();
  if (envelope.reply_to.request != nullptr) {
    mailbox_->count_taken();
    envelope.fail(Errc::closed, "the consumer has gone");
  } else if (!bus_.tell_dead_letter(envelope)) {
    ++unseen_dead_letters_;
  }
}

void Receiver::fail_waiting_requests() noexcept {
  fails_requests_ = true;
  for (Backlog all = std::exchange(backlog_, {}); !all.empty();) {
    Ref<Envelope> envelope = all.pop();
    if (envelope->reply_to.request != nullptr) {
      discard(*envelope);
    } else {
      backlog_.push(std::move(envelope));
    }
  }
  advance();
}

void Receiver::advance_soon() {
  if (std::exchange(is_advance_queued_, true)) return;
  post([](Receiver& self) {
    self.is_advance_queued_ = false;
    self.advance();
  });
}

/// Takes one step with the backlog, so that the executor's budget covers each.
void Receiver::advance() noexcept {
  // Read before the look at the pause below, so that one of the two acts on it.
  const bool may_go_on = may_deliver();
  // Nobody will resume a consumer that is ending.
  if (is_closing_ && is_paused_.load(std::memory_order_relaxed))
    is_discarding_.store(true, std::memory_order_relaxed);
  if (is_discarding_.load(std::memory_order_relaxed)) {
    mailbox_->turn_senders_away();
    constexpr int discards_per_step = 64;
    for (int left = discards_per_step; left > 0 && !backlog_.empty(); --left) discard(*backlog_.pop());
    if (!backlog_.empty()) advance_soon();
  } else if (!backlog_.empty() && may_go_on && !is_moving_flood_aside()) {
    deliver(backlog_.pop());
    if (!backlog_.empty()) advance_soon();
  }
  if (is_closing_ && backlog_.empty() && free_places_ == concurrency_ && arrived_ == mailbox_->accepted())
    finish();
}

void Receiver::finish() noexcept {
  if (unseen_dead_letters_ > 0) {
    log::warn("{} messages to \"{}\" were not delivered: the consumer has gone", unseen_dead_letters_,
              name_->text());
  }
  unlist();
  account_.settle();
  std::exchange(requests_patience_, {}).cancel();
  handler_ = {};
  on_missed_ = {};
  for (const Promise<>& closed : std::exchange(waiting_for_close_, {})) closed.complete();
  hold_->let_go();
  self_.reset();
}

}  // namespace gyre::detail
