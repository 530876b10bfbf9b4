#pragma once

#include <gyre/http/server.hpp>
#include <http/buffered_body.hpp>
#include <net/server_core.hpp>

namespace gyre::detail {

/// An HTTP server on one context: its options and its handler. Only that context touches it.
class HttpServer final : public ServerCore {
 public:
  using Handler = Callback<void(const http::Request&)>;

  /// Throws if the options cannot work.
  HttpServer(Context context, http::ServerOptions options, Handler handler);

  [[nodiscard]] const http::ServerOptions& options() const noexcept { return options_; }
  [[nodiscard]] const Handler& handler() const noexcept { return handler_; }
  [[nodiscard]] BufferShare new_share() const noexcept { return BufferShare(budget_); }
  [[nodiscard]] BufferShare new_credit() const noexcept { return BufferShare(credit_); }

  /// The status that refuses `more` bytes of a buffered body that has `so_far`, or zero.
  [[nodiscard]] int refusal_to_buffer(std::size_t so_far, std::size_t more) const noexcept;

 private:
  void on_connection(Transport transport) override;
  void on_finished() noexcept override { handler_ = {}; }

  http::ServerOptions options_;
  Handler handler_;
  std::shared_ptr<BufferBudget> budget_ = std::make_shared<BufferBudget>(options_.max_buffered);

  /// The room that bodies may take on their clients' word alone.
  std::shared_ptr<BufferBudget> credit_ = std::make_shared<BufferBudget>(64UZ * 1024 * 1024);
};

}  // namespace gyre::detail
