#pragma once

#include <gyre/context.hpp>
#include <net/tls/openssl.hpp>
#include <net/transport.hpp>

namespace gyre::detail {

/// OpenSSL never touches the socket: it reads records from a view and writes them to a queue. So no write of
/// its has to be repeated, none raises SIGPIPE, and many records leave in one system call.
class OpenSslSession final : public TlsSession, public Cached {
 public:
  /// `keep_alive` is what the callbacks of `ssl` use.
  OpenSslSession(Owned<SSL> ssl, std::shared_ptr<const void> keep_alive);

  /// Gives `transport` back with `session` in it. A failure names the peer as `name`.
  static Future<Transport> handshake(Context context, Transport transport,
                                     std::unique_ptr<OpenSslSession> session, Duration limit,
                                     std::string name);

  Transfer receive(int socket, std::span<char> buffer) noexcept override;
  [[nodiscard]] bool has_input() const noexcept override;
  Transfer send(int socket, std::string_view first, std::string_view second) noexcept override;
  [[nodiscard]] bool has_unsent() const noexcept override { return !unsent_.empty(); }
  void end_output() noexcept override;
  [[nodiscard]] bool was_cut_short() const noexcept override { return input_ == Input::cut_short; }
  [[nodiscard]] std::string failure() const override { return failure_; }
  [[nodiscard]] net::TlsInfo info() const override;

 private:
  enum class Input : std::uint8_t { open, ended, cut_short, failed };

  static const BIO_METHOD* memory_method();
  Future<> run_handshake(Context context, Transport& transport);
  bool advance_handshake();
  std::size_t decrypt(std::span<char> buffer) noexcept;
  bool encrypt(std::string_view bytes) noexcept;
  Transfer send_unsent(int socket) noexcept;
  void note_failure() noexcept;

  std::shared_ptr<const void> keep_alive_;
  Owned<SSL> ssl_;
  std::string_view records_;  ///< What OpenSSL may read, during a call.
  ByteQueue unread_;          ///< Records that are left over from a call.
  ByteQueue unsent_;
  std::string failure_;
  Input input_ = Input::open;
  bool has_told_end_ = false;
  bool has_ended_output_ = false;
};

}  // namespace gyre::detail
