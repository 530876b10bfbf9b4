#pragma once

#include <gyre/detail/alarm.hpp>
#include <gyre/future.hpp>

namespace gyre {
namespace detail {

Error timeout_error(Duration limit);

template <class T>
class Timeout final : public OperationOf<T>, private Alarm {
 public:
  Timeout(ContextCore& home, Future<T>&& input, Duration limit)
      : OperationOf<T>(&home), input_(std::move(input)), limit_(limit) {
    set(&home, after(home.now(), limit));
  }

 private:
  void begin(Operation::Start /*start*/) noexcept override {
    if (this->await(Futures::operation(input_))) {
      arm(*this->home(), deadline());
    } else {
      resume();
    }
  }

  void on_due() noexcept override {
    expired_ = true;
    input_.cancel();
  }

  void resume() noexcept override {
    disarm();
    Result<T> result = Futures::take(input_);
    if (expired_ && !result && result.error().code() == Errc::cancelled) result = timeout_error(limit_);
    this->complete(std::move(result));
  }

  Future<T> input_;
  Duration limit_;
  bool expired_ = false;
};

}  // namespace detail

template <class T>
Future<T> Future<T>::timeout(Duration limit) {
  if (is_ready()) return std::move(*this);
  detail::ContextCore* home = detail::Futures::context_after(*this);
  if (home == nullptr) {
    return Error(Errc::invalid_argument,
                 "timeout() needs a context to keep time, and this future has none; "
                 "Runtime::close() is limited by RuntimeOptions::deadline");
  }
  return detail::Futures::launch<detail::Timeout<T>>(*home, std::move(*this), limit);
}

}  // namespace gyre
