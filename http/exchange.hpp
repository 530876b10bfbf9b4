#pragma once

#include <gyre/promise.hpp>
#include <http/buffered_body.hpp>
#include <http/fields.hpp>
#include <http/incoming_body.hpp>
#include <http/outgoing_body.hpp>
#include <http/request_notes.hpp>
#include <http/request_parser.hpp>
#include <http/response_head.hpp>
#include <http/upgrade.hpp>

namespace gyre::detail {

class ServerConnection;

/// A request and its response. The users' handles own it, so it can outlive its connection. The request's
/// head lies behind it in the same block and may be read on any thread; the rest is for its context.
class Exchange final : private OutgoingBody::Starter {
 public:
  /// With one owner.
  static Exchange* make(ServerConnection& connection, const RequestHead& head, std::string_view text);

  // Any thread.

  void retain() noexcept { owners_.add(); }
  void release() noexcept {
    if (owners_.drop()) on_last_handle_dropped();
  }

  [[nodiscard]] ContextCore& context() const noexcept { return *context_.get(); }
  [[nodiscard]] const net::SocketAddress& peer() const noexcept { return peer_; }
  [[nodiscard]] std::string_view method() const noexcept { return text().substr(0, method_size_); }
  [[nodiscard]] std::string_view target() const noexcept {
    return {text().data() + method_size_ + 1, text().data() + line_size_ - crlf.size() - version_size - 1};
  }
  [[nodiscard]] std::string_view version() const noexcept;
  [[nodiscard]] std::string_view field_lines() const noexcept;
  [[nodiscard]] bool has_body() const noexcept { return has_body_; }

  /// Hands a fault of its handler's to the context's exception handler, or to the log.
  void report(const Error& error) const noexcept;

  [[nodiscard]] std::size_t max_parameters() const noexcept { return max_parameters_; }
  [[nodiscard]] MatchedPatterns& patterns() noexcept { return patterns_; }

  /// The first call makes them.
  RequestNotes& notes();
  [[nodiscard]] RequestNotes* notes_if_any() const noexcept { return notes_.load(std::memory_order_acquire); }

  /// Throws on the wrong thread, with the name of the `call`. False if the context has ended.
  [[nodiscard]] bool check_caller(const char* call) const;

  /// The response's body as a stream. The first call has the head sent.
  OutgoingBody& response_stream();

  /// Null unless that has been called.
  [[nodiscard]] OutgoingBody* streamed_response() const noexcept {
    return outgoing_.load(std::memory_order_acquire);
  }

  // On the context.

  /// Null once the response has ended, or the client has gone.
  [[nodiscard]] ServerConnection* connection() const noexcept { return connection_; }

  [[nodiscard]] ResponseHead& response_head() noexcept { return response_head_; }
  void end(std::string_view body);

  /// Answers with the error's status, or aborts a response that has begun.
  void fail(const Error& error) noexcept;

  /// A head for an error's own body, with the headers that middleware has set. For an error that `is_meant`
  /// as the answer, it has the handler's too, but for those that describe another body.
  [[nodiscard]] ResponseHead head_for_failure(int status, bool is_meant = false) const;

  /// Answers 101 with the headers that have been set.
  Result<Upgrade> switch_protocols();

  /// See `Response::done`.
  Future<http::Sent> done();

  IncomingBody& body_stream();

  /// The view lives as long as the exchange, which the caller keeps.
  Future<std::string_view> buffered_body();
  [[nodiscard]] std::string_view trailer_lines() const noexcept;

  /// For the connection: the response has ended, or with a status of zero the client has gone.
  void detach(http::Sent sent) noexcept {
    connection_ = nullptr;
    sent_ = sent;
  }

 private:
  static constexpr std::size_t version_size = std::string_view("HTTP/1.1").size();

  Exchange(ServerConnection& connection, const RequestHead& head) noexcept;
  [[gnu::always_inline]] ~Exchange() { delete notes_.load(std::memory_order_relaxed); }

  [[nodiscard]] std::string_view text() const noexcept {
    return {reinterpret_cast<const char*>(this) + sizeof(Exchange), size_};
  }
  [[nodiscard]] std::string describe() const;
  void start_body() noexcept override;
  void end_with_gzip(std::string_view body);
  void on_last_handle_dropped() noexcept;
  void destroy_on_context() noexcept;
  void destroy() noexcept;
  void answer_dropped() noexcept;
  void let_go_of_response(OutgoingBody& body) noexcept;

  ContextPin context_;
  ServerConnection* connection_;
  ResponseHead response_head_;
  Ref<IncomingBody> incoming_;
  Ref<BufferedBody> buffer_;
  Atomic<OutgoingBody*> outgoing_ = nullptr;  ///< It has a share in this.
  Atomic<RequestNotes*> notes_ = nullptr;     ///< The last owner sees all, and so loads it relaxed.
  MatchedPatterns patterns_;
  http::Sent sent_;
  net::SocketAddress peer_;
  net::QueueLimits queue_;
  std::size_t max_parameters_;
  std::size_t size_;
  std::size_t method_size_;
  std::size_t line_size_;
  OwnerCount owners_;
  bool has_body_;
};

/// The exchange behind a handle. Throws if that has been moved from. Any thread.
inline Exchange& exchange_of(const http::Response& response) {
  Exchange* exchange = Access::state(response);
  if (exchange == nullptr) [[unlikely]]
    throw_moved_from("Request or Response");
  return *exchange;
}
inline Exchange& exchange_of(const http::Request& request) { return exchange_of(request.response()); }

/// Apart from `on_context`, so that the usual case there needs no stack frame.
template <class F, class... Texts>
[[gnu::noinline]] void carry_over(Exchange& exchange, F change, Texts... texts) {
  exchange.context().submit(
      [held = Ref(&exchange), change, ... copies = std::string(texts)] { change(*held, copies...); });
}

/// Calls `change(exchange, texts...)` on the exchange's context: now, or in a task that has copies of the
/// texts.
template <class F, class... Texts>
void on_context(Exchange& exchange, F change, Texts... texts) {
  if (exchange.context().is_current()) [[likely]]
    return change(exchange, texts...);
  carry_over(exchange, change, texts...);
}

}  // namespace gyre::detail
