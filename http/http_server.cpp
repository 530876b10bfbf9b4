#include <http/http_server.hpp>

#include <gyre/log.hpp>
#include <runtime/deploy/wind_down.hpp>

namespace gyre {
namespace detail {
namespace {

Result<> check(const http::ServerOptions& options) {
  const bool has_times = options.head_timeout.count() > 0 && options.idle_timeout.count() > 0 &&
                         options.stall_timeout.count() > 0;
  if (has_times && options.max_head > 0 && options.max_request_line > 0) return {};
  return Error(Errc::invalid_argument,
               "serve: the timeouts, max_head and max_request_line must be above zero");
}

}  // namespace

HttpServer::HttpServer(Context context, http::ServerOptions options, Handler handler)
    : context_(std::move(context)),
      options_(std::move(options)),
      handler_(std::move(handler)),
      listener_(std::make_shared<Listener>(context_, [this](AcceptedSocket socket) {
        connections_.push_back(*new ServerConnection(*this, std::move(socket)));
      })) {}

Future<http::Server> HttpServer::start(Context context, http::ServerOptions options, Handler handler) {
  if (const Result<> checked = check(options); !checked) co_return checked.error();
  const Listener::Options where{.host = options.host, .port = options.port, .shared = options.shared};
  const auto server =
      std::make_shared<HttpServer>(std::move(context), std::move(options), std::move(handler));
  if (!server->join(server->context(), Kind::server)) co_return closed_error();
  server->self_ = server;

  const Result<> opened = co_await server->listener_->open(where).result();
  if (opened) co_return Access::make<http::Server>(server);
  server->close();
  co_return opened.error();
}

Future<> HttpServer::close() {
  if (!self_) return {};
  const Promise<> closed(context_, [self = self_] { self->cut_off(); });
  waiting_for_close_.push_back(closed);
  if (!std::exchange(is_closing_, true)) {
    for (ServerConnection& connection : connections_) connection.drain();
    listener_->close().on_complete([self = self_](const Result<>& /*result*/) {
      self->has_left_port_ = true;
      self->finish_if_done();
    });
  }
  return closed.future();
}

void HttpServer::cut_off() noexcept {
  std::size_t count = 0;
  for (; !connections_.empty(); ++count) (*connections_.begin()).close();
  if (count > 0)
    log::warn("The server on {} cut off {} connections that were still busy", address().to_string(), count);
}

void HttpServer::forget(ServerConnection& connection) noexcept {
  connection.Listed<ServerConnection>::unlist();
  // In a task, since the handler may be what is running.
  if (is_closing_ && connections_.empty()) context().post([self = self_] { self->finish_if_done(); });
}

void HttpServer::finish_if_done() noexcept {
  if (!has_left_port_ || !connections_.empty()) return;
  unlist();
  handler_ = {};
  for (const Promise<>& closed : std::exchange(waiting_for_close_, {})) closed.complete();
  self_.reset();
}

RequestParser::Refusal HttpServer::reserve_body_bytes(std::size_t so_far, std::size_t more) noexcept {
  if (more > options_.max_body - so_far) return 413;
  if (more > options_.max_buffered - buffered_) return 503;
  buffered_ += more;
  return 0;
}

Future<http::Server> start_http_server(const Context& context, http::ServerOptions options,
                                       Callback<void(http::Request&&)> handler) {
  return context.spawn([context, options = std::move(options), handler = std::move(handler)]() mutable {
    return HttpServer::start(context, std::move(options), std::move(handler));
  });
}

}  // namespace detail

net::SocketAddress http::Server::address() const noexcept {
  return state_ ? state_->address() : net::SocketAddress();
}

Future<> http::Server::close() const {
  if (!state_) return {};
  detail::ContextState& context = detail::ContextState::of(state_->context());
  if (context.phase() >= detail::Phase::sealed) return {};
  return context.handle().spawn(
      [server = state_, &context] { return detail::within_grace(context.runtime(), server->close()); });
}

}  // namespace gyre
