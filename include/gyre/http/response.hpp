#pragma once

#include <gyre/http/event_stream.hpp>
#include <gyre/net/stream.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace gyre {

class Json;

namespace detail {
class Exchange;
}

namespace http {

/// What a response came to.
struct Sent {
  int status = 0;
  /// In bytes.
  std::uint64_t body_size = 0;
};

/// Whether a browser sends a cookie with requests that another site has started.
enum class SameSite : std::uint8_t {
  strict,  ///< Never.
  lax,     ///< When the user follows a link.
  none,    ///< Always.
};

/// The attributes of a cookie.
struct CookieOptions {
  /// Without one, it lasts for the browser's session.
  std::optional<std::chrono::seconds> max_age = std::nullopt;
  std::string path = "/";
  /// Without one, it goes to this host alone.
  std::string domain = {};
  /// Hides it from scripts.
  bool http_only = true;
  /// Keeps it off plain HTTP. By default it does if the request came over TLS, here or at a proxy that says
  /// `X-Forwarded-Proto: https`, and wherever browsers insist.
  std::optional<bool> secure = std::nullopt;
  SameSite same_site = SameSite::lax;
};

/// A handle to the answer to one request.
///
/// Any thread may call any member but `done`: from another thread than the server's, the calls are copied and
/// carried over in order. After `end`, or once the client has gone, they do nothing. If the last handle to
/// the request, its response and its stream is dropped before `end`, the client gets a 500, or a stream is
/// aborted.
class Response {
 public:
  Response(const Response& other) noexcept;
  Response(Response&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  Response& operator=(Response other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~Response() {
    if (state_ != nullptr) release();
  }

  /// Sets the status, which is otherwise 200. Throws unless it is from 200 to 599.
  const Response& status(int code) const;

  /// Sets a header, in place of any with that name. Throws if the name is not a token or the value holds a
  /// control character. The server frames the body itself: it ignores `Transfer-Encoding`, and takes a
  /// `Content-Length` only for a stream, or for HEAD with no body.
  const Response& header(std::string_view name, std::string_view value) const;

  /// As `header`, but beside any others with that name, as `Set-Cookie` needs.
  const Response& add_header(std::string_view name, std::string_view value) const;

  /// Adds a cookie. The value may be any text: it is percent-encoded, as `Request::cookie` expects. Throws
  /// for one that would break its header or that browsers would drop, such as one of over 4,096 bytes.
  const Response& cookie(std::string_view name, std::string_view value,
                         const CookieOptions& options = {}) const;

  /// Has the browser forget a cookie. The path and domain must be those that it was set with.
  const Response& clear_cookie(std::string_view name, CookieOptions options = {}) const;

  /// Sends the response, or the last of its stream. The body is left out where HTTP allows none: for HEAD,
  /// 204, 205 and 304.
  void end(std::string_view body = {}) const;

  /// As `end`, with the type `text/plain; charset=utf-8` unless a `Content-Type` has been set.
  void text(std::string_view body) const;

  /// As `end`, with `value` as compact JSON text, and the type `application/json` unless one has been set.
  void json(const Json& value) const;

  /// Ends the response with a `Location`, in which what cannot stand in a URL is percent-encoded. Throws
  /// unless the status is 301, 302, 303, 307 or 308.
  void redirect(std::string_view location, int code = 302) const;

  /// Ends the response, a little later, with the file at `path` or else 404. It answers conditions and
  /// ranges, and keeps the headers that have been set. A `..` that does not lead the path gets 400, since a
  /// client may have put it there. Links and hidden files are served: for a client's path, use
  /// `static_files`.
  void file(std::string_view path) const;

  /// Makes the response a stream of server-sent events. Throws unless `keep_alive` is above zero.
  [[nodiscard]] EventStream events(EventStreamOptions options = {}) const;

  /// The body as a stream. The first call sends the status and headers. With a `Content-Length`, a stream of
  /// any other size is aborted; without, it goes in chunks. Where HTTP allows no body, or once the client has
  /// gone, writes fail with `Errc::closed`.
  [[nodiscard]] net::Writer stream() const;

  /// Short for `stream().write(bytes)`.
  Future<> write(std::string_view bytes) const;

  /// Adds a trailer, which follows a body in chunks. It makes the response a stream. Throws as `header` does.
  const Response& trailer(std::string_view name, std::string_view value) const;

  /// Ready when the response has ended. Fails with `Errc::closed` if the client has gone before, which shows
  /// as a reset or a failed write. The future does not keep the response alive. On the server's context.
  [[nodiscard]] Future<Sent> done() const;

 private:
  friend struct detail::Access;
  friend class Request;

  explicit Response(detail::Exchange* adopted) noexcept : state_(adopted) {}
  void release() noexcept;

  detail::Exchange* state_;
};

}  // namespace http
}  // namespace gyre
