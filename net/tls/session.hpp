#pragma once

#include <gyre/net/tls.hpp>
#include <net/system_calls.hpp>

namespace gyre::detail {

/// TLS on one socket, after the handshake. It stands in for the system calls, and only the socket's context
/// touches it. A transfer that fails with no `error` is explained by `failure`.
class TlsSession {
 public:
  virtual ~TlsSession() = default;

  /// While it `has_input`, this leaves the socket alone. It may leave something unsent.
  virtual Transfer receive(int socket, std::span<char> buffer) noexcept = 0;

  /// Whether `receive` has more to say, though the socket may not be readable.
  [[nodiscard]] virtual bool has_input() const noexcept = 0;

  /// Sends what is unsent, and then takes what it can of `first` and `second`. `would_block` means that
  /// nothing has moved; `done` with no size, that only what was unsent has.
  virtual Transfer send(int socket, std::string_view first, std::string_view second) noexcept = 0;

  /// Whether it holds records that the kernel had no room for.
  [[nodiscard]] virtual bool has_unsent() const noexcept = 0;

  /// Adds `close_notify` to what is unsent, the first time that it is called.
  virtual void end_output() noexcept = 0;

  /// Whether the input ended without `close_notify`, so that someone else may have cut it.
  [[nodiscard]] virtual bool was_cut_short() const noexcept = 0;

  [[nodiscard]] virtual std::string failure() const = 0;
  [[nodiscard]] virtual net::TlsInfo info() const = 0;
};

}  // namespace gyre::detail
