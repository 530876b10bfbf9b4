#pragma once

#include <gyre/future.hpp>
#include <gyre/http/response.hpp>
#include <gyre/net/socket_address.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gyre::http {

/// One header of a message.
struct Header {
  std::string_view name;
  std::string_view value;
};

/// A handle to a request whose head has arrived. The head never changes and may be read on any thread. Its
/// views live as long as any handle to the request or its response.
class Request {
 public:
  /// Such as `GET`.
  [[nodiscard]] std::string_view method() const;

  /// The path and query as the client sent them, not decoded: `/search?q=a%20b`.
  [[nodiscard]] std::string_view target() const;

  /// The value of the first header with this name, in any case.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const;

  /// Every header, in order.
  [[nodiscard]] std::vector<Header> headers() const;

  /// The client's address.
  [[nodiscard]] const net::SocketAddress& remote_address() const;

  /// Reads the whole body, once. Only on the server's context, and before the response has ended; a body that
  /// nobody asks for is skipped. Past a limit, the server answers 413 or 503 itself and this fails with
  /// `Errc::closed`, as it does if the client goes. Cancelling it loses nothing.
  [[nodiscard]] Future<std::string> body() const;

  /// Its response. Any thread.
  [[nodiscard]] const Response& response() const noexcept { return response_; }

 private:
  friend struct detail::Access;
  explicit Request(detail::Exchange* adopted) noexcept : response_(adopted) {}
  Response response_;
};

}  // namespace gyre::http
