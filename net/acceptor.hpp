#pragma once

#include <gyre/callback.hpp>
#include <gyre/detail/alarm.hpp>
#include <gyre/detail/resource.hpp>
#include <net/system_calls.hpp>
#include <runtime/context/watcher.hpp>

namespace gyre::detail {

/// Takes connections off a listening socket, a few in each turn. Only its context touches it.
class Acceptor final : private Watcher, private Alarm, private Resource {
 public:
  using Sink = Callback<void(AcceptedSocket)>;

  /// On a context that is ending, it closes at once. When `has_room` says no, it waits for `resume`.
  Acceptor(ContextCore& context, ListeningSocket socket, Callback<bool()> has_room, Sink sink);
  ~Acceptor() override { close(); }

  void resume() { set_interest({.read = true}); }
  Future<> close() override;

 private:
  void on_ready(Readiness readiness) noexcept override;
  void on_due() noexcept override { resume(); }
  void back_off(int error) noexcept;

  ContextPin pin_;
  std::string name_;
  Callback<bool()> has_room_;
  Sink sink_;
  TimePoint next_warning_;
};

}  // namespace gyre::detail
