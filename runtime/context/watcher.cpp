#include <runtime/context/watcher.hpp>

#include <runtime/context/context_state.hpp>

#include <fcntl.h>

#include <cerrno>

namespace gyre::detail {

/// Watches a worker context's descriptor on the loop. Each event silences the descriptor until the context
/// has handled it. The two sides share no field, and talk through each other's queues.
class Watcher::Relay final : private IoHandler {
 public:
  Relay(Watcher& watcher, Descriptor descriptor)
      : context_(&ContextState::of(watcher.context_)),
        watcher_(&watcher),
        descriptor_(std::move(descriptor)) {
    on_loop([this, interest = watcher.interest_] {
      context_->loop().watch(descriptor_.get(), *this, watched_ = interest);
    });
  }

  void set_interest(Interest interest) {
    on_loop([this, interest] { change(interest); });
  }

  void close() noexcept {
    watcher_ = nullptr;
    on_loop([self = Ref<Relay>::adopt(this)] {
      self->context_->loop().unwatch(self->descriptor_.get(), *self, self->watched_);
      self->descriptor_ = {};
    });
  }

  /// Any thread.
  void tell(Readiness readiness) noexcept {
    context_->post([self = Ref(this), readiness] {
      if (self->watcher_ != nullptr) self->watcher_->on_ready(readiness);
      if (self->watcher_ != nullptr && self->watcher_->interest_ != Interest{}) {
        self->set_interest(self->watcher_->interest_);
      }
    });
  }

  void retain() noexcept { owners_.add(); }
  void release() noexcept {
    if (owners_.drop()) delete this;
  }

 private:
  template <class F>
  void on_loop(F task) {
    context_->loop().post(nullptr, std::move(task));
  }

  void change(Interest interest) {
    context_->loop().change(descriptor_.get(), *this, std::exchange(watched_, interest), interest);
  }

  void on_event(Readiness readiness) noexcept override {
    change({});
    tell(readiness);
  }

  Ref<ContextState> context_;
  OwnerCount owners_;
  Watcher* watcher_;       ///< The context's. Null once it has closed.
  Descriptor descriptor_;  ///< The loop's, like `watched_`.
  Interest watched_;
};

Watcher::Watcher(ContextCore& context, Descriptor descriptor, Interest interest)
    : context_(context), descriptor_(descriptor.get()), interest_(interest) {
  ContextState& state = ContextState::of(context);
  if (state.is_worker()) {
    relay_ = new Relay(*this, std::move(descriptor));
  } else {
    state.loop().watch(descriptor.release(), *this, interest);
  }
}

void Watcher::change_interest(Interest interest) {
  const Interest previous = std::exchange(interest_, interest);
  if (relay_ != nullptr) return relay_->set_interest(interest);
  ContextState::of(context_).loop().change(descriptor_, *this, previous, interest);
}

void Watcher::flush_soon() noexcept {
  if (!is_open()) return;
  if (relay_ != nullptr) return flush();
  ContextState::of(context_).loop().flush_at_turn_end(*this);
}

bool Watcher::are_others_ready() const noexcept {
  const ContextState& state = ContextState::of(context_);
  return !state.is_worker() && state.loop().has_events();
}

void Watcher::repeat_event(Readiness readiness) {
  if (!is_open()) return;
  if (relay_ != nullptr) return relay_->tell(readiness);
  ContextState::of(context_).loop().add_event(*this, readiness);
}

void Watcher::close_descriptor() noexcept {
  if (is_open()) stop_watching();
}

void Watcher::close_descriptor(Callback<void()> then) noexcept {
  close_descriptor();
  ContextState& state = ContextState::of(context_);
  if (!state.is_worker()) return then();
  // Behind the relay's last task.
  state.loop().post(nullptr, [context = Ref(&state), then = std::move(then)]() mutable {
    context->post([then = std::move(then)] { then(); });
  });
}

Result<Descriptor> Watcher::take_descriptor() {
  if (!is_open()) return Error(Errc::closed, "the connection has closed");
  if (relay_ == nullptr) return stop_watching();
  // The loop needs the number until it has stopped watching it.
  Descriptor duplicate(::fcntl(descriptor_, F_DUPFD_CLOEXEC, 0));
  if (!duplicate) return Error::from_errno(errno, "duplicate a descriptor");
  stop_watching();
  return duplicate;
}

/// Gives none for a worker context, whose relay closes the descriptor.
Descriptor Watcher::stop_watching() noexcept {
  const int number = std::exchange(descriptor_, -1);
  if (relay_ != nullptr) {
    std::exchange(relay_, nullptr)->close();
    return {};
  }
  ContextState::of(context_).loop().unwatch(number, *this, interest_);
  Flushable::unlist();
  return Descriptor(number);
}

void Watcher::on_event(Readiness readiness) noexcept {
  enter(&context_);
  on_ready(readiness);
}

void Watcher::on_flush() noexcept {
  enter(&context_);
  flush();
}

}  // namespace gyre::detail
