#pragma once

#include <gyre/http/client.hpp>
#include <http/body_reader.hpp>
#include <http/url.hpp>
#include <net/byte_queue.hpp>

namespace gyre::detail {

/// A client's request that has been checked, so that it can be sent, sent again and redirected.
class PreparedRequest : public Cached {
 public:
  using WriteBody = Callback<Future<>(const net::Writer&)>;

  /// It has many strings, so it stays where it is made. Fails with `Errc::invalid_argument`. Any thread.
  static Result<std::unique_ptr<PreparedRequest>> of(http::ClientRequest&& request);

  [[nodiscard]] const Url& url() const noexcept { return url_; }
  [[nodiscard]] bool is_head() const noexcept { return std::string_view(method_) == "HEAD"; }
  [[nodiscard]] bool asks_to_close() const noexcept { return asks_to_close_; }

  /// Whether sending it twice is possible, and does no harm (RFC 9110, section 9.2.2).
  [[nodiscard]] bool can_be_retried() const noexcept;

  /// `cause`, with the method and the URL before its message.
  [[nodiscard]] Error named(const Error& cause) const;

  void write_head(ByteQueue& output, const http::ClientOptions& options) const;

  [[nodiscard]] Framing framing() const noexcept { return framing_; }
  [[nodiscard]] std::string_view body() const noexcept { return body_.bytes_; }
  [[nodiscard]] bool is_streamed() const noexcept { return is_streamed_; }
  WriteBody take_stream() noexcept { return std::exchange(body_.write_, {}); }
  Callback<http::Headers()> take_trailers() noexcept { return std::exchange(trailers_, {}); }

  /// The URL as it was given, or as the last redirect gave it. Once only.
  std::string take_url_text() noexcept { return std::move(url_text_); }

  /// Becomes the request that follows a redirect to `next`, unless that would need a stream to be sent again.
  [[nodiscard]] bool redirect(int status, Url next);

 private:
  PreparedRequest(http::ClientRequest&& request, Url&& url) noexcept;

  Result<> check_and_frame();
  [[nodiscard]] bool has_header(std::string_view name) const noexcept;

  std::string method_;
  Url url_;
  std::string url_text_;
  http::Headers headers_;
  http::RequestBody body_;
  Callback<http::Headers()> trailers_;
  Framing framing_;
  bool is_streamed_;
  bool asks_to_close_ = false;
};

}  // namespace gyre::detail
