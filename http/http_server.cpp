#include <http/http_server.hpp>

#include <http/server_connection.hpp>

namespace gyre::detail {

HttpServer::HttpServer(Context context, http::ServerOptions options, Handler handler)
    : ServerCore(std::move(context), options), options_(std::move(options)), handler_(std::move(handler)) {
  check(options_.queue).value();
  const bool has_times = options_.head_timeout.count() > 0 && options_.idle_timeout.count() > 0 &&
                         options_.stall_timeout.count() > 0;
  if (!has_times || options_.max_head == 0 || options_.max_request_line == 0) {
    throw Error(Errc::invalid_argument,
                "serve: the timeouts, max_head and max_request_line must be above zero");
  }
  if (options_.gzip.level < 1 || options_.gzip.level > 9) {
    throw Error(Errc::invalid_argument, "serve: the level of gzip must be from 1 to 9");
  }
}

void HttpServer::on_connection(Transport transport) { ServerConnection::start(*this, std::move(transport)); }

int HttpServer::refusal_to_buffer(std::size_t so_far, std::size_t more) const noexcept {
  if (more > options_.max_body - so_far) return 413;
  return budget_->has_room_for(more) ? 0 : 503;
}

Future<http::Server> start_http_server(const Context& context, http::ServerOptions options,
                                       HttpServer::Handler handler) {
  return context.spawn([context, options = std::move(options), handler = std::move(handler)]() mutable {
    return ServerCore::start(std::make_shared<HttpServer>(context, std::move(options), std::move(handler)));
  });
}

}  // namespace gyre::detail
