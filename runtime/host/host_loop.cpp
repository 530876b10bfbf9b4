#include <gyre/host_loop.hpp>

#include <runtime/host/host_thread.hpp>
#include <runtime/host/hosted_loop.hpp>
#include <runtime/loop/time_source.hpp>

#include <fmt/format.h>

namespace gyre {
namespace {

void require_own_thread(const detail::HostedLoop& loop, std::string_view call) {
  if (detail::this_thread.executor != nullptr) {
    throw Error(Errc::wrong_thread, fmt::format("HostLoop::{}() cannot be called in a handler", call));
  }
  if (!detail::is_hosted_here(loop)) {
    throw Error(Errc::wrong_thread, fmt::format("HostLoop::{}() is for the thread that made the loop", call));
  }
}

}  // namespace

HostLoop::HostLoop() {
  if (detail::this_thread_role() != nullptr) {
    throw Error(Errc::wrong_thread, "a HostLoop needs a plain thread, not a handler or a blocking job");
  }
  state_ = detail::make_hosted_loop();
}

HostLoop::~HostLoop() { detail::end_hosted_loop(state_); }

bool HostLoop::run_turn(Duration timeout) {
  require_own_thread(*state_, "run_turn");
  const auto loop = state_;  // a handler may destroy this object
  return loop->run_turn(timeout.count() > 0 ? detail::after(detail::real_now(), timeout) : TimePoint());
}

void HostLoop::run_until_ready(detail::Operation* operation) {
  require_own_thread(*state_, "run_until");
  detail::drive_until_ready(operation);
}

int HostLoop::descriptor() const noexcept { return state_->poller()->descriptor(); }

std::optional<TimePoint> HostLoop::next_deadline() const {
  require_own_thread(*state_, "next_deadline");
  const TimePoint deadline = state_->next_deadline();
  return deadline != TimePoint::max() ? std::optional(deadline) : std::nullopt;
}

}  // namespace gyre
