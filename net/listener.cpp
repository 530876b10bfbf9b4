#include <net/listener.hpp>

#include <net/acceptor.hpp>
#include <net/resolver.hpp>
#include <runtime/runtime_core.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace gyre::detail {
namespace {

/// The ports that one runtime listens on.
struct PortTable {
  std::mutex mutex;  ///< Also guards the members of every port.
  std::vector<std::shared_ptr<SharedPort>> ports;
};

bool are_of_one_deployment(const Context& left, const Context& right) {
  const auto& deployment = ContextState::of(left).deployment();
  return deployment && deployment == ContextState::of(right).deployment();
}

}  // namespace

/// A listening socket and the servers that share it. It accepts on a context of its own, so that any of them
/// can leave first. Any thread.
class SharedPort : public std::enable_shared_from_this<SharedPort> {
 public:
  SharedPort(PortTable& table, Context context, const net::SocketAddress& address)
      : table_(table), context_(std::move(context)), address_(address) {}

  static Result<> join(const std::shared_ptr<Listener>& listener, const net::SocketAddress& address,
                       bool shared) {
    const ContextState& context = ContextState::of(listener->context_);
    auto& table = context.runtime().service<PortTable>();

    const std::scoped_lock lock(table.mutex);
    listener->wanted_ = address;
    listener->is_shared_ = shared;
    auto found = std::ranges::find_if(table.ports, [&](const auto& port) { return port->admits(*listener); });
    if (found == table.ports.end()) {
      Result<ListeningSocket> socket = listen_on(address);
      if (!socket) return socket.error();
      auto port = std::make_shared<SharedPort>(
          table, ContextState::make(context.runtime(), context.lane(), {}), socket.value().address);
      if (!port->start_accepting(std::move(socket).value())) return closed_error();
      found = table.ports.insert(found, port);
    }
    (*found)->members_.push_back(listener);
    listener->port_ = *found;
    listener->address_ = (*found)->address_;
    return {};
  }

  Future<> leave(const Listener& listener) {
    const auto self = shared_from_this();
    {
      const std::scoped_lock lock(table_.mutex);
      std::erase_if(members_, [&](const auto& member) { return member.get() == &listener; });
      if (!members_.empty()) return {};
    }
    const Promise<> freed(listener.context_);
    const bool is_open = context_.run_on_context([self, freed] {
      self->close_if_unused();
      freed.complete();
    });
    if (is_open) return freed.future();
    const std::scoped_lock lock(table_.mutex);
    std::erase(table_.ports, self);  // the end of its context has closed the socket
    return {};
  }

 private:
  /// It stays in the table until its socket closes. A server that comes meanwhile could not bind the address,
  /// and takes the socket over instead.
  void close_if_unused() {
    const std::scoped_lock lock(table_.mutex);
    if (!members_.empty()) return;
    acceptor_.reset();
    std::erase(table_.ports, shared_from_this());
  }

  bool start_accepting(ListeningSocket socket) {
    return context_.run_on_context([self = shared_from_this(), socket = std::move(socket)]() mutable {
      self->acceptor_.emplace(core_of(self->context_), std::move(socket),
                              [self](AcceptedSocket accepted) { self->deal(std::move(accepted)); });
    });
  }

  [[nodiscard]] bool admits(const Listener& newcomer) const {
    const bool is_named = newcomer.wanted_ == address_;
    bool has_sibling = false;
    bool all_agree = true;
    for (const auto& member : members_) {
      // So an instance's second server on port 0 shares with the other instances' second.
      if (member->context_ == newcomer.context_) return false;
      if (are_of_one_deployment(member->context_, newcomer.context_)) {
        has_sibling = has_sibling || is_named || member->wanted_ == newcomer.wanted_;
      }
      all_agree = all_agree && member->is_shared_ && newcomer.is_shared_;
    }
    return has_sibling || (is_named && all_agree);
  }

  void deal(AcceptedSocket accepted) {
    std::unique_lock lock(table_.mutex);
    if (members_.empty()) return;
    const std::shared_ptr<Listener> member = members_[dealt_++ % members_.size()];
    lock.unlock();
    member->context_.run_on_context(
        [self = shared_from_this(), member, accepted = std::move(accepted)]() mutable {
          if (member->port_) return member->handler_(std::move(accepted));
          self->deal(std::move(accepted));  // it left while the connection was on its way
        });
  }

  PortTable& table_;
  Context context_;
  net::SocketAddress address_;
  std::optional<Acceptor> acceptor_;  ///< Only for `context_`.
  std::vector<std::shared_ptr<Listener>> members_;
  std::size_t dealt_ = 0;
};

Future<> Listener::open(Options options) {
  if (options.port < 0 || options.port > UINT16_MAX) {
    throw Error(Errc::invalid_argument,
                fmt::format("listen: the port must be from 0 to 65535, not {}", options.port));
  }
  const std::shared_ptr<Listener> self = shared_from_this();
  std::vector<net::SocketAddress> addresses =
      co_await resolve(context_, options.host, static_cast<std::uint16_t>(options.port));
  if (!handler_) throw closed_error();
  // Clients try both kinds for a name, and only IPv4 is sure to be switched on for all of them.
  std::ranges::partition(addresses, [](const auto& address) { return !address.is_ipv6(); });

  Result<> joined;
  for (const net::SocketAddress& address : addresses) {
    joined = SharedPort::join(self, address, options.shared);
    // A taken port is a failure, never a reason to listen elsewhere.
    const std::error_code code = joined ? std::error_code() : joined.error().code();
    if (code != std::errc::address_not_available && code != std::errc::address_family_not_supported) break;
  }
  joined.value();
}

Future<> Listener::close() {
  handler_ = {};
  return port_ ? std::exchange(port_, nullptr)->leave(*this) : Future<>();
}

}  // namespace gyre::detail
