#pragma once

#include <gyre/http/failure.hpp>

namespace gyre::detail {

class Exchange;

/// The error for a part of a request that cannot be decoded.
inline Error bad_input(std::string message, int status = 400) {
  return {Errc::bad_input, std::move(message), status};
}

/// Whether `error` is meant for the client, rather than a fault to report.
bool is_answer(const Error& error) noexcept;

/// What a handler's failure stands for. Once it has been given the body as JSON, a member that is missing or
/// has another type is the client's mistake. Any thread.
Error judge_failure(const Exchange& exchange, const Error& error);

}  // namespace gyre::detail
