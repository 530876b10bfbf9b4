#pragma once

#include <runtime/context/context_state.hpp>

#include <algorithm>

namespace gyre::detail {

/// How the layers above count, for `Runtime::metrics`. It is one pointer, good for as long as the context is.
/// Any thread. On the context's loop each call is a plain addition, and elsewhere an atomic one.
class Counters {
 public:
  explicit Counters(ContextCore& context) noexcept : loop_(&ContextState::of(context).loop()) {}

  /// For accepted and outgoing connections alike.
  void connection_opened() const noexcept { add(Counted::open_connections, 1); }
  void connection_closed() const noexcept { add(Counted::open_connections, -1); }

  void connection_accepted() const noexcept { add(Counted::accepted_connections, 1); }

  /// A server has read a request's head.
  void http_request() const noexcept { add(Counted::http_requests, 1); }

  /// A server has written a response's head.
  void http_response(int status) const noexcept {
    add(static_cast<Counted>(static_cast<int>(Counted::http_1xx) + std::clamp(status / 100, 1, 5) - 1), 1);
  }

 private:
  void add(Counted what, std::int64_t amount) const noexcept {
    if (this_thread.executor == loop_) [[likely]] {
      loop_->counts().add_on_loop(what, amount);
    } else {
      loop_->counts().add_from_elsewhere(what, amount);
    }
  }

  Loop* loop_;
};

}  // namespace gyre::detail
