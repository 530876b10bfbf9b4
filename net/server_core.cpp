#include <net/server_core.hpp>

#include <gyre/log.hpp>
#include <runtime/deploy/wind_down.hpp>
#include <runtime/metrics/counters.hpp>

namespace gyre {
namespace detail {

ServerCore::ServerCore(Context context, Listener::Options where, const net::SocketOptions& socket,
                       std::optional<net::ServerTls> tls)
    : ConnectionGroup(std::move(context)),
      listener_(std::make_shared<Listener>(handle(), std::move(where),
                                           [this](AcceptedSocket accepted) { accept(std::move(accepted)); })),
      socket_options_(socket),
      tls_settings_(std::move(tls)) {}

Future<net::Server> ServerCore::start(std::shared_ptr<ServerCore> server) {
  if (!server->open(Kind::server)) co_return closed_error();
  const Result<> listening = co_await server->listen().result();
  if (listening) co_return Access::make<net::Server>(server);
  server->close();
  co_return listening.error();
}

Future<> ServerCore::listen() {
  check(socket_options_).value();
  if (tls_settings_) co_await load_certificates();
  co_await listener_->open();
}

Future<> ServerCore::load_certificates() {
  if (!tls_settings_) return Error(Errc::invalid_argument, "reload_tls: the server has no TLS");
  return load_tls(handle(), *tls_settings_).then([self = share()](std::shared_ptr<TlsContext> loaded) {
    self->tls_ = std::move(loaded);
  });
}

void ServerCore::accept(AcceptedSocket accepted) {
  Counters(context()).connection_accepted();
  configure(accepted.descriptor.get(), accepted.peer, socket_options_);
  Transport transport{.descriptor = std::move(accepted.descriptor), .peer = accepted.peer};
  if (tls_) {
    shake_hands(share(), std::move(transport));
  } else {
    on_connection(std::move(transport));
  }
}

Future<> ServerCore::shake_hands(std::shared_ptr<ServerCore> self, Transport transport) {
  const std::shared_ptr<TlsContext> tls = self->tls_;  // a reload may replace it meanwhile
  const auto handshake = self->handshakes_.insert(self->handshakes_.end(),
                                                  tls->handshake(self->handle(), std::move(transport), {}));
  Result<Transport> secured = co_await handshake->result();
  self->handshakes_.erase(handshake);
  if (secured && !self->is_closing()) {
    self->on_connection(std::move(secured).value());
    co_return;
  }
  self->on_connection_closed();
  if (!secured) log::debug("{}", secured.error().what());  // any client can cause this at will
}

Future<> ServerCore::stop_intake() {
  for (const Future<Transport>& handshake : handshakes_) handshake.cancel();
  return listener_->close();
}

void ServerCore::on_cut_off(std::size_t connections) noexcept {
  log::warn("The server on {} cut off {} connections that were still busy", listener_->describe(),
            connections);
}

}  // namespace detail

namespace net {

SocketAddress Server::address() const noexcept {
  return state_ ? state_->listener().address() : SocketAddress();
}

int Server::native_descriptor() const noexcept { return state_ ? state_->listener().descriptor() : -1; }

Future<> Server::reload_tls() const {
  if (!state_) return detail::closed_error();
  return state_->handle().spawn([server = state_] { return server->load_certificates(); });
}

Future<> Server::close() const {
  if (!state_) return {};
  detail::ContextState& context = detail::ContextState::of(state_->context());
  if (context.phase() >= detail::Phase::sealed) return {};
  return context.handle().spawn(
      [server = state_, &context] { return detail::within_grace(context.runtime(), server->close()); });
}

}  // namespace net
}  // namespace gyre
