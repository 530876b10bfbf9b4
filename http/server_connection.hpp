#pragma once

#include <http/body_reader.hpp>
#include <http/exchange.hpp>
#include <net/connection.hpp>
#include <net/system_calls.hpp>

namespace gyre::detail {

class HttpServer;

/// The server's side of one HTTP/1 connection. It has one request with its handler at a time, so pipelined
/// requests are answered in order. Input that cannot be handled yet is kept up to a mark, and then left with
/// the kernel.
class ServerConnection final : public Connection, public Listed<ServerConnection> {
 public:
  ServerConnection(HttpServer& server, AcceptedSocket socket);

  [[nodiscard]] const net::SocketAddress& peer() const noexcept { return peer_; }

  // For the exchange that awaits its answer.
  void respond(const ResponseHead& head, std::string_view body);
  void respond_with_status(int status);
  void collect_body();

  /// The server is closing: this finishes the request in flight, if any, and closes.
  void drain() noexcept { advance_soon(); }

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
    Ref<Exchange> collector;  ///< Who gets the body, if it was asked for.
    TimePoint head_deadline = TimePoint::max();
  };

  void on_input(std::string_view bytes) noexcept override;
  void on_output_moved() noexcept override;
  void on_deadline() noexcept override;
  void on_closed() noexcept override;

  void advance(std::string_view fresh) noexcept;
  void advance_soon() noexcept;
  void read_requests(std::string_view& input);
  bool read_head(std::string_view& input);
  bool read_body(std::string_view& input);
  void call_handler(std::string_view head_text) noexcept;
  void stop_collecting(const Result<>& outcome) noexcept;
  void refuse(int status);
  void decide_next_step() noexcept;
  [[nodiscard]] bool wants_input() noexcept;
  [[nodiscard]] TimePoint next_deadline() noexcept;

  HttpServer& server_;
  Exchange* unanswered_ = nullptr;
  std::unique_ptr<Reading> reading_;
  ByteQueue unread_;
  TimePoint last_progress_;
  net::SocketAddress peer_;
  Expecting expecting_ = Expecting::head;

  // Of the latest request.
  bool keeps_alive_ : 1 = false;
  bool is_http_1_0_ : 1 = false;
  bool is_head_method_ : 1 = false;
  bool awaits_continue_ : 1 = false;

  bool has_had_request_ : 1 = false;
  bool has_input_ended_ : 1 = false;
  bool must_linger_ : 1 = false;  ///< The client may still be sending.
  bool has_progressed_ : 1 = false;
  bool is_advancing_ : 1 = false;
  bool is_advance_queued_ : 1 = false;
};

}  // namespace gyre::detail
