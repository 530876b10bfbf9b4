#pragma once

#include <http/body_reader.hpp>
#include <net/stream.hpp>

#include <string>

namespace gyre::detail {

class MessageConnection;

/// The body of a request to a server, or of a response to a client, as a stream. It holds no data: what is
/// not wanted yet stays with its connection, or after that has broken with a `Rest`.
class IncomingBody final : public Stream {
 public:
  /// Gives the next piece, which lives until the next call, or why there is none.
  using Rest = Callback<Result<BodyReader::Progress>()>;

  /// With one owner. `name` is a literal, such as "the request's body".
  IncomingBody(ContextCore& context, const char* name) noexcept
      : Stream(context, Sides::input), name_(name) {}

  [[nodiscard]] std::string describe() const override { return name_; }
  [[nodiscard]] net::Reader reader() { return Access::make<net::Reader>(*this); }

  // On the context.

  using Stream::wants_input;

  /// Field lines; none until the whole body has come.
  [[nodiscard]] std::string_view trailers() const noexcept {
    return is_complete_ ? std::string_view(trailers_) : std::string_view();
  }

  /// No more will come. After a success, the input ends once the handler has dealt with the last piece.
  void finish(const Result<>& outcome) noexcept;

  /// Its connection has broken, and is about to finish it. It goes on with `rest` instead.
  void go_on_with(Rest rest) noexcept { rest_ = std::move(rest); }

 private:
  friend class MessageConnection;

  void on_reader_changed() noexcept override;
  void on_abort() noexcept override { on_reader_changed(); }

  void deliver_rest_soon() noexcept;

  bool is_complete_ = false;
  bool is_rest_due_ = false;
  MessageConnection* connection_ = nullptr;
  const char* name_;
  std::string trailers_;
  Rest rest_;
};

}  // namespace gyre::detail
