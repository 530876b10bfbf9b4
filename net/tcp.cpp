#include <gyre/net/tcp.hpp>

#include <net/connector.hpp>
#include <net/server_core.hpp>
#include <net/stream_connection.hpp>

namespace gyre {
namespace detail {
namespace {

class TcpServer final : public ServerCore {
 public:
  using Handler = Callback<Future<>(const net::Socket&)>;

  TcpServer(Context context, const net::ServerOptions& options, Handler handler)
      : ServerCore(std::move(context), options),
        settings_(StreamConnection::Settings::of(options)),
        handler_(std::move(handler)) {}

 private:
  void on_connection(Transport transport) override {
    serve(handler_, StreamConnection::make(*this, std::move(transport), settings_));
  }

  void on_finished() noexcept override { handler_ = {}; }

  static Future<> serve(Handler handler, net::Socket socket) {
    auto& connection = static_cast<StreamConnection&>(stream_of(static_cast<net::Reader&>(socket)));
    connection.set_served(true);
    const Result<> served = co_await handler(socket).result();
    if (!served) connection.on_handler_failed(served.error());
    connection.set_served(false);
  }

  StreamConnection::Settings settings_;
  Handler handler_;
};

Future<net::Socket> connect_on_context(Context context, net::ConnectOptions options) {
  const auto settings = StreamConnection::Settings::of(options);
  Result<Transport> transport = co_await open_transport(context, std::move(options)).result();
  if (!transport) co_return transport.error();
  ConnectionGroup* group = ConnectionGroup::for_one(context);
  if (group == nullptr) co_return closed_error();
  co_return StreamConnection::make(*group, std::move(transport).value(), settings);
}

}  // namespace

Future<net::Server> start_tcp_server(const Context& context, net::ServerOptions options,
                                     TcpServer::Handler handler) {
  return context.spawn([context, options = std::move(options), handler = std::move(handler)]() mutable {
    return ServerCore::start(std::make_shared<TcpServer>(context, options, std::move(handler)));
  });
}

}  // namespace detail

Future<net::Socket> net::connect(const Context& context, ConnectOptions options) {
  return context.spawn([context, options = std::move(options)]() mutable {
    return detail::connect_on_context(context, std::move(options));
  });
}

}  // namespace gyre
