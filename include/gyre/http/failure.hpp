#pragma once

#include <gyre/error.hpp>

#include <string>

namespace gyre::http {

/// An error that is an answer. When a handler fails with it, the client gets `status`, with `message` as
/// plain text, and nothing is reported. Without a message it has the status's own, such as "Not Found".
/// Throws unless the status is from 400 to 599. Any thread.
[[nodiscard]] Error failure(int status, std::string message = {});

/// The status that a client gets for `error`: that of `failure`, a 4xx for `Errc::bad_input`, and otherwise
/// 500. Any thread.
[[nodiscard]] int status_of(const Error& error) noexcept;

/// The text that a client gets for `error`. It is `what()` only for a `failure` and for `Errc::bad_input`, so
/// it gives no internal detail away. It lives as long as the error. Any thread.
[[nodiscard]] std::string_view message_of(const Error& error) noexcept;

}  // namespace gyre::http
