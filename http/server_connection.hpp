#pragma once

#include <http/exchange.hpp>
#include <http/http_server.hpp>
#include <http/message_connection.hpp>
#include <http/upgrade.hpp>

namespace gyre::detail {

/// The server's side of one HTTP/1 connection. It has one request with its handler at a time, so pipelined
/// requests are answered in order.
class ServerConnection final : public MessageConnection {
 public:
  static void start(HttpServer& server, Transport transport);

  [[nodiscard]] HttpServer& server() const noexcept { return static_cast<HttpServer&>(group()); }

  // For the exchange whose response has yet to begin.

  void respond(const ResponseHead& head, std::string_view body);
  void respond_with_status(int status);

  /// `message` is plain text, unless `head` has a type.
  void respond_with_failure(ResponseHead& head, std::string_view message);
  void respond_with_stream(const ResponseHead& head, OutgoingBody& body);

  /// Answers 101 with the fields of `head`, and gives up the socket.
  Result<Upgrade> switch_protocols(const ResponseHead& head);

  // For the exchange whose response has yet to end.

  /// The request has a body, of which nothing has been read.
  void stream_body_to(IncomingBody& body);

  /// `body`, which is streamed to already, now has `buffer` as its handler.
  void buffer_body_in(BufferedBody& buffer);

  Future<> client_finished();
  Future<http::Sent> response_done();

  /// Its last handle has gone, and its response goes on as a stream.
  void forget_exchange() noexcept { exchange_ = nullptr; }

 private:
  /// What the next byte of input is.
  enum class Expecting : std::uint8_t {
    head,
    body,
    nothing,  ///< The last request has been read. The connection ends once its answer is out.
    end,      ///< That is out too. Input is discarded until the client closes.
  };

  /// What a connection needs only while it reads a request.
  struct Reading : RequestParser {
    BodyReader body;
    Ref<BufferedBody> buffer;
    std::uint64_t skipped = 0;
    TimePoint head_deadline = TimePoint::max();
  };

  /// Who waits for news of the request that is being answered.
  struct Waiters : Cached {
    std::vector<Promise<>> for_client;
    std::vector<Promise<http::Sent>> for_response;
  };

  ServerConnection(HttpServer& server, Transport transport)
      : MessageConnection(server, std::move(transport)) {}

  void on_input(const Piece& piece) noexcept override;
  void read_messages(std::string_view& input) override;
  void decide_next_step(bool was_held_up) noexcept override;
  void on_body_written(std::uint64_t size) noexcept override;
  void on_body_given_up() noexcept override { reading_->buffer = {}; }
  void on_gone(const Error& cause) noexcept override;
  void on_deadline() noexcept override;
  void drain() noexcept override;

  bool read_head(std::string_view& input);
  bool read_body(std::string_view& input);
  void call_handler(std::string_view head_text) noexcept;
  void invite_body();
  void write_head(const ResponseHead& head, Framing framing);
  void end_response(std::uint64_t body_size) noexcept;
  void tell_waiters(const Result<http::Sent>& response) noexcept;
  void end_unexpectedly() noexcept;
  void stop_reading() noexcept;
  void refuse(int status);
  void close_after_last_response() noexcept;
  Waiters& waiters();
  [[nodiscard]] bool wants_input() noexcept;
  [[nodiscard]] TimePoint next_deadline() noexcept;

  Expecting expecting_ = Expecting::head;

  // Of the latest request. Were the four flags from its head all in a row, one wide load would copy them, and
  // would stall on the parser's narrow stores.
  bool keeps_alive_ = false;
  bool is_answering_ = false;
  bool is_http_1_0_ = false;
  bool is_head_method_ = false;
  std::uint16_t status_ = 0;
  bool awaits_continue_ = false;

  bool has_had_request_ = false;
  bool must_linger_ = false;  ///< The client may still be sending.

  /// A deadline has given way to a queued advance. With input in each turn, batches would put it off for
  /// ever.
  bool was_overdue_ = false;

  Exchange* exchange_ = nullptr;
  std::unique_ptr<Reading> reading_;
  std::unique_ptr<Waiters> waiters_;
};

}  // namespace gyre::detail
