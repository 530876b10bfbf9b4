#pragma once

#include <gyre/error.hpp>

#include <memory>
#include <type_traits>
#include <utility>

namespace gyre {

/// Stands for `void` where a value must, as in the tuple of `gyre::all`.
struct Unit {
  friend bool operator==(Unit, Unit) = default;
};

namespace detail {
template <class T>
using Stored = std::conditional_t<std::is_void_v<T>, Unit, T>;

/// Whether `U` stands for a value of `T`, and not for a failure or for `Wrapper` itself.
template <class U, class T, class Wrapper>
concept ValueFor = !std::is_same_v<std::remove_cvref_t<U>, Wrapper> &&
                   !std::is_base_of_v<Error, std::remove_cvref_t<U>> && std::is_convertible_v<U, Stored<T>>;

[[noreturn]] void throw_no_error();
}  // namespace detail

/// A value or the `Error` that stands in its place. A plain value type, for any thread.
template <class T = void>
class Result {
  static_assert(!std::is_reference_v<T>, "a Result holds a value: use a pointer or std::reference_wrapper");
  static_assert(!std::is_base_of_v<Error, T>, "an Error is a failure and cannot be the value");
  using Value = detail::Stored<T>;

 public:
  /// Success, for `Result<>`.
  Result() noexcept
    requires std::is_void_v<T>
      : value_(), has_value_(true) {}

  /// Success.
  template <detail::ValueFor<T, Result> U = Value>
  Result(U&& value) : value_(std::forward<U>(value)), has_value_(true) {}

  /// Failure.
  Result(const Error& error) noexcept : error_(error), has_value_(false) {}

  Result(const Result& other)
    requires std::is_copy_constructible_v<Value>
  {
    construct(other);
  }
  Result(Result&& other) noexcept(std::is_nothrow_move_constructible_v<Value>) {
    construct(std::move(other));
  }
  Result& operator=(Result other) noexcept {
    destroy();
    construct(std::move(other));
    return *this;
  }
  ~Result() { destroy(); }

  /// True on success.
  explicit operator bool() const noexcept { return has_value_; }

  /// The value. On failure it throws what `Error::raise` throws.
  decltype(auto) value() & { return value_of(*this); }
  [[nodiscard]] decltype(auto) value() const& { return value_of(*this); }
  T value() && {
    value_of(*this);
    if constexpr (!std::is_void_v<T>) return std::move(value_);
  }

  /// The value, or `fallback` on failure.
  [[nodiscard]] Value value_or(Value fallback) const& { return has_value_ ? value_ : std::move(fallback); }
  [[nodiscard]] Value value_or(Value fallback) && { return std::move(has_value_ ? value_ : fallback); }

  /// The failure. Throws on success.
  [[nodiscard]] const Error& error() const {
    if (has_value_) detail::throw_no_error();
    return error_;
  }

 private:
  template <class Self>
  static decltype(auto) value_of(Self& self) {
    if (!self.has_value_) [[unlikely]]
      self.error_.raise();
    if constexpr (!std::is_void_v<T>) return (self.value_);
  }

  template <class Other>
  void construct(Other&& other) {
    has_value_ = other.has_value_;
    if (has_value_) {
      std::construct_at(std::addressof(value_), std::forward<Other>(other).value_);
    } else {
      std::construct_at(&error_, other.error_);
    }
  }

  void destroy() noexcept {
    if (has_value_) {
      value_.~Value();
    } else {
      error_.Error::~Error();
    }
  }

  union {
    Value value_;
    Error error_;
  };
  bool has_value_;
};

}  // namespace gyre
