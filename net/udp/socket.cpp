#include <gyre/net/resolve.hpp>
#include <net/native_address.hpp>
#include <net/resource_stream.hpp>
#include <net/stream_read.hpp>
#include <net/udp/system_calls.hpp>
#include <runtime/context/watcher.hpp>

#include <fmt/format.h>

#include <deque>

namespace gyre {
namespace detail {
namespace {

/// A UDP socket as a stream whose pieces are datagrams.
class DatagramStream final : public ResourceStream, public Watcher {
 public:
  DatagramStream(ContextCore& context, Descriptor socket, const net::SocketAddress& address,
                 net::QueueLimits limits)
      : ResourceStream(context, Sides::both, limits),
        Watcher(context, std::move(socket), {}),
        address_(address) {}

  using Stream::context;
  [[nodiscard]] std::string describe() const override { return "the UDP socket on " + address_.to_string(); }
  [[nodiscard]] const net::SocketAddress& address() const noexcept { return address_; }

  Future<> send(std::string_view payload, const net::SocketAddress& to) {
    if (context().is_current() && !refuses_writes() && unsent_.empty()) {
      const Transfer sent = send_datagram(descriptor(), address_, payload, to);
      if (sent.status == Transfer::Status::done) return {};
      if (sent.status == Transfer::Status::failed) return failure_to_send(sent, to);
    }
    const Buffer datagram(sizeof to + payload.size());
    std::memcpy(datagram.room().data(), &to, sizeof to);
    payload.copy(datagram.room().data() + sizeof to, payload.size());
    return write({datagram.room().data(), datagram.room().size()});
  }

 private:
  [[nodiscard]] Error failure_to_send(const Transfer& sent, const net::SocketAddress& to) const {
    return Error::from_errno(sent.error,
                             fmt::format("send from {} to {}", address_.to_string(), to.to_string()));
  }

  void on_ready(Readiness readiness) noexcept override {
    if (readiness.unwatchable) {
      fail(Error(Errc::overloaded, describe() + " cannot be watched"), true);
      return on_abort();
    }
    if (readiness.write) send_unsent();
    if (readiness.read && is_open()) receive();
  }

  // Input.

  void receive() noexcept {
    if (!wants_input()) return set_interest({.write = interest().write});
    if (!unread_.empty()) return deliver_unread();
    for (const std::string_view datagram : receive_datagrams(descriptor())) {
      if (wants_input() && unread_.empty()) {
        deliver({.bytes = datagram});
      } else if (is_input_open()) {
        unread_.emplace_back(datagram);
      }
    }
    on_reader_changed();
  }

  void deliver_unread() noexcept {
    while (wants_input() && !unread_.empty()) {
      const net::Bytes datagram = std::move(unread_.front());
      unread_.pop_front();
      deliver({.bytes = datagram});
    }
  }

  void on_reader_changed() noexcept override {
    if (!wants_input()) return;
    set_interest({.read = true, .write = interest().write});
    if (!unread_.empty()) context().post([self = Ref(this)] { self->deliver_unread(); });
  }

  /// Datagrams have nothing to do with each other, so one that fails is no reason to lose the next.
  void on_data_handler_failed(const Error& error) noexcept override { report(&context(), error); }

  // Output.

  void on_overflow(const Error& /*error*/) override {}

  void put(std::string_view datagram, Content /*content*/) override {
    unsent_.emplace_back(datagram);
    unsent_size_ += datagram.size();
    interest().write ? set_queued(unsent_size_) : send_unsent();
  }

  void send_unsent() noexcept {
    while (!unsent_.empty()) {
      const net::SocketAddress to = peer_of_datagram(unsent_.front());
      const Transfer sent = send_datagram(descriptor(), address_, payload_of_datagram(unsent_.front()), to);
      if (sent.status == Transfer::Status::would_block) break;
      unsent_size_ -= unsent_.front().size();
      unsent_.pop_front();
      if (sent.status == Transfer::Status::failed) report(&context(), failure_to_send(sent, to));
    }
    set_interest({.read = interest().read, .write = !unsent_.empty()});
    set_queued(unsent_size_);
    if (!is_output_ending() || !unsent_.empty()) return;
    // Whoever waits for the close may bind the port again at once.
    close_descriptor([self = Ref(this)] {
      self->on_abort();
      self->end_output();
    });
  }

