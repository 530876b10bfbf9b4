#include <runtime/shared/locks.hpp>

#include <runtime/context/context_state.hpp>
#include <runtime/text.hpp>

#include <fmt/format.h>

namespace gyre {
namespace detail {

/// A place in the line for a lock, which its context gives up when it ends.
class LockTicket final : public Resource, public std::enable_shared_from_this<LockTicket> {
 public:
  LockTicket(Locks& locks, Context context, ContextCore& home)
      : locks_(locks),
        context_(std::move(context)),
        turn_(Access::make<Promise<>>(&home, Callback<void()>())) {}

  void leave() noexcept { locks_.leave(*this); }

 private:
  friend class Locks;

  Future<> close() override {
    leave();
    disown();
    return {};
  }

  /// On the context.
  void disown() noexcept {
    is_disowned_ = true;
    unlist();
    owned_by_context_.reset();
  }

  Locks& locks_;
  Context context_;
  std::shared_ptr<LockTicket> owned_by_context_;
  bool is_disowned_ = false;

  // Guarded by the mutex of `locks_`.
  std::optional<Promise<>> turn_;
  std::optional<Locks::Lines::iterator> line_;
  Locks::Line::iterator place_;
};

Future<LockGuard> Locks::acquire(ContextState& context, std::string_view name, Duration timeout) {
  ContextCore& home = context.home_for_caller();
  const auto ticket = std::make_shared<LockTicket>(*this, context.handle(), home);
  Future<> turn = ticket->turn_->future();
  {
    const std::scoped_lock lock(mutex_);
    const auto line = lines_.try_emplace(std::string(name)).first;
    ticket->line_ = line;
    ticket->place_ = line->second.insert(line->second.end(), ticket);
    if (line->second.size() == 1) std::exchange(ticket->turn_, std::nullopt)->complete();
  }
  const bool is_alive = context.submit([ticket, &context] {
    if (!ticket->is_disowned_ && ticket->join(context, Resource::Kind::lock))
      ticket->owned_by_context_ = ticket;
  });
  if (!is_alive) {
    ticket->leave();
    return closed_error();
  }

  // From here on the guard gives up the place, wherever the wait ends.
  auto finish = [guard = Access::make<LockGuard>(ticket), name = std::string(name), timeout](
                    Result<>& result, bool) mutable -> Future<LockGuard> {
    if (result) return std::move(guard);
    if (result.error().code() != Errc::timeout) return result.error();
    return Error(Errc::timeout, fmt::format("lock \"{}\": still held after {}", name, to_text(timeout)));
  };
  turn = turn.timeout(timeout);
  return chain(&home, turn, std::move(finish));
}

void Locks::leave(LockTicket& ticket) noexcept {
  const std::shared_ptr<LockTicket> held = ticket.shared_from_this();
  const std::scoped_lock lock(mutex_);
  if (!ticket.line_) return;
  const Lines::iterator line = *std::exchange(ticket.line_, std::nullopt);
  line->second.erase(ticket.place_);
  if (ticket.turn_) std::exchange(ticket.turn_, std::nullopt)->fail(closed_error());
  if (line->second.empty()) {
    lines_.erase(line);
  } else if (LockTicket& next = *line->second.front(); next.turn_) {
    // If that wait has been cancelled, its guard is about to leave too.
    std::exchange(next.turn_, std::nullopt)->complete();
  }
  core_of(ticket.context_).post([held] { held->disown(); });
}

}  // namespace detail

void LockGuard::release() noexcept {
  if (state_) std::exchange(state_, nullptr)->leave();
}

}  // namespace gyre
