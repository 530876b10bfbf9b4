#pragma once

#include <net/connection.hpp>
#include <net/stream.hpp>

namespace gyre::detail {

/// A connection that users hold as a stream: what a plain socket and a WebSocket share. With no handle left,
/// it lives on until its descriptor has closed.
class SocketStream : public Connection, public Stream {
 public:
  using Stream::context;

 protected:
  /// How long a socket that is closing waits for a peer that takes nothing of what it has yet to get.
  static constexpr std::chrono::nanoseconds closing_stall_limit = std::chrono::seconds(60);

  SocketStream(ConnectionGroup& group, Transport transport, net::QueueLimits limits)
      : Connection(group, std::move(transport)), Stream(Connection::context(), Sides::both, limits) {}

  void flush() noexcept final {
    Connection::flush();
    set_queued(output().size());
  }

  /// Follows each addition to the output.
  void note_output() noexcept {
    if (output().size() >= mark()) return flush();
    set_queued(output().size());
    if (has_unsent()) flush_soon();
  }

  /// Sends what the input's reader has written, unless that can leave together with other sockets' answers.
  void flush_answers() noexcept {
    if (!are_others_ready()) flush();
  }

  /// The bytes that the kernel holds until the peer has acknowledged them.
  [[nodiscard]] std::uint32_t unacknowledged() const noexcept {
    return peer().is_unix() ? 0 : detail::unacknowledged(descriptor());
  }

  void on_closed(const Result<>& outcome) noexcept override {
    if (!outcome) fail(outcome.error());
    end_remaining_work();
  }

 private:
  void send_queued() noexcept final { flush(); }
  [[nodiscard]] bool has_remaining_work() const noexcept final { return is_open(); }
};

}  // namespace gyre::detail
