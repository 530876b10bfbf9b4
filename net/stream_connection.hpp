#pragma once

#include <gyre/net/socket.hpp>
#include <net/socket_stream.hpp>

namespace gyre::detail {

/// A connection whose bytes are a stream: what is behind a `net::Socket`.
///
/// Its descriptor can outlive both sides of the stream. Closing a socket with unread input resets it, which
/// drops what the kernel has yet to deliver. So unless the peer has ended its side, the socket lingers and
/// discards input until all that was written has been acknowledged.
class StreamConnection final : public SocketStream {
 public:
  struct Settings {
    std::optional<Duration> idle_timeout;
    bool half_open;
    net::QueueLimits queue;

    /// From the options of a server or a client. Throws if they cannot work.
    template <class Options>
    static Settings of(const Options& options) {
      return Settings{options.idle_timeout, options.half_open, options.queue}.checked();
    }

    [[nodiscard]] Settings checked() const;
  };

  static net::Socket make(ConnectionGroup& group, Transport transport, const Settings& settings);

  [[nodiscard]] std::string describe() const override;

  /// Whether a server's coroutine for this connection is under way.
  void set_served(bool is_served) noexcept;

 private:
  StreamConnection(ConnectionGroup& group, Transport transport, const Settings& settings);

  // As a connection.
  void drain() noexcept override;
  bool on_readable() noexcept override;
  void on_input(const Piece& piece) noexcept override;
  void on_output_moved() noexcept override;
  void on_deadline() noexcept override;
  [[nodiscard]] bool is_output_unfinished() const noexcept override { return !has_output_ended_; }

  // As a stream.
  void on_reader_changed() noexcept override;
  void put(std::string_view bytes, Content content) override;
  void on_last_write() noexcept override { close_what_has_ended(); }
  void on_abort() noexcept override { reset(); }

  void on_end_of_input() noexcept;
  void note_activity() noexcept;
  void close_if_drained() noexcept;
  void close_what_has_ended() noexcept;
  void linger(std::chrono::nanoseconds stalled_for) noexcept;
  bool has_kernel_moved_on() noexcept;

  bool is_half_open_ : 1;
  bool has_peer_ended_ : 1 = false;
  bool has_output_ended_ : 1 = false;
  bool has_delivered_ : 1 = false;
  bool is_served_ : 1 = false;
  bool is_draining_ : 1 = false;
  bool is_lingering_ : 1 = false;
  std::uint32_t backlog_seen_ : 24 = 0;  ///< The low bits of `unacknowledged` at the last look.
  std::chrono::nanoseconds idle_limit_;  ///< Zero for none.
};

}  // namespace gyre::detail
