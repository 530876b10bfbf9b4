#pragma once

#include <gyre/http/header.hpp>
#include <gyre/net/stream.hpp>

#include <optional>
#include <string>
#include <vector>

namespace gyre {

class Json;

namespace detail {
class Call;
}

namespace http {

/// The head of a response that a client got. A plain value, for any thread. Its views live until it is
/// destroyed or moved.
class ReceivedHead {
 public:
  /// Such as 404. No status is a failure of the call.
  [[nodiscard]] int status() const noexcept { return status_; }

  /// Whether the status is from 200 to 299.
  [[nodiscard]] bool ok() const noexcept { return status_ >= 200 && status_ < 300; }

  /// The value of the first header with this name, in any case.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const;

  /// Every header, in order. A body that was inflated has no `Content-Encoding` or `Content-Length`.
  [[nodiscard]] std::vector<Header> headers() const;

  /// Where it came from, after any redirects.
  [[nodiscard]] const std::string& url() const noexcept { return url_; }

 private:
  friend class detail::Call;

  int status_ = 0;
  std::string field_lines_;
  std::string url_;
};

/// A whole response. A plain value, for any thread.
class ClientResponse : public ReceivedHead {
 public:
  /// Empty if there was none.
  [[nodiscard]] const std::string& body() const& noexcept { return body_; }
  [[nodiscard]] std::string body() && noexcept { return std::move(body_); }

  /// The body, parsed. If it is not JSON, this throws `Errc::malformed`, and names the URL and the status.
  [[nodiscard]] Json json() const;

  /// What followed a body in chunks.
  [[nodiscard]] std::vector<Header> trailers() const;

 private:
  friend class detail::Call;

  std::string body_;
  std::string trailer_lines_;
};

/// A response whose body is yet to be read. It has a connection until the body has been read or closed, or
/// the last handle to it has been dropped.
class StreamedResponse : public ReceivedHead {
 public:
  /// It belongs to the client's context. Any thread.
  [[nodiscard]] net::Reader body() const { return body_; }

  /// What followed a body in chunks, once that has been read. On the client's context.
  [[nodiscard]] std::vector<Header> trailers() const;

 private:
  friend struct detail::Access;
  StreamedResponse(ReceivedHead head, net::Reader body)
      : ReceivedHead(std::move(head)), body_(std::move(body)) {}

  net::Reader body_;
};

}  // namespace http
}  // namespace gyre
