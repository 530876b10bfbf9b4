#pragma once

#include <gyre/http/header.hpp>
#include <gyre/http/response.hpp>
#include <gyre/net/socket_address.hpp>
#include <gyre/net/tls.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gyre::http {

/// A handle to a request whose head has arrived. The head never changes and may be read on any thread. Its
/// views live as long as any handle to the request or its response.
class Request {
 public:
  /// Such as `GET`.
  [[nodiscard]] std::string_view method() const;

  /// The path and query as the client sent them, not decoded: `/search?q=a%20b`.
  [[nodiscard]] std::string_view target() const;

  /// `HTTP/1.1` or `HTTP/1.0`.
  [[nodiscard]] std::string_view version() const;

  /// The value of the first header with this name, in any case.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const;

  /// Every header, in order.
  [[nodiscard]] std::vector<Header> headers() const;

  /// The client's address.
  [[nodiscard]] const net::SocketAddress& remote_address() const;

  /// What the TLS handshake settled; none for plain HTTP. On the server's context, before the response ends.
  [[nodiscard]] std::optional<net::TlsInfo> tls() const;

  /// Reads the whole body, and gives a copy of it. On the server's context, and first before the response has
  /// ended: a body that nobody asks for is skipped. Past a limit, the server answers 413 or 503 itself and
  /// this fails with `Errc::closed`, as it does if the client goes. Cancelling it loses nothing.
  [[nodiscard]] Future<std::string> body() const;

  /// The body as a stream of any size, in place of `body`, and called where that is.
  [[nodiscard]] net::Reader body_stream() const;

  /// What followed a body in chunks, once that has been read. On the server's context.
  [[nodiscard]] std::vector<Header> trailers() const;

  /// Ready when the client has closed its side of the connection, or has gone. One that has only finished
  /// sending may still read the response. Fails with `Errc::closed` if the response ends first. On the
  /// server's context.
  [[nodiscard]] Future<> client_finished() const;

  /// Its response. Any thread.
  [[nodiscard]] const Response& response() const noexcept { return response_; }

 private:
  friend struct detail::Access;
  explicit Request(detail::Exchange* adopted) noexcept : response_(adopted) {}
  Response response_;
};

}  // namespace gyre::http
