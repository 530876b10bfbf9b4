#pragma once

#include <http/buffer_share.hpp>
#include <http/upgrade.hpp>
#include <http/websocket/frame.hpp>
#include <net/socket_stream.hpp>

#include <map>

namespace gyre::detail::websocket {

/// What both sides' options say about a socket.
struct Settings {
  std::size_t max_message;
  std::optional<Duration> ping_interval;
  Duration close_timeout;
  net::QueueLimits queue;

  template <class Options>
  static Settings of(const Options& options) noexcept {
    return {options.max_message, options.ping_interval, options.close_timeout, options.queue};
  }
};

/// Throws if these cannot work.
void check_options(const Settings& settings, const std::vector<std::string>& protocols);

/// A connection whose messages are a stream: what is behind an `http::WebSocket`.
///
/// Control frames are handled whether or not anybody reads, up to the first message that nobody wants. The
/// input is then held: the rest of that read waits in `unread_`, and all else with the kernel.
///
/// The stream's output ends when the close frame is with the kernel, and its input when the peer's has come.
/// The descriptor stays until the peer has ended its side too, since closing it earlier could reset it and
/// destroy what the peer has yet to read.
class FrameConnection final : public SocketStream {
 public:
  /// A message that has come in part counts as `share`.
  static http::WebSocket make(Upgrade upgrade, Role role, const Settings& settings, std::string protocol,
                              BufferShare share = {});

  // Any thread.

  [[nodiscard]] std::string describe() const override;
  [[nodiscard]] std::string_view protocol() const noexcept { return protocol_; }
  using Stream::stop_writes;

  /// Once both sides have ended: the peer's status, or the one for its violation. It no longer changes.
  [[nodiscard]] const std::optional<http::CloseStatus>& status() const noexcept { return status_; }

  // On the context.

  /// From now on messages are discarded. Unless another came first, `status` is for the close frame.
  void prepare_to_close(http::CloseStatus status) noexcept;
  Future<> ping();

 private:
  FrameConnection(Upgrade upgrade, Role role, const Settings& settings, std::string protocol,
                  BufferShare share);

  // As a connection.
  void drain() noexcept override;
  bool on_readable() noexcept override;
  void on_input(const Piece& piece) noexcept override;
  void on_output_moved() noexcept override;
  void on_deadline() noexcept override;
  void on_closed(const Result<>& outcome) noexcept override;

  // As a stream.
  void on_reader_changed() noexcept override;
  void put(std::string_view bytes, Content content) override;
  void on_last_write() noexcept override;
  void on_abort() noexcept override;

  [[nodiscard]] bool discards_messages() const noexcept { return is_discarding_ || !is_input_open(); }
  void advance(std::string_view fresh) noexcept;
  void queue_advance() noexcept;
  void handle(FrameDecoder::Step& step) noexcept;
  void on_pong(std::string_view payload) noexcept;
  void on_close_frame(http::CloseStatus status) noexcept;
  void on_violation(http::CloseStatus status) noexcept;
  void stop_decoding() noexcept;

  void send_owed_frames() noexcept;
  void send_close(const std::optional<http::CloseStatus>& status) noexcept;
  void close_what_has_ended() noexcept;
  bool has_peer_moved() noexcept;
  void give_up() noexcept;

  FrameDecoder decoder_;
  BufferShare share_;
  ByteQueue unread_;
  std::string protocol_;
  std::optional<http::CloseStatus> own_status_;
  std::optional<http::CloseStatus> status_;

  // While the output is above its mark, only the latest ping and pong are kept (RFC 6455, section 5.5.3).
  std::optional<net::Bytes> owed_pong_;
  std::uint64_t latest_ping_ = 0;  ///< Each ping carries its number.
  std::map<std::uint64_t, Promise<>> waiting_for_pong_;

  std::chrono::nanoseconds ping_interval_;  ///< Zero for none.
  std::chrono::nanoseconds close_timeout_;
  std::chrono::nanoseconds stalled_for_{};
  std::uint32_t unacknowledged_ = 0;  ///< At the last deadline.

  Role role_;
  bool owes_ping_ = false;
  bool has_sign_of_life_ = true;  ///< Since the last deadline.
  bool is_held_ = false;
  bool is_advance_queued_ = false;
  bool is_discarding_ = false;
  bool is_decoding_ = true;
  bool is_closing_ = false;  ///< The last frame has been queued.
  bool has_peer_ended_ = false;
  bool has_shut_down_ = false;
};

inline FrameConnection& connection_of(const net::Reader& socket) {
  return static_cast<FrameConnection&>(stream_of(socket));
}

}  // namespace gyre::detail::websocket
