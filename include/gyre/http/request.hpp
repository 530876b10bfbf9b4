#pragma once

#include <gyre/http/failure.hpp>
#include <gyre/http/header.hpp>
#include <gyre/http/parameters.hpp>
#include <gyre/http/response.hpp>
#include <gyre/net/socket_address.hpp>
#include <gyre/net/tls.hpp>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

namespace gyre::http {

/// A handle to a request whose head has arrived. The head never changes and may be read on any thread. Its
/// views live as long as any handle to the request or its response.
///
/// What cannot be decoded is an error with `Errc::bad_input`. Unless the handler catches it and answers, the
/// client gets a 4xx that names the cause, and nothing is reported.
class Request {
 public:
  /// Such as `GET`.
  [[nodiscard]] std::string_view method() const;

  /// The path and query as the client sent them, not decoded: `/search?q=a%20b`.
  [[nodiscard]] std::string_view target() const;

  /// The decoded path, in UTF-8, with runs of slashes joined: `/a b/c`. For `OPTIONS *` it is `*`. Throws for
  /// a `.` or `..` segment, an escaped slash or a control character, however it is spelled.
  [[nodiscard]] std::string_view path() const;

  /// The segment of the path that stands where the route has `:name`. Throws if it has none. The name `*`
  /// gives what the route's wildcard stands for, or else the whole path, either without its first slash.
  [[nodiscard]] std::string_view param(std::string_view name) const;

  /// The same as an integer. Anything else is bad input.
  template <detail::JsonInteger T>
  [[nodiscard]] T param(std::string_view name) const {
    return integer_from<T>(name, param(name));
  }

  /// The decoded query.
  [[nodiscard]] const Parameters& query() const;

  /// The first value in the query with this name.
  [[nodiscard]] std::optional<std::string_view> query(std::string_view name) const {
    return query().get(name);
  }

  /// The same as an integer. Anything else is bad input.
  template <detail::JsonInteger T>
  [[nodiscard]] std::optional<T> query(std::string_view name) const {
    const std::optional<std::string_view> text = query(name);
    return text ? std::optional(integer_from<T>(name, *text)) : std::nullopt;
  }

  /// The value of the first of `cookies` with exactly this name.
  [[nodiscard]] std::optional<std::string_view> cookie(std::string_view name) const {
    return cookies().get(name);
  }

  /// Every cookie, in order. A value is percent-decoded where it can be, and has no quotes around it. No
  /// cookie is bad input, since another site of the domain may have set it, so it may hold any bytes.
  [[nodiscard]] const Parameters& cookies() const;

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

  /// Reads the body as `body` does, and parses it. Another `Content-Type` than JSON's is bad input (415). If
  /// the handler then fails since `Json::at` or `Json::as` finds a part of it wrong, that is bad input too.
  [[nodiscard]] Future<Json> json() const;

  /// Reads the body as `body` does, and decodes it. Another `Content-Type` than
  /// `application/x-www-form-urlencoded` is bad input (415).
  [[nodiscard]] Future<Parameters> form() const;

  /// The body as a stream of any size, in place of `body`, and called where that is.
  [[nodiscard]] net::Reader body_stream() const;

  /// What followed a body in chunks, once that has been read. On the server's context.
  [[nodiscard]] std::vector<Header> trailers() const;

  /// Ready when the client has closed its side of the connection, or has gone. One that has only finished
  /// sending may still read the response. Fails with `Errc::closed` if the response ends first. On the
  /// server's context.
  [[nodiscard]] Future<> client_finished() const;

  /// Stores a value with the request, in place of any other under `key`, as middleware does for the handlers
  /// behind it. A C string or a view becomes a string. Any thread.
  template <class T>
  void put(std::string_view key, T value) const {
    using Kept = std::conditional_t<detail::OneOf<T, const char*, char*, std::string_view>, std::string, T>;
    static_assert(std::is_copy_constructible_v<Kept>, "get() gives copies: put a std::shared_ptr instead");
    put_erased(key, std::make_shared<const Kept>(std::move(value)), typeid(Kept));
  }

  /// A copy of the value under `key`, if there is one. Throws if it is not a `T`. Any thread.
  template <class T>
  [[nodiscard]] std::optional<T> get(std::string_view key) const {
    const std::shared_ptr<const void> value = get_erased(key, typeid(T));
    return value ? std::optional<T>(*static_cast<const T*>(value.get())) : std::nullopt;
  }

  /// Answers with `status_of(error)` and `message_of(error)`, or aborts a response that has begun. An error
  /// that is neither a `failure` nor bad input also goes to the context's exception handler. Any thread.
  void fail(const Error& error) const;

  /// Its response. Any thread.
  [[nodiscard]] const Response& response() const noexcept { return response_; }

 private:
  friend struct detail::Access;
  explicit Request(detail::Exchange* adopted) noexcept : response_(adopted) {}

  template <class T>
  [[nodiscard]] T integer_from(std::string_view name, std::string_view text) const {
    const std::optional<T> number = detail::to_integer<T>(text);
    if (!number) refuse_integer(name, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
    return *number;
  }
  [[noreturn]] void refuse_integer(std::string_view name, std::int64_t min, std::uint64_t max) const;
  void put_erased(std::string_view key, std::shared_ptr<const void> value, const std::type_info& type) const;
  [[nodiscard]] std::shared_ptr<const void> get_erased(std::string_view key,
                                                       const std::type_info& type) const;

  Response response_;
};

}  // namespace gyre::http

namespace gyre::detail {

/// Refuses a handler that returns text or JSON, directly or in a future.
template <class F, class... Args>
constexpr void check_handler_value() noexcept {
  using Value = ValueOf<F, const Args&...>;
  static_assert(!std::is_convertible_v<Value, std::string_view> && !std::is_same_v<Value, Json>,
                "what a handler returns is not sent: answer with request.response().text() or json()");
}

}  // namespace gyre::detail
