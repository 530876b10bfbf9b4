#pragma once

// Every system call on a socket goes through here, and so do the differences between systems.
// Each socket is non-blocking and close-on-exec, and none raises SIGPIPE.

#include <gyre/net/server.hpp>
#include <gyre/net/socket_options.hpp>
#include <runtime/os/descriptor.hpp>
#include <runtime/os/uninterrupted.hpp>

#include <algorithm>
#include <cerrno>
#include <span>
#include <string_view>
#include <vector>

namespace gyre::detail {

enum class Lookup : bool { numeric, by_name };

/// At least one address. `by_name` may block for a long time.
Result<std::vector<net::SocketAddress>> look_up(const std::string& host, int port, Lookup kind);

/// The outcome of `bind(address)` for the first address of a name that this machine can use.
template <class F>
auto bind_first_usable(std::vector<net::SocketAddress> addresses, F bind) {
  // Clients try both kinds for a name, and only IPv4 is sure to be switched on for all of them.
  std::ranges::partition(addresses, [](const auto& address) { return !address.is_ipv6(); });
  for (auto address = addresses.begin();; ++address) {
    auto bound = bind(*address);
    // A taken port is a failure, never a reason to bind elsewhere.
    const std::error_code code = bound ? std::error_code() : bound.error().code();
    const bool is_unusable =
        code == std::errc::address_not_available || code == std::errc::address_family_not_supported;
    if (!is_unusable || address + 1 == addresses.end()) return bound;
  }
}

/// Where to listen or connect: an address, the path of a Unix socket, or a socket that listens already.
struct Endpoint {
  net::SocketAddress address = {};
  std::string path = {};
  std::optional<int> inherited = std::nullopt;

  static Endpoint of_path(std::string path);
  [[nodiscard]] std::string to_string() const;
  friend bool operator==(const Endpoint&, const Endpoint&) = default;
};

/// None if `errno` says why.
Descriptor open_socket(int family, int type) noexcept;
bool set_option(int socket, int level, int name, int value) noexcept;

/// An option that the kernel refuses is left out: that happens when the peer has gone, and the first read
/// will say so.
void configure(int socket, const net::SocketAddress& peer, const net::SocketOptions& options) noexcept;
Result<> check(const net::SocketOptions& options);

Result<net::SocketAddress> local_address_of(int socket);

struct ListeningSocket {
  Descriptor descriptor;
  Endpoint endpoint;  ///< With the port that the system chose, if it was asked to.
};

Result<ListeningSocket> listen_on(const Endpoint& endpoint, const net::ListenOptions& options);

/// A socket whose connection is made or has failed once it is writable. A failure starts with `action`.
Result<Descriptor> begin_connecting(const Endpoint& endpoint, const net::SocketOptions& options,
                                    std::string_view action);

/// The `errno` value that a connection has failed with, or zero.
int take_error(int socket) noexcept;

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
  int error = 0;         ///< The `errno` value of one that failed.
};

/// The outcome of a `call` that reads or writes.
template <class Call>
Transfer transfer(Call call) noexcept {
  const ssize_t size = uninterrupted(call);
  if (size >= 0) return {.status = Transfer::Status::done, .size = static_cast<std::size_t>(size)};
  if (errno == EAGAIN) return {.status = Transfer::Status::would_block};
  return {.status = Transfer::Status::failed, .error = errno};
}

Transfer receive_from(int socket, std::span<char> buffer) noexcept;

/// Sends as much as fits of `first` and then `second`, in one call.
Transfer send_to(int socket, std::string_view first, std::string_view second = {}) noexcept;

void shut_down_output(int socket) noexcept;

/// Makes closing drop what the kernel holds, and reset a TCP connection.
void reset_on_close(int socket) noexcept;

/// How much of what a TCP socket was given the peer has yet to acknowledge.
std::uint32_t unacknowledged(int socket) noexcept;

}  // namespace gyre::detail
