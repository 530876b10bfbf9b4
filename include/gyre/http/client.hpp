#pragma once

#include <gyre/http/client_request.hpp>
#include <gyre/http/client_response.hpp>
#include <gyre/net/socket_options.hpp>
#include <gyre/net/tls.hpp>

#include <memory>

namespace gyre {

namespace detail {
class ConnectionPool;
}

namespace http {

/// The settings of a client. The code in brackets is what a call fails with past the limit.
struct ClientOptions {
  /// The path of a Unix socket that every request goes to. A URL's host is then only a name.
  std::string path = {};
  /// For https.
  net::ClientTls tls = {};
  net::SocketOptions socket = {};

  /// For each origin: its connections, and the calls that may wait for one (`overloaded`).
  std::size_t max_connections = 16;
  std::size_t max_waiters = 1024;
  /// With this many idle connections to all origins, each new one closes the oldest.
  std::size_t max_idle = 256;

  /// How long a call may take to be ready, with the wait for a connection and any redirects (`timeout`). The
  /// time in which its own body is being streamed does not count.
  Duration timeout = std::chrono::seconds(60);
  /// How long resolving, connecting and the TLS handshake may take together (`timeout`).
  Duration connect_timeout = std::chrono::seconds(30);
  /// How long the server may hold up a body that is streamed, either way (`timeout`).
  Duration stall_timeout = std::chrono::seconds(60);
  /// How long a connection is kept between calls, unless the server's `Keep-Alive` header names less.
  Duration idle_timeout = std::chrono::seconds(60);

  /// In bytes (`limit_exceeded`). It also bounds a chunk's extensions, and the trailers.
  std::size_t max_head = 64UZ * 1024;
  /// The bytes of a body that is not streamed, after inflating (`limit_exceeded`).
  std::size_t max_body = 10UZ * 1024 * 1024;
  /// How many it follows in a row (`limit_exceeded`). With 0, a redirect is a response like any other.
  std::size_t max_redirects = 16;

  /// Whether it asks for gzip, and inflates it.
  bool decompress = true;
  /// For requests with no `User-Agent`. If it is empty, none is added.
  std::string user_agent = "gyre";
  /// For a request's body that is streamed.
  net::QueueLimits queue = {};
};

/// A handle to an HTTP/1.1 client, which keeps connections open between calls. It belongs to a context, and
/// closes with that. Once its last handle has been dropped, it finishes its calls and closes.
///
/// Any thread may call any member. A failure names the method, the URL and the cause. Cancelling a call
/// closes its connection.
class Client {
 public:
  /// Throws if the options cannot work.
  explicit Client(const Context& context, ClientOptions options = {});

  /// Short for `send` with GET.
  [[nodiscard]] Future<ClientResponse> get(std::string url, Headers headers = {}) const;

  /// Short for `send` with POST.
  Future<ClientResponse> post(std::string url, RequestBody body, Headers headers = {}) const;

  /// Gives the whole response.
  Future<ClientResponse> send(ClientRequest request) const;

  /// Gives the response once its head has come, with a body of any size as a stream.
  [[nodiscard]] Future<StreamedResponse> stream(ClientRequest request) const;

  /// Closes every connection. Calls and bodies that are under way, and later calls, fail with `Errc::closed`.
  Future<> close() const;

 private:
  [[nodiscard]] const std::shared_ptr<detail::ConnectionPool>& pool() const;

  std::shared_ptr<detail::ConnectionPool> pool_;
};

}  // namespace http
}  // namespace gyre
