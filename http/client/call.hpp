#pragma once

#include <gyre/detail/alarm.hpp>
#include <http/client/connection_pool.hpp>
#include <http/client/prepared_request.hpp>
#include <http/incoming_body.hpp>
#include <http/response_parser.hpp>

namespace gyre::detail {

/// One call of a client, from the wait for a connection through any retry and redirects to its answer. While
/// it is on a connection, that keeps its deadline, and has a share in it. Any call to it may end it.
class Call final : public OperationOf<http::ClientResponse>, public Listed<Call>, private Alarm {
 public:
  /// How the caller wants the response's body.
  enum class Mode : bool { buffered, streamed };

  /// Who gets the body that follows a head.
  enum class Recipient : std::uint8_t { call, stream, nobody };

  /// Any thread.
  Call(std::shared_ptr<ConnectionPool> pool, std::unique_ptr<PreparedRequest> request, Mode mode,
       Duration timeout) noexcept;

  [[nodiscard]] PreparedRequest& request() noexcept { return *request_; }

  /// The body of a streamed response, once the call is ready. It holds the connection.
  Ref<IncomingBody> take_stream() noexcept { return std::move(stream_); }

  // For the pool.

  void wait(ConnectionPool::Origin& origin) noexcept;
  void send_on(ClientConnection& connection) noexcept;
  void refuse_with(const Error& cause) noexcept { end_with(request_->named(cause)); }

  /// It has been given a place.
  void connect(ConnectionPool::Origin& origin) noexcept;

  /// Frees what it holds, and fails with `error`.
  void stop(const Error& error) noexcept;

  // For its connection.

  [[nodiscard]] TimePoint due() const noexcept { return due_; }
  void postpone(std::chrono::nanoseconds delay) noexcept { due_ = after(due_, delay); }
  [[nodiscard]] Error timeout_while(std::string_view activity) const;

  /// With `stream`, the connection attaches `stream()` and calls `answer`. With `nobody`, the call has left
  /// the connection, to follow a redirect.
  Result<Recipient> take_head(const ResponseParser::Head& head, std::string_view field_lines, bool is_gzip);
  [[nodiscard]] IncomingBody& stream() const noexcept { return *stream_; }
  Result<> take_piece(const BodyReader::Progress& piece);
  using Operation::Resume;
  void answer(Resume when = Resume::in_task) noexcept;
  void end_with(const Error& error) noexcept;

 private:
  enum class Stage : std::uint8_t { waiting, connecting, exchanging, redirected };

  void begin(Start start) noexcept override;
  void resume() noexcept override;
  Operation* on_cancel() noexcept override;
  void on_due() noexcept override;

  Result<bool> follow_redirect(int status, std::string_view field_lines);
  [[nodiscard]] Error body_too_large() const;

  std::shared_ptr<ConnectionPool> pool_;
  std::unique_ptr<PreparedRequest> request_;
  http::ClientResponse response_;
  Ref<IncomingBody> stream_;
  Duration timeout_;
  TimePoint due_;
  std::size_t redirects_ = 0;
  std::uint64_t claimed_length_ = 0;
  ConnectionPool::Origin* origin_ = nullptr;  ///< While it waits or connects.
  ClientConnection* connection_ = nullptr;    ///< While it exchanges.
  std::optional<Future<Transport>> transport_;
  std::optional<Error> stopped_with_;  ///< For `resume`.
  Stage stage_ = Stage::waiting;
  Mode mode_;
};

}  // namespace gyre::detail
