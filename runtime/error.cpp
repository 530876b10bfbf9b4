#include <gyre/error.hpp>

#include <runtime/sanitizers.hpp>

#include <fmt/format.h>

#include <atomic>
#include <typeinfo>
#include <utility>

#if GYRE_THREAD_SANITIZER
// NOLINTBEGIN(readability-identifier-naming)
extern "C" void AnnotateIgnoreWritesBegin(const char* file, int line);
extern "C" void AnnotateIgnoreWritesEnd(const char* file, int line);
// NOLINTEND(readability-identifier-naming)
#endif

namespace gyre {
namespace {

/// The C++ runtime counts an exception's owners where ThreadSanitizer cannot see it. So freeing one here
/// would look like a race with the thread that last caught it.
void let_go_of(std::exception_ptr& exception) noexcept {
#if GYRE_THREAD_SANITIZER
  AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
#endif
  exception = nullptr;
#if GYRE_THREAD_SANITIZER
  AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
#endif
}

class Category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "gyre"; }

  [[nodiscard]] std::string message(int code) const override {
    switch (static_cast<Errc>(code)) {
      case Errc::closed: return "closed";
      case Errc::cancelled: return "cancelled";
      case Errc::timeout: return "timeout";
      case Errc::overloaded: return "overloaded";
      case Errc::no_handlers: return "no handlers";
      case Errc::invalid_argument: return "invalid argument";
      case Errc::wrong_type: return "wrong type";
      case Errc::bad_input: return "bad input";
      case Errc::exception: return "exception";
      case Errc::abandoned: return "abandoned";
      case Errc::wrong_thread: return "wrong thread";
      case Errc::refused: return "refused";
      case Errc::not_found: return "not found";
      case Errc::malformed: return "malformed";
      case Errc::truncated: return "truncated";
      case Errc::limit_exceeded: return "limit exceeded";
      case Errc::tls: return "TLS";
    }
    return "unknown error";
  }
};

}  // namespace

const std::error_category& error_category() noexcept {
  static const Category category;
  return category;
}

// Counted by hand to keep an Error, and so every Result and Future, one word smaller than shared_ptr would.
struct Error::Details {
  std::error_code code;
  std::string message;
  int reason;
  std::exception_ptr original = nullptr;
  std::atomic<std::size_t> copies = 1;  ///< Ordered as an `OwnerCount` is.
};

Error::Error(std::error_code code, std::string message, int reason)
    : details_(new Details{.code = code, .message = std::move(message), .reason = reason}) {}

Error Error::from_errno(int number, std::string_view action) {
  const std::error_code code(number, std::generic_category());
  return {code, fmt::format("{}: {}", action, code.message())};
}

Error Error::from_exception(const std::exception_ptr& exception) {
  const auto wrap = [&](std::error_code code, const char* message, int reason = 0) {
    Error error(code, message, reason);
    error.details_->original = exception;
    return error;
  };
  if (!exception) return {Errc::invalid_argument, "there is no exception to wrap"};
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    // A user's subclass must come back out of `raise` as itself.
    return typeid(error) == typeid(Error) ? error : wrap(error.code(), error.what(), error.reason());
  } catch (const std::exception& error) {
    return wrap(Errc::exception, error.what());
  } catch (...) {
    return wrap(Errc::exception, "an exception that is not a std::exception");
  }
}

Error::Error(const Error& other) noexcept : std::exception(other), details_(other.details_) {
  details_->copies.fetch_add(1, std::memory_order_relaxed);
}

Error& Error::operator=(const Error& other) noexcept {
  Error copy(other);
  std::swap(details_, copy.details_);
  return *this;
}

Error::~Error() {
  if (details_->copies.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
  let_go_of(details_->original);
  delete details_;
}

std::error_code Error::code() const noexcept { return details_->code; }

int Error::reason() const noexcept { return details_->reason; }

const char* Error::what() const noexcept { return details_->message.c_str(); }

void Error::raise() const {
  if (details_->original) std::rethrow_exception(details_->original);
  throw Error(*this);
}

}  // namespace gyre
