#pragma once

#include <gyre/detail/access.hpp>
#include <gyre/detail/toolchain.hpp>

#include <string_view>
#include <utility>

namespace gyre {

namespace detail {
class Exchange;
}

namespace http {

/// A handle to the answer to one request.
///
/// Any thread may call any member: from another thread than the server's, the calls are copied and carried
/// over in order. After `end`, or once the client has gone, they do nothing. If the last handle to the
/// request and its response is dropped before `end`, the client gets a 500.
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
  /// control character. `Content-Length` and `Transfer-Encoding` are the server's to write, and are ignored.
  const Response& header(std::string_view name, std::string_view value) const;

  /// As `header`, but beside any others with that name, as `Set-Cookie` needs.
  const Response& add_header(std::string_view name, std::string_view value) const;

  /// Sends the response. The body is left out where HTTP allows none: for HEAD, 204, 205 and 304.
  void end(std::string_view body = {}) const;

 private:
  friend struct detail::Access;
  friend class Request;

  explicit Response(detail::Exchange* adopted) noexcept : state_(adopted) {}
  [[nodiscard]] detail::Exchange& exchange() const;
  void release() noexcept;

  detail::Exchange* state_;
};

}  // namespace http
}  // namespace gyre
