#include <net/udp/system_calls.hpp>

#include <net/native_address.hpp>

#include <fmt/format.h>
#include <net/if.h>

#include <cerrno>

namespace gyre::detail {
namespace {

constexpr std::size_t batch_size = 32;

#ifdef __APPLE__
// macOS takes one datagram in each call.
struct Received {
  msghdr msg_hdr;
  std::size_t msg_len;
};

ssize_t receive_many(int socket, std::span<Received> messages) noexcept {
  ssize_t count = 0;
  for (Received& message : messages) {
    const ssize_t size = ::recvmsg(socket, &message.msg_hdr, 0);
    if (size < 0) break;
    message.msg_len = static_cast<std::size_t>(size);
    ++count;
  }
  return count;
}
#else
using Received = mmsghdr;

ssize_t receive_many(int socket, std::span<Received> messages) noexcept {
  return ::recvmmsg(socket, messages.data(), static_cast<unsigned>(messages.size()), 0, nullptr);
}
#endif

/// One thread's room for a batch. Only the pages that datagrams reach are ever touched.
struct Batch {
  /// Larger than any datagram, and no power of two, so that the slots do not share cache sets.
  static constexpr std::size_t slot_size = 64UZ * 1024 + 192;

  Batch() noexcept {  // NOLINT(cppcoreguidelines-pro-type-member-init): `slots` stays untouched
    for (std::size_t index = 0; index < batch_size; ++index) {
      payloads[index] = {.iov_base = slots[index].data() + sizeof(net::SocketAddress),
                         .iov_len = slot_size - sizeof(net::SocketAddress)};
      msghdr& header = messages[index].msg_hdr;
      header.msg_name = senders[index].get();
      header.msg_namelen = sizeof(sockaddr_storage);
      header.msg_iov = &payloads[index];
      header.msg_iovlen = 1;
    }
  }

  std::array<Received, batch_size> messages{};
  std::array<iovec, batch_size> payloads{};
  std::array<NativeAddress, batch_size> senders;
  std::array<std::string_view, batch_size> datagrams;
  std::array<std::array<char, slot_size>, batch_size> slots;
};

/// Zero for no name.
Result<unsigned> index_of(const std::string& interface) {
  const unsigned index = interface.empty() ? 0 : ::if_nametoindex(interface.c_str());
  if (index != 0 || interface.empty()) return index;
  return Error(Errc::not_found, fmt::format("there is no network interface called {:?}", interface));
}

/// False if `errno` says why.
bool set_multicast_options(int socket, bool is_ipv6, const net::MulticastOptions& options,
                           int interface) noexcept {
  const int loops = options.loopback ? 1 : 0;
  if (is_ipv6) {
#ifdef IPV6_MULTICAST_ALL
    set_option(socket, IPPROTO_IPV6, IPV6_MULTICAST_ALL, 0);
#endif
    return set_option(socket, IPPROTO_IPV6, IPV6_MULTICAST_HOPS, options.hops) &&
           set_option(socket, IPPROTO_IPV6, IPV6_MULTICAST_LOOP, loops) &&
           (interface == 0 || set_option(socket, IPPROTO_IPV6, IPV6_MULTICAST_IF, interface));
  }
#ifdef IP_MULTICAST_ALL
  // Or Linux delivers the groups that other sockets joined.
  set_option(socket, IPPROTO_IP, IP_MULTICAST_ALL, 0);
#endif
  ip_mreqn way{};
  way.imr_ifindex = interface;
  return set_option(socket, IPPROTO_IP, IP_MULTICAST_TTL, options.hops) &&
         set_option(socket, IPPROTO_IP, IP_MULTICAST_LOOP, loops) &&
         (interface == 0 || ::setsockopt(socket, IPPROTO_IP, IP_MULTICAST_IF, &way, sizeof way) == 0);
}

}  // namespace

Result<Descriptor> bind_udp(const net::SocketAddress& address, const net::UdpOptions& options) {
  const Result<unsigned> interface = index_of(options.multicast.interface);
  if (!interface) return interface.error();
  const std::string action = "bind UDP " + address.to_string();
  NativeAddress native(address);
  Descriptor socket = open_socket(native.get()->sa_family, SOCK_DGRAM);
  const auto set_if_wanted = [&](int name, int value) {
    return value == 0 || set_option(socket.get(), SOL_SOCKET, name, value);
  };
  const int reuses = options.reuse_port ? 1 : 0;
  if (socket && set_if_wanted(SO_REUSEADDR, reuses) && set_if_wanted(SO_REUSEPORT, reuses) &&
      set_if_wanted(SO_BROADCAST, options.broadcast ? 1 : 0) &&
      set_if_wanted(SO_SNDBUF, options.send_buffer) && set_if_wanted(SO_RCVBUF, options.receive_buffer) &&
      (!address.is_ipv6() || set_option(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0)) &&
      set_multicast_options(socket.get(), address.is_ipv6(), options.multicast,
                            static_cast<int>(interface.value())) &&
      ::bind(socket.get(), native.get(), native.size()) == 0) {
    return socket;
  }
  return Error::from_errno(errno, action);
}

std::span<const std::string_view> receive_datagrams(int socket) noexcept {
  thread_local const std::unique_ptr<Batch> batch = std::make_unique<Batch>();
  // A socket that is not connected has no lasting errors, so a failure is as good as nothing.
  const auto count = static_cast<std::size_t>(std::max<ssize_t>(receive_many(socket, batch->messages), 0));
  for (std::size_t index = 0; index < count; ++index) {
    const net::SocketAddress sender = batch->senders[index].to_address();
    char* slot = batch->slots[index].data();
    std::memcpy(slot, &sender, sizeof sender);
    batch->datagrams[index] = {slot,
                               sizeof sender + static_cast<std::size_t>(batch->messages[index].msg_len)};
    batch->messages[index].msg_hdr.msg_namelen = sizeof(sockaddr_storage);
  }
  return std::span(batch->datagrams).first(count);
}

Transfer send_datagram(int socket, const net::SocketAddress& bound, std::string_view payload,
                       const net::SocketAddress& to) noexcept {
  NativeAddress target = bound.is_ipv6() ? NativeAddress::as_ipv6(to) : NativeAddress(to);
  return transfer(
      [&] { return ::sendto(socket, payload.data(), payload.size(), 0, target.get(), target.size()); });
}

Result<> change_membership(int socket, Membership change, const net::SocketAddress& group,
                           const std::string& interface) {
  const Result<unsigned> index = index_of(interface);
  if (!index) return index.error();
  const bool joins = change == Membership::join;
  const std::string action = fmt::format("{} the group {}", joins ? "join" : "leave", group.host());
  NativeAddress native(group);
  group_req request{};
  request.gr_interface = index.value();
  std::memcpy(&request.gr_group, native.get(), native.size());
  if (::setsockopt(socket, group.is_ipv6() ? IPPROTO_IPV6 : IPPROTO_IP,
                   joins ? MCAST_JOIN_GROUP : MCAST_LEAVE_GROUP, &request, sizeof request) == 0) {
    return {};
  }
  return Error::from_errno(errno, action);
}

}  // namespace gyre::detail
