#pragma once

// Every system call on a socket goes through here, and so do the differences between systems.
// Each socket is non-blocking and close-on-exec, and none raises SIGPIPE.

#include <gyre/net/socket_address.hpp>
#include <gyre/result.hpp>
#include <runtime/os/descriptor.hpp>

#include <span>
#include <string_view>

namespace gyre::detail {

struct ListeningSocket {
  Descriptor descriptor;
  net::SocketAddress address;  ///< With the port that the system chose, if it was asked to.
};

Result<ListeningSocket> listen_on(const net::SocketAddress& address);

struct AcceptedSocket {
  Descriptor descriptor;  ///< None if `error` says why.
  net::SocketAddress peer;
  int error = 0;
};

AcceptedSocket accept_from(int listener) noexcept;

struct Transfer {
  enum class Status : std::uint8_t { done, would_block, failed };

  Status status;
  std::size_t size = 0;  ///< A receive that is done with none has met the end of the input.
};

Transfer receive_from(int socket, std::span<char> buffer) noexcept;

/// Sends as much as fits of `first` and then `second`, in one call.
Transfer send_to(int socket, std::string_view first, std::string_view second = {}) noexcept;

void shut_down_output(int socket) noexcept;

}  // namespace gyre::detail
