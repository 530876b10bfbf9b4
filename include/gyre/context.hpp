#pragma once

#include <gyre/callback.hpp>
#include <gyre/detail/blocking_job.hpp>
#include <gyre/future.hpp>
#include <gyre/timer.hpp>
#include <gyre/turn_hook.hpp>

#include <string>
#include <string_view>
#include <typeinfo>

namespace gyre {

class Bus;
class Context;

namespace detail {
inline ContextCore& core_of(const Context& context);
[[noreturn]] void throw_moved_from(const char* type);
}  // namespace detail

/// Gets the failures that nobody observed: exceptions that left a handler, and failed futures that were
/// dropped.
using ExceptionHandler = Callback<void(const Error&)>;

/// A handle to a context, which runs its handlers one at a time, in order. The context owns its timers,
/// servers, futures and coroutines, and they end when it does.
///
/// Any thread may call any member. Each handler may be a coroutine; its closure lives until that has ended.
class Context {
 public:
  /// The context whose handler is running on this thread, if any.
  static std::optional<Context> current();

  /// Queues `handler()`. It never runs inline, and each sender's handlers keep their order.
  /// True if it will run; false once the context has ended.
  template <class F>
  bool run_on_context(F handler) const {
    static_assert(std::is_invocable_v<F&>, "run_on_context() takes a function with no parameters");
    if constexpr (detail::ReturnsFuture<F>) {
      return core().submit([handler = std::move(handler)]() mutable { run_to_end(std::move(handler)); });
    } else {
      return core().submit(std::move(handler));
    }
  }

  /// Queues `function()`, typically a coroutine, and gives its outcome. Cancelling the future cancels it.
  template <class F>
  auto spawn(F function) const {
    static_assert(std::is_invocable_v<F&>, "spawn() takes a function that starts the work, not a future");
    Future<> now;
    return detail::then_on(&core(), now, std::move(function));
  }

  /// Calls `handler()` or `handler(timer)` once, no sooner than `delay` from now. A delay of zero or less
  /// means the next turn. A context that is ending gives a timer that never fires.
  template <class F>
  Timer set_timer(Duration delay, F handler) const {
    return detail::start_timer(core(), delay, {}, handler);
  }

  /// Calls `handler()` or `handler(timer)` at a fixed rate. Ticks that pass while the context is busy, or
  /// while a coroutine handler is still waiting, are skipped. Throws unless `period` is above zero.
  template <class F>
  Timer set_periodic(Duration period, F handler) const {
    return set_periodic(period, period, std::move(handler));
  }

  /// As above, with the first tick after `first_delay`.
  template <class F>
  Timer set_periodic(Duration first_delay, Duration period, F handler) const {
    check_period(period);
    return detail::start_timer(core(), first_delay, period, handler);
  }

  /// Calls `hook()` in every turn of its loop, for a feed that has no descriptor, such as shared memory. The
  /// hook says whether it found work. If so, the next turn follows at once; if not, the loop may sleep for up
  /// to `longest_sleep`. It ends as a timer does. Throws for a worker context.
  TurnHook on_each_turn(Callback<bool()> hook, Duration longest_sleep = std::chrono::milliseconds(1)) const;

  /// Ready no sooner than `delay` from now. Cancelling ends it at once.
  [[nodiscard]] Future<> sleep(Duration delay) const;

  /// The time on the runtime's clock.
  [[nodiscard]] TimePoint now() const { return core().now(); }

  /// Runs `job()` or `job(stop_flag)` on a pool thread, beside the context's handlers, and gives its outcome.
  /// Cancelling removes a job that has not started. One that has gets its `StopFlag` set, and is waited for.
  template <class F>
  auto execute_blocking(F job, BlockingOptions options = {}) const {
    return detail::Futures::launch<detail::BlockingCall<F>>(core(), std::move(job), std::move(options));
  }

  /// The runtime's event bus, with this context as the home of its consumers. The reference is good for as
  /// long as this handle is.
  [[nodiscard]] const Bus& bus() const&;
  [[nodiscard]] Bus bus() const&&;

  /// Stores a value under `key` until the context ends, in place of any other. A C string becomes a string.
  template <class T>
  void put(std::string_view key, T value) const {
    using Kept =
        std::conditional_t<std::is_same_v<T, const char*> || std::is_same_v<T, char*>, std::string, T>;
    static_assert(std::is_copy_constructible_v<Kept>, "get() gives copies: put a std::shared_ptr instead");
    put_erased(key, std::make_shared<const Kept>(std::move(value)), typeid(Kept));
  }

  /// A copy of the value under `key`, if there is one. Throws if it is not a `T`.
  template <class T>
  [[nodiscard]] std::optional<T> get(std::string_view key) const {
    const std::shared_ptr<const void> value = get_erased(key, typeid(T));
    if (!value) return std::nullopt;
    return *static_cast<const T*>(value.get());
  }

  /// Removes the value under `key`, and says whether there was one.
  bool remove(std::string_view key) const;

  /// Sets the handler, which runs on this context, for its unobserved failures. Without one they go to the
  /// runtime's.
  void on_exception(ExceptionHandler handler) const;

  /// Whether the caller is a handler of this context, and so may touch what belongs to it.
  [[nodiscard]] bool is_current() const { return core().is_current(); }

  /// Whether its handlers run on pool threads, and so may block.
  [[nodiscard]] bool is_worker() const;

  /// Whether it has stopped taking handlers.
  [[nodiscard]] bool has_ended() const { return core().phase() >= detail::Phase::sealed; }

  /// The number of the loop that runs it or, for a worker context, watches its sockets and timers. It is -1
  /// on `gyre-futures`, the thread of the futures that plain threads get.
  [[nodiscard]] int loop_index() const;

  /// The id of its verticle's deployment; empty if it has no verticle.
  [[nodiscard]] std::string deployment_id() const;

  /// Whether two handles refer to one context.
  friend bool operator==(const Context&, const Context&) = default;

 private:
  friend struct detail::Access;
  friend detail::ContextCore& detail::core_of(const Context& context);

  explicit Context(detail::Ref<detail::ContextCore> state) noexcept : state_(std::move(state)) {}

  [[nodiscard]] detail::ContextCore& core() const {
    if (!state_) [[unlikely]]
      detail::throw_moved_from("Context");
    return *state_;
  }

  template <class F>
  static Future<> run_to_end(F handler) {
    const auto result = co_await handler().result();
    if (!result) detail::report(detail::current_context(), result.error());
  }

  static void check_period(Duration period);
  void put_erased(std::string_view key, std::shared_ptr<const void> value, const std::type_info& type) const;
  [[nodiscard]] std::shared_ptr<const void> get_erased(std::string_view key,
                                                       const std::type_info& type) const;

  detail::Ref<detail::ContextCore> state_;
};

inline detail::ContextCore& detail::core_of(const Context& context) { return context.core(); }

/// Whether the calling thread is running an event loop, and so must not block.
[[nodiscard]] bool on_loop_thread() noexcept;

/// Whether the calling thread belongs to a worker pool.
[[nodiscard]] bool on_worker_thread() noexcept;

/// The calling thread's name, as the log shows it. The view lives until the thread ends or calls this again.
[[nodiscard]] std::string_view thread_name();

}  // namespace gyre
