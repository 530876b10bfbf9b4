// How a failure becomes a response.

#include <http/failure.hpp>

#include <http/exchange.hpp>
#include <runtime/json/foreign.hpp>

#include <fmt/format.h>

namespace gyre {
namespace {

class StatusCategory final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "http"; }
  [[nodiscard]] std::string message(int status) const override {
    return std::string(detail::reason_phrase(status));
  }
};

const std::error_category& status_category() noexcept {
  static const StatusCategory category;
  return category;
}

constexpr bool is_failure_status(int status) noexcept { return status >= 400 && status <= 599; }

}  // namespace

Error http::failure(int status, std::string message) {
  if (!is_failure_status(status)) {
    throw Error(Errc::invalid_argument,
                fmt::format("a failure's status must be from 400 to 599, not {}", status));
  }
  const std::error_code code(status, status_category());
  return {code, message.empty() ? code.message() : std::move(message), status};
}

int http::status_of(const Error& error) noexcept { return detail::is_answer(error) ? error.reason() : 500; }

std::string_view http::message_of(const Error& error) noexcept {
  return detail::is_answer(error) ? error.what() : detail::reason_phrase(500);
}

bool detail::is_answer(const Error& error) noexcept {
  return (error.code() == Errc::bad_input || error.code().category() == status_category()) &&
         is_failure_status(error.reason());
}

Error detail::judge_failure(const Exchange& exchange, const Error& error) {
  const RequestNotes* notes = exchange.notes_if_any();
  const bool is_clients = error.code() == Errc::wrong_type && error.reason() == json::foreign_reason &&
                          notes != nullptr && notes->has_given_json();
  return is_clients ? bad_input(error.what()) : error;
}

void http::Request::fail(const Error& error) const {
  detail::Exchange& exchange = detail::exchange_of(*this);
  const Error judged = judge_failure(exchange, error);
  on_context(exchange, [judged](detail::Exchange& target) { target.fail(judged); });
  if (!detail::is_answer(judged)) exchange.report(judged);
}

}  // namespace gyre
