#pragma once

#include <gyre/detail/resource.hpp>
#include <http/server_connection.hpp>
#include <net/listener.hpp>

namespace gyre::detail {

/// A server on one context: its share of a port, its handler and its connections. It keeps itself alive until
/// it has closed. Only its context touches it, but for `context` and `address`.
class HttpServer final : public Resource, public std::enable_shared_from_this<HttpServer> {
 public:
  using Handler = Callback<void(http::Request&&)>;

  static Future<http::Server> start(Context context, http::ServerOptions options, Handler handler);
  HttpServer(Context context, http::ServerOptions options, Handler handler);

  Future<> close() override;

  [[nodiscard]] ContextCore& context() const { return core_of(context_); }
  [[nodiscard]] const net::SocketAddress& address() const noexcept { return listener_->address(); }

  // For its connections.

  [[nodiscard]] const http::ServerOptions& options() const noexcept { return options_; }
  [[nodiscard]] const Handler& handler() const noexcept { return handler_; }
  [[nodiscard]] bool is_closing() const noexcept { return is_closing_; }

  /// Counts `more` bytes of a body that has `so_far`, or gives the status that refuses them.
  [[nodiscard]] RequestParser::Refusal reserve_body_bytes(std::size_t so_far, std::size_t more) noexcept;
  void release_body_bytes(std::size_t size) noexcept { buffered_ -= size; }

  void forget(ServerConnection& connection) noexcept;

 private:
  void cut_off() noexcept;
  void finish_if_done() noexcept;

  Context context_;
  http::ServerOptions options_;
  Handler handler_;
  std::shared_ptr<Listener> listener_;
  List<ServerConnection> connections_;
  std::size_t buffered_ = 0;

  std::shared_ptr<HttpServer> self_;
  bool is_closing_ = false;
  bool has_left_port_ = false;
  std::vector<Promise<>> waiting_for_close_;
};

}  // namespace gyre::detail
