#pragma once

// Every system call on a UDP socket, and the differences between systems.

#include <gyre/net/udp.hpp>
#include <net/system_calls.hpp>

namespace gyre::detail {

Result<Descriptor> bind_udp(const net::SocketAddress& address, const net::UdpOptions& options);

/// What the kernel has, up to a batch, each behind its sender's address. The views live until the thread's
/// next call.
std::span<const std::string_view> receive_datagrams(int socket) noexcept;

/// `bound` is the socket's own address.
Transfer send_datagram(int socket, const net::SocketAddress& bound, std::string_view payload,
                       const net::SocketAddress& to) noexcept;

enum class Membership : bool { leave, join };
Result<> change_membership(int socket, Membership change, const net::SocketAddress& group,
                           const std::string& interface);

}  // namespace gyre::detail
