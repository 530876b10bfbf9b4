#include <gyre/net/resolve.hpp>

#include <net/native_address.hpp>
#include <net/system_calls.hpp>
#include <runtime/os/system.hpp>
#include <runtime/runtime_core.hpp>

#include <deque>
#include <thread>

namespace gyre {
namespace detail {
namespace {

using Addresses = std::vector<net::SocketAddress>;

/// The lookups of one runtime. A lookup cannot be interrupted, so its thread is detached, holds nothing of
/// the runtime once its callers have given up, and ends when there is no more to look up. Callers that want
/// the same name share one lookup, so a name that hangs takes one thread. Any thread.
class Resolver : public std::enable_shared_from_this<Resolver> {
 public:
  Future<Addresses> ask(const Context& context, std::string host, int port) {
    const Question question(std::move(host), port);
    const std::uint64_t ticket = tickets_++;
    const Promise<Addresses> answer(
        context, [self = shared_from_this(), question, ticket] { self->give_up(question, ticket); });
    Future<Addresses> future = answer.future();
    if (future.is_ready()) return future;  // the context has ended

    const std::scoped_lock lock(mutex_);
    if (!callers_.contains(question)) {
      if (const Result<> started = add_thread(); !started) {
        answer.fail(started.error());
        return future;
      }
      queue_.push_back(question);
    }
    callers_[question].emplace(ticket, answer);
    return future;
  }

 private:
  using Question = std::pair<std::string, int>;
  using Callers = std::map<std::uint64_t, Promise<Addresses>>;

  static constexpr int most_threads = 64;

  /// With the lock held. It fails only if no thread is there to do the work.
  Result<> add_thread() {
    if (threads_ == most_threads) return {};
    try {
      std::thread([self = shared_from_this()] { self->work(); }).detach();
      ++threads_;
    } catch (const std::system_error& error) {
      if (threads_ == 0) return Error::from_errno(error.code().value(), "start thread gyre-resolver");
    }
    return {};
  }

  void give_up(const Question& question, std::uint64_t ticket) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = callers_.find(question); found != callers_.end()) found->second.erase(ticket);
  }

  void work() {
    set_system_thread_name("gyre-resolver");
    while (const std::optional<Question> question = take_question()) {
      const Result<Addresses> found = look_up(question->first, question->second, Lookup::by_name);
      for (const auto& [ticket, answer] : take_callers(*question)) answer.complete(found);
    }
  }

  /// With none, the thread ends.
  std::optional<Question> take_question() {
    const std::scoped_lock lock(mutex_);
    while (!queue_.empty()) {
      Question question = std::move(queue_.front());
      queue_.pop_front();
      if (!callers_[question].empty()) return question;
      callers_.erase(question);
    }
    --threads_;
    return std::nullopt;
  }

  Callers take_callers(const Question& question) {
    const std::scoped_lock lock(mutex_);
    return std::move(callers_.extract(question).mapped());
  }

  std::atomic<std::uint64_t> tickets_ = 0;
  std::mutex mutex_;
  std::map<Question, Callers> callers_;  ///< For each question that is queued or being looked up.
  std::deque<Question> queue_;
  int threads_ = 0;
};

}  // namespace
}  // namespace detail

Future<std::vector<net::SocketAddress>> net::resolve(const Context& context, std::string_view host,
                                                     int port) {
  if (const Result<> checked = detail::check_port(port, "resolve"); !checked) return checked.error();
  std::string name(host);
  Result<detail::Addresses> numeric = detail::look_up(name, port, detail::Lookup::numeric);
  if (numeric || numeric.error().code() != Errc::not_found) return numeric;
  return detail::ContextState::of(context).runtime().service<detail::Resolver>().ask(context, std::move(name),
                                                                                     port);
}

}  // namespace gyre