  /// The kernel makes room at the pace of the network, whatever any peer does, so this wait is short.
  void on_last_write() noexcept override {
    send_unsent();
    if (is_open()) while_sending_ = Ref(this);
  }

  void on_abort() noexcept override {
    close_descriptor();
    leave_context();
    unread_.clear();
    unsent_.clear();
    while_sending_ = {};
  }

  net::SocketAddress address_;
  std::deque<net::Bytes, CachedAllocator<net::Bytes>> unread_;  ///< The rest of a batch.
  std::deque<net::Bytes, CachedAllocator<net::Bytes>> unsent_;
  std::size_t unsent_size_ = 0;
  Ref<DatagramStream> while_sending_;
};

DatagramStream& datagrams_of(const net::Reader& reader) {
  return static_cast<DatagramStream&>(stream_of(reader));
}

net::Datagram keep_datagram(const Piece& piece) {
  return {.bytes = net::Bytes(payload_of_datagram(piece.bytes)), .from = peer_of_datagram(piece.bytes)};
}

void change_membership(const DatagramStream& socket, Membership change, std::string_view host,
                       const std::string& interface) {
  if (!socket.check_caller("join() or leave()") || !socket.is_open()) {
    throw Error(Errc::closed, socket.describe() + " has closed");
  }
  const net::SocketAddress group(host, socket.address().port());
  if (!group.is_multicast())
    throw Error(Errc::invalid_argument, fmt::format("{:?} is not a multicast address", host));
  const std::string any = group.is_ipv6() ? "::" : "0.0.0.0";
  if (socket.address().host() != any && socket.address() != group) {
    throw Error(Errc::invalid_argument,
                fmt::format("{} would get nothing from {}: bind it to {} or to the group", socket.describe(),
                            host, any));
  }
  change_membership(socket.descriptor(), change, group, interface).value();
}

Future<net::UdpSocket> open_on_context(Context context, net::UdpOptions options) {
  check(options.queue).value();
  check(net::SocketOptions{.send_buffer = options.send_buffer, .receive_buffer = options.receive_buffer})
      .value();
  std::vector<net::SocketAddress> addresses = co_await net::resolve(context, options.host, options.port);
  Descriptor socket = bind_first_usable(std::move(addresses), [&](const auto& each) {
                        return bind_udp(each, options);
                      }).value();
  const net::SocketAddress bound = local_address_of(socket.get()).value();
  const auto stream =
      ResourceStream::make<DatagramStream>(core_of(context), std::move(socket), bound, options.queue).value();
  co_return Access::make<net::UdpSocket>(Access::make<net::Reader>(*stream));
}

}  // namespace
}  // namespace detail

namespace net {

using detail::datagrams_of;

Future<Datagram> UdpSocket::receive() const {
  return detail::StreamRead<Datagram, detail::keep_datagram, Datagram>::start(datagrams_of(state_),
                                                                              "receive()");
}

Future<> UdpSocket::send(std::string_view bytes, const SocketAddress& to) const {
  return datagrams_of(state_).send(bytes, to);
}

void UdpSocket::join(std::string_view group, const std::string& interface) const {
  change_membership(datagrams_of(state_), detail::Membership::join, group, interface);
}

void UdpSocket::leave(std::string_view group, const std::string& interface) const {
  change_membership(datagrams_of(state_), detail::Membership::leave, group, interface);
}

const SocketAddress& UdpSocket::address() const { return datagrams_of(state_).address(); }

int UdpSocket::native_descriptor() const {
  const detail::DatagramStream& socket = datagrams_of(state_);
  return socket.check_caller("native_descriptor()") ? socket.descriptor() : -1;
}

Future<UdpSocket> open_udp(const Context& context, UdpOptions options) {
  return context.spawn(
      [context, options = std::move(options)] { return detail::open_on_context(context, options); });
}

}  // namespace net
}  // namespace gyre
