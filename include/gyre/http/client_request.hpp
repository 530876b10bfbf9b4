#pragma once

#include <gyre/net/stream.hpp>

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace gyre {

class Json;

namespace detail {
class PreparedRequest;
}

namespace http {

/// Names and values, in the order in which they are sent.
using Headers = std::vector<std::pair<std::string, std::string>>;

/// What a client sends behind the head. A plain value, for any thread.
///
/// A stream goes in chunks, unless the request has a `Content-Length`. It is sent once at most, so it is
/// neither retried nor redirected.
class RequestBody {
 public:
  /// None.
  RequestBody() noexcept = default;

  /// These bytes.
  RequestBody(std::string bytes) noexcept : bytes_(std::move(bytes)) {}
  RequestBody(std::string_view bytes) : bytes_(bytes) {}
  RequestBody(const char* text) : bytes_(text) {}

  /// Its text, as `application/json` unless the request has a `Content-Type`.
  RequestBody(const Json& json);

  /// A stream of all that `source` gives.
  RequestBody(net::Reader source);

  /// A stream that `write(writer)`, typically a coroutine, writes. It runs on the client's context once there
  /// is a connection, and the body ends when it does. If it fails, so does the request.
  template <std::invocable<const net::Writer&> F>
  RequestBody(F write)
      : write_([write = std::move(write)](const net::Writer& writer) mutable {
          return detail::call_for_future<void>(write, writer);
        }) {}

 private:
  friend class detail::PreparedRequest;

  std::string bytes_;
  Callback<Future<>(const net::Writer&)> write_;
  bool is_json_ = false;
};

/// What a client is to ask. A plain value, for any thread.
struct ClientRequest {
  std::string method = "GET";
  /// It starts with `http://` or `https://`.
  std::string url = {};
  /// The client frames the body itself: it ignores `Transfer-Encoding`, and takes a `Content-Length` only for
  /// a stream.
  Headers headers = {};
  RequestBody body = {};
  /// Gives the trailers of a stream in chunks, whose function must leave the writer open. It runs on the
  /// client's context once all has been written. If it throws, or one is not valid, the request fails.
  Callback<Headers()> trailers = {};
  /// In place of the client's.
  std::optional<Duration> timeout = std::nullopt;
};

}  // namespace http
}  // namespace gyre
