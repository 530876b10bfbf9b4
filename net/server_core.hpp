#pragma once

#include <net/connection_group.hpp>
#include <net/listener.hpp>
#include <net/tls/context.hpp>

#include <list>

namespace gyre::detail {

/// What the servers of every protocol share: their part in a port, TLS handshakes, and their connections.
class ServerCore : public ConnectionGroup {
 public:
  /// Gives a handle once it listens. On its context.
  static Future<net::Server> start(std::shared_ptr<ServerCore> server);

  /// Any thread.
  [[nodiscard]] const Listener& listener() const noexcept { return *listener_; }

  /// Reads the files of its TLS settings. On its context.
  Future<> load_certificates();

 protected:
  /// `options` are a protocol's own, which all name these members alike.
  template <class Options>
  ServerCore(Context context, const Options& options)
      : ServerCore(std::move(context),
                   {.host = options.host,
                    .port = options.port,
                    .path = options.path,
                    .listen = options.listen,
                    .max_connections = options.max_connections},
                   options.socket, options.tls) {}

  /// It makes a `Connection` in this group.
  virtual void on_connection(Transport transport) = 0;

 private:
  ServerCore(Context context, Listener::Options where, const net::SocketOptions& socket,
             std::optional<net::ServerTls> tls);

  Future<> listen();
  void accept(AcceptedSocket accepted);
  static Future<> shake_hands(std::shared_ptr<ServerCore> self, Transport transport);
  std::shared_ptr<ServerCore> share() { return std::static_pointer_cast<ServerCore>(shared_from_this()); }

  Future<> stop_intake() final;
  void on_connection_closed() noexcept final { listener_->on_connection_closed(); }
  void on_cut_off(std::size_t connections) noexcept final;

  std::shared_ptr<Listener> listener_;
  net::SocketOptions socket_options_;
  std::optional<net::ServerTls> tls_settings_;
  std::shared_ptr<TlsContext> tls_;
  std::list<Future<Transport>> handshakes_;
};

}  // namespace gyre::detail
