#include <gyre/turn_hook.hpp>

#include <runtime/context/context_state.hpp>
#include <runtime/text.hpp>

namespace gyre {
namespace detail {

/// A user's hook as a feed of its context's loop. It owns itself from `begin` until it is disposed of.
class TurnHookState final : public Resource, public Feed, public std::enable_shared_from_this<TurnHookState> {
 public:
  TurnHookState(Context context, Callback<bool()> hook, Duration longest_sleep) noexcept
      : Feed(longest_sleep), context_(std::move(context)), hook_(std::move(hook)) {}

  /// On the context.
  void begin() noexcept {
    ContextState& context = ContextState::of(context_);
    if (!is_live_ || !join(context, Kind::other)) return dispose();
    self_ = shared_from_this();
    context.loop().add_feed(*this);
  }

  /// Any thread.
  bool cancel() noexcept {
    if (!is_live_.exchange(false)) return false;
    core_of(context_).post([self = shared_from_this()] { self->dispose(); });
    return true;
  }

 private:
  bool on_turn() noexcept override {
    enter(&core_of(context_));
    bool found_work = false;
    if (is_live_) call_and_report([&] { found_work = hook_(); });
    return found_work;
  }

  Future<> close() override {
    dispose();
    return {};
  }

  /// Always in a task of its own, so never under the running hook.
  void dispose() noexcept {
    is_live_ = false;
    Listed<Resource>::unlist();
    Listed<Feed>::unlist();
    hook_ = {};
    self_.reset();
  }

  Context context_;
  Callback<bool()> hook_;
  std::shared_ptr<TurnHookState> self_;
  std::atomic<bool> is_live_ = true;
};

}  // namespace detail

TurnHook Context::on_each_turn(Callback<bool()> hook, Duration longest_sleep) const {
  const auto refuse = [](const std::string& cause) {
    return Error(Errc::invalid_argument, "on_each_turn: " + cause);
  };
  if (!hook) throw refuse("the hook is empty");
  if (is_worker()) throw refuse("a worker context has no turns; use an event-loop context");
  if (longest_sleep.count() < 0) {
    throw refuse("the longest sleep must not be negative, as " + detail::to_text(longest_sleep) + " is");
  }
  const auto state = std::make_shared<detail::TurnHookState>(*this, std::move(hook), longest_sleep);
  if (is_current()) {
    state->begin();
  } else {
    run_on_context([state] { state->begin(); });
  }
  return detail::Access::make<TurnHook>(state);
}

bool TurnHook::cancel() const noexcept {
  const auto state = state_.lock();
  return state && state->cancel();
}

}  // namespace gyre
