#include <gyre/runtime.hpp>

#include <runtime/bus/epoch.hpp>
#include <runtime/runtime_core.hpp>

#include <fmt/format.h>

namespace gyre {
namespace detail {
namespace {

/// Sets up what a thread would otherwise set up in its first handler.
[[gnu::noinline]] void warm_this_thread() {
  constexpr std::size_t page = 4096;
  std::array<volatile char, 16 * page> stack;
  for (std::size_t index = stack.size(); index > 0; index -= page) stack[index - 1] = 0;
  prepare_block_lists();
  const ReadSection takes_a_slot;
}

/// Completes its promise when the last thread has let go of it.
struct Completion {
  explicit Completion(Promise<> done) noexcept : promise(std::move(done)) {}
  Completion(const Completion&) = delete;
  Completion& operator=(const Completion&) = delete;
  ~Completion() { promise.complete(); }
  Promise<> promise;
};

}  // namespace
}  // namespace detail

Future<> Runtime::warm_up(WarmUpOptions options) const {
  if (options.workers < 0) {
    return state_->failed_for_caller<void>(
        Error(Errc::invalid_argument,
              fmt::format("warm_up: workers must not be negative, as {} is", options.workers)));
  }
  if (state_->is_closing()) return Error(Errc::closed, "warm_up: the runtime is closed");

  const auto completion = std::make_shared<detail::Completion>(state_->promise_for_caller<void>());
  Future<> done = completion->promise.future();
  const auto warm = [completion](auto step) {
    try {
      step();
    } catch (...) {
      completion->promise.fail(Error::from_exception());
    }
  };
  warm([&] {
    detail::warm_this_thread();
    detail::reserve_blocks(options.memory);
    for (const auto& pool : state_->pools().all()) {
      pool->start_ahead(options.workers, [warm] { warm(detail::warm_this_thread); }).value();
    }
  });
  for (const auto& lane : state_->lanes()) {
    const Context context = detail::ContextState::make(*state_, *lane, {});
    context.run_on_context([warm, completion, context, &loop = lane->loop()] {
      warm([&] {
        detail::warm_this_thread();
        loop.reserve_queue();
        // Timers that are due together make the wheel's heap grow.
        constexpr int timers = 256;
        for (int index = 0; index < timers; ++index)
          context.set_timer(std::chrono::seconds(0), [completion] {});
      });
    });
  }
  return done;
}

}  // namespace gyre
