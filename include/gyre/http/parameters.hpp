#pragma once

#include <gyre/json.hpp>

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gyre {

namespace detail {

/// None unless all of `text` is a decimal number that a `T` holds.
template <JsonInteger T>
std::optional<T> to_integer(std::string_view text) noexcept {
  T number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

}  // namespace detail

namespace http {

/// A name and its value, both decoded.
struct Parameter {
  std::string name;
  std::string value;
};

/// The parameters of a query or a form, or the cookies, in order. A name may come more than once. A plain
/// value, for any thread.
class Parameters {
 public:
  /// None.
  Parameters() noexcept = default;

  /// These.
  explicit Parameters(std::vector<Parameter> parameters) noexcept : parameters_(std::move(parameters)) {}

  /// The first value with this name. The view lives as long as this object, so a temporary gives none.
  [[nodiscard]] std::optional<std::string_view> get(std::string_view name) const& noexcept;
  void get(std::string_view name) && = delete;

  /// Every value with this name. The views live as that of `get` does.
  [[nodiscard]] std::vector<std::string_view> all(std::string_view name) const&;
  void all(std::string_view name) && = delete;

  /// @{ For `for (const auto& [name, value] : parameters)`.
  [[nodiscard]] auto begin() const noexcept { return parameters_.begin(); }
  [[nodiscard]] auto end() const noexcept { return parameters_.end(); }
  /// @}

  /// @{ How many there are.
  [[nodiscard]] std::size_t size() const noexcept { return parameters_.size(); }
  [[nodiscard]] bool empty() const noexcept { return parameters_.empty(); }
  /// @}

 private:
  std::vector<Parameter> parameters_;
};

}  // namespace http
}  // namespace gyre
