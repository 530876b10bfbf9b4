#include <gyre/bus.hpp>

#include <runtime/bus/event_bus.hpp>
#include <runtime/bus/receiver.hpp>
#include <runtime/runtime_core.hpp>

#include <fmt/format.h>

namespace gyre {

using detail::ContextState;

Future<> Consumer::registered() const { return state_ ? state_->when_reachable() : Future<>(); }

void Consumer::pause() const noexcept {
  if (state_) state_->pause();
}

void Consumer::resume() const {
  if (state_) state_->resume();
}

bool Consumer::unregister() const { return state_ && state_->unregister(); }

Consumer Bus::add_consumer(const detail::AddressKey& address, detail::MailHandler handler,
                           ConsumerOptions options) const {
  if (options.concurrency < 1 || options.mark < 1 || options.limit < 1) {
    throw Error(
        Errc::invalid_argument,
        fmt::format("consumer of \"{}\": concurrency, mark and limit must be at least 1", address.name));
  }
  ContextState& own = ContextState::of(core());
  const bool is_the_runtimes = own.is_ambient() && own.phase() == detail::Phase::open;
  const Context context = is_the_runtimes ? own.runtime().facade().get_or_create_context() : state_;
  return detail::Access::make<Consumer>(
      detail::Receiver::start(context, address, std::move(handler), std::move(options)));
}

void Bus::add_interceptor(Interceptor interceptor) const {
  ContextState::of(core()).runtime().bus().add_interceptor(std::move(interceptor));
}

void Bus::on_dead_letter(Callback<void(const DeadLetter&)> hook) const {
  ContextState::of(core()).runtime().bus().set_dead_letter_hook(std::move(hook));
}

}  // namespace gyre
