#pragma once

#include <gyre/detail/toolchain.hpp>

#include <fmt/core.h>

#include <exception>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>

namespace gyre {

/// Gyre's own causes of failure. A failed system call keeps its `std::errc` code instead.
enum class Errc {
  closed = 1,        ///< The resource, its context or the runtime has ended.
  cancelled,         ///< The wait was cancelled.
  timeout,           ///< A deadline passed.
  overloaded,        ///< A queue is past its limit.
  no_handlers,       ///< Nobody listens at the address.
  invalid_argument,  ///< The call cannot work with these arguments, or in this state.
  wrong_type,        ///< A JSON value is missing, or is not what it was read as.
  bad_input,         ///< What a client sent cannot be used. The client is told, so it is never reported.
  exception,         ///< User code threw something that is not an `Error`.
  abandoned,         ///< Whoever had to answer dropped the promise or request.
  wrong_thread,      ///< The call is not allowed on this thread.
  refused,           ///< A consumer answered with `Message::fail`.
  not_found,         ///< No such name or id.
  malformed,         ///< What a peer sent breaks its protocol.
  truncated,         ///< A connection ended before the answer did.
  limit_exceeded,    ///< An answer is larger, or redirects more often, than is allowed.
  tls,               ///< A TLS handshake failed, or a certificate or key cannot be used.
};

/// The category of `Errc`. Any thread.
const std::error_category& error_category() noexcept;

/// Lets an `Errc` stand wherever a `std::error_code` does. Any thread.
inline std::error_code make_error_code(Errc code) noexcept {
  return {static_cast<int>(code), error_category()};
}

/// A failure: a code to branch on, and a message that names the cause and the thing.
/// Immutable and cheap to copy, on any thread.
class Error : public std::exception {
 public:
  /// An error whose `what()` is `message`.
  Error(std::error_code code, std::string message, int reason = 0);

  /// An error that reads "`action`: " and the system's text for `number`, an `errno` value.
  static Error from_errno(int number, std::string_view action);

  /// Wraps a thrown exception with the same `what()`. A thrown `Error` keeps its code.
  static Error from_exception(const std::exception_ptr& exception = std::current_exception());

  Error(const Error& other) noexcept;
  Error& operator=(const Error& other) noexcept;
  ~Error() override;

  /// Compares with `Errc` and `std::errc` values.
  [[nodiscard]] std::error_code code() const noexcept;

  /// The application's own code, as given to `Message::fail`, or an HTTP status; otherwise zero.
  [[nodiscard]] int reason() const noexcept;

  /// The message. It lives as long as any copy of this error.
  [[nodiscard]] const char* what() const noexcept override;

  /// Throws the wrapped exception if there is one, else this error.
  [[noreturn]] void raise() const;

 private:
  struct Details;
  Details* details_;
};

namespace detail {

/// The base of a formatter that takes only `{}`.
struct TextFormatter {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }

  static auto write(std::string_view text, fmt::format_context& context) {
    // With only its core header, fmt 9 cannot link `format_to`.
    auto out = context.out();
    for (const char character : text) *out++ = character;
    return out;
  }
};

}  // namespace detail
}  // namespace gyre

/// Formats `{}` as `what()`.
template <>
struct fmt::formatter<gyre::Error> : gyre::detail::TextFormatter {
  static auto format(const gyre::Error& error, format_context& context) {
    return write(error.what(), context);
  }
};

template <>
struct std::is_error_code_enum<gyre::Errc> : std::true_type {};
