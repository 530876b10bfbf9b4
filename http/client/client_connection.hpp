#pragma once

#include <http/client/body_decoder.hpp>
#include <http/client/call.hpp>
#include <http/message_connection.hpp>

namespace gyre::detail {

/// The client's side of one HTTP/1 connection. It has one exchange at a time, and goes back to its pool once
/// both the request and the response are whole.
class ClientConnection final : public MessageConnection,
                               public Listed<ConnectionPool::Origin>,
                               public Listed<ConnectionPool> {
 public:
  /// It takes over a place of `origin`. The caller starts it at once.
  static ClientConnection& make(ConnectionPool& pool, ConnectionPool::Origin& origin, Transport transport) {
    return *new ClientConnection(pool, origin, std::move(transport));
  }

  [[nodiscard]] ConnectionPool::Origin& origin() const noexcept { return origin_; }

  /// Sends the call's request.
  void start(Call& call) noexcept;

  /// Closes, and fails what is under way with `error`.
  void give_up(const Error& error) noexcept;

  /// While it is idle: closes if the server has.
  void look_for_close() noexcept { receive(); }

  void drain() noexcept override;

 private:
  /// What the next byte of input is.
  enum class Expecting : std::uint8_t {
    head,
    body,
    nothing,  ///< The response is whole, though the request may not be. With no call, it is idle.
  };

  ClientConnection(ConnectionPool& pool, ConnectionPool::Origin& origin, Transport transport)
      : MessageConnection(pool, std::move(transport)), origin_(origin) {}

  [[nodiscard]] ConnectionPool& pool() const noexcept { return static_cast<ConnectionPool&>(group()); }

  void read_messages(std::string_view& input) override;
  void decide_next_step(bool was_held_up) noexcept override;
  void on_body_written(std::uint64_t size) noexcept override;
  void on_body_given_up() noexcept override { recipient_ = Call::Recipient::nobody; }
  void on_send_failed() noexcept override;
  Error explain_closing(const Error& cause) noexcept override;
  void on_gone(const Error& cause) noexcept override;
  void on_deadline() noexcept override;

  void start_upload();
  bool read_head(std::string_view& input);
  void begin_body(const ResponseParser::Head& head, std::string_view field_lines);
  void read_body(std::string_view& input);
  void pass_on(const BodyReader::Progress& piece);
  void leave_rest_to_reader(const Error& if_short);
  void end_exchange() noexcept;
  void close_quietly() noexcept;
  void fail_with(const Error& cause) noexcept { give_up(call_->request().named(cause)); }
  [[nodiscard]] bool may_retry() const noexcept {
    return has_had_response_ && call_->request().can_be_retried();
  }
  [[nodiscard]] bool wants_input() const noexcept;
  [[nodiscard]] bool is_sending() const noexcept { return outgoing() != nullptr || has_unsent(); }
  [[nodiscard]] TimePoint call_deadline() const noexcept;
  [[nodiscard]] TimePoint stall_deadline() noexcept;

  ConnectionPool::Origin& origin_;
  Ref<Call> call_;
  std::optional<Error> failure_;  ///< Why this side has closed it.
  ResponseParser parser_;
  BodyDecoder body_;
  Future<> upload_;
  TimePoint upload_began_;
  Expecting expecting_ = Expecting::nothing;
  Call::Recipient recipient_ = Call::Recipient::nobody;
  bool has_had_response_ = false;
  bool has_heard_ = false;  ///< Any byte in this exchange.
  bool keeps_alive_ = false;
  bool has_send_failed_ = false;
};

}  // namespace gyre::detail
