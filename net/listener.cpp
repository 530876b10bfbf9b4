#include <net/listener.hpp>

#include <gyre/net/resolve.hpp>
#include <net/acceptor.hpp>
#include <net/native_address.hpp>
#include <runtime/runtime_core.hpp>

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
  SharedPort(PortTable& table, Context context, const ListeningSocket& socket)
      : table_(table),
        context_(std::move(context)),
        endpoint_(socket.endpoint),
        descriptor_(socket.descriptor.get()) {}

  static Result<> join(const std::shared_ptr<Listener>& listener, const Endpoint& endpoint) {
    const ContextState& context = ContextState::of(listener->context_);
    auto& table = context.runtime().service<PortTable>();

    const std::scoped_lock lock(table.mutex);
    listener->wanted_ = endpoint;
    auto found = std::ranges::find_if(table.ports, [&](const auto& port) { return port->admits(*listener); });
    if (found == table.ports.end()) {
      Result<ListeningSocket> socket = listen_on(endpoint, listener->options_.listen);
      if (!socket) return socket.error();
      auto port = std::make_shared<SharedPort>(
          table, ContextState::make(context.runtime(), context.lane(), {}), socket.value());
      if (!port->start_accepting(std::move(socket).value())) return closed_error();
      found = table.ports.insert(found, port);
    }
    SharedPort& port = **found;
    port.members_.push_back(listener);
    port.resume_accepting();
    listener->port_ = *found;
    listener->address_ = port.endpoint_.address;
    listener->descriptor_.store(port.descriptor_, std::memory_order_relaxed);
    return {};
  }

  void free_place(Listener& listener) {
    const std::scoped_lock lock(table_.mutex);
    --listener.connections_;
    resume_accepting();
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
      self->acceptor_.emplace(
          core_of(self->context_), std::move(socket), [self] { return self->has_room(); },
          [self](AcceptedSocket accepted) { self->deal(std::move(accepted)); });
    });
  }

  /// With the lock held.
  void resume_accepting() {
    if (!std::exchange(is_full_, false)) return;
    context_.run_on_context([self = shared_from_this()] {
      if (self->acceptor_) self->acceptor_->resume();
    });
  }

  [[nodiscard]] bool admits(const Listener& newcomer) const {
    const bool is_named = newcomer.wanted_ == endpoint_;
    bool has_sibling = false;
    bool all_agree = true;
    for (const auto& member : members_) {
      // So an instance's second server on port 0 shares with the other instances' second.
      if (member->context_ == newcomer.context_) return false;
      if (are_of_one_deployment(member->context_, newcomer.context_)) {
        has_sibling = has_sibling || is_named || member->wanted_ == newcomer.wanted_;
      }
      all_agree = all_agree && member->options_.listen.shared && newcomer.options_.listen.shared;
    }
    return has_sibling || (is_named && all_agree);
  }

  static bool is_below_cap(const std::shared_ptr<Listener>& member) noexcept {
    return member->connections_ < member->options_.max_connections;
  }

  bool has_room() {
    const std::scoped_lock lock(table_.mutex);
    is_full_ = std::ranges::none_of(members_, is_below_cap);
    return !is_full_;
  }

  /// If those with room have left since the connection was accepted, one of the others takes it anyway.
  void deal(AcceptedSocket accepted) {
    std::unique_lock lock(table_.mutex);
    std::shared_ptr<Listener> member;
    for (std::size_t tries = members_.size(); tries > 0 && !(member && is_below_cap(member)); --tries) {
      member = members_[dealt_++ % members_.size()];
    }
    if (!member) return;
    if (member->is_capped()) ++member->connections_;
    lock.unlock();
    member->context_.run_on_context(
        [self = shared_from_this(), member, accepted = std::move(accepted)]() mutable {
          if (member->port_) return member->handler_(std::move(accepted));
          self->deal(std::move(accepted));  // it left while the connection was on its way
        });
  }

  PortTable& table_;
  Context context_;
  Endpoint endpoint_;
  int descriptor_;
  std::optional<Acceptor> acceptor_;  ///< Only for `context_`.
  std::vector<std::shared_ptr<Listener>> members_;
  std::size_t dealt_ = 0;
  bool is_full_ = false;  ///< Whether the acceptor has been told that no member has room.
};

Future<> Listener::open() {
  const std::shared_ptr<Listener> self = shared_from_this();
  if (!handler_) throw closed_error();
  if (options_.max_connections == 0) throw Error(Errc::invalid_argument, "listen: max_connections is zero");
  if (options_.listen.descriptor)
    co_return SharedPort::join(self, {.inherited = options_.listen.descriptor}).value();
  if (!options_.path.empty()) co_return SharedPort::join(self, Endpoint::of_path(options_.path)).value();

  check_port(options_.port, "listen").value();
  std::vector<net::SocketAddress> addresses = co_await net::resolve(context_, options_.host, options_.port);
  if (!handler_) throw closed_error();
  const auto join = [&](const net::SocketAddress& address) {
    return SharedPort::join(self, {.address = address});
  };
  bind_first_usable(std::move(addresses), join).value();
}

std::string Listener::describe() const {
  return options_.path.empty() ? address_.to_string() : options_.path;
}

void Listener::on_connection_closed() noexcept {
  if (is_capped() && port_) port_->free_place(*this);
}

Future<> Listener::close() {
  handler_ = {};
  descriptor_.store(-1, std::memory_order_relaxed);
  return port_ ? std::exchange(port_, nullptr)->leave(*this) : Future<>();
}

}  // namespace gyre::detail
