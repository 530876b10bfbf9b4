#pragma once

#include <gyre/promise.hpp>
#include <http/request_parser.hpp>
#include <http/response_head.hpp>

namespace gyre::detail {

class ServerConnection;

/// A request and its response. The users' handles own it, so it can outlive its connection. The request's
/// head lies behind it in the same block and may be read on any thread; the rest is for its context.
class Exchange {
 public:
  /// With one owner.
  static Exchange* make(ServerConnection& connection, const RequestHead& head, std::string_view text);

  void retain() noexcept { owners_.add(); }
  void release() noexcept {
    if (owners_.drop()) on_last_handle_dropped();
  }

  [[nodiscard]] ContextCore& context() const noexcept { return *context_.get(); }
  [[nodiscard]] const net::SocketAddress& peer() const noexcept { return peer_; }
  [[nodiscard]] std::string_view method() const noexcept { return text().substr(0, method_size_); }
  [[nodiscard]] std::string_view target() const noexcept;
  [[nodiscard]] std::string_view field_lines() const noexcept;

  // On the context.

  [[nodiscard]] ResponseHead& response_head() noexcept { return response_head_; }
  void end(std::string_view body);
  void end_with_server_error() noexcept;
  Future<std::string> take_body();

  // For the connection.

  /// It has been answered, or the connection has closed.
  void detach() noexcept { connection_ = nullptr; }
  [[nodiscard]] std::string& body_so_far() noexcept { return body_->bytes; }
  void finish_body(const Result<>& outcome) noexcept;

 private:
  /// Only a request whose body is asked for has one.
  struct Body : Cached {
    std::string bytes;
    std::optional<Result<>> outcome;
    std::optional<Promise<>> waiter;
    bool is_taken = false;
  };

  Exchange(ServerConnection& connection, const RequestHead& head) noexcept;
  ~Exchange() = default;

  [[nodiscard]] std::string_view text() const noexcept {
    return {reinterpret_cast<const char*>(this + 1), size_};
  }
  void on_last_handle_dropped() noexcept;
  void destroy_on_context() noexcept;
  void destroy() noexcept;

  ContextPin context_;
  ServerConnection* connection_;
  ResponseHead response_head_;
  std::unique_ptr<Body> body_;
  net::SocketAddress peer_;
  std::size_t size_;
  std::size_t method_size_;
  std::size_t line_size_;
  OwnerCount owners_;
  bool has_body_;
};

}  // namespace gyre::detail
