#pragma once

#include <gyre/detail/json_cell.hpp>
#include <gyre/error.hpp>

#include <fmt/core.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace gyre {

class Json;

namespace detail {

struct JsonAccess;

/// Takes `{}`, from which no array's size can be deduced.
struct EmptyList {};

template <class T, class... Choices>
concept OneOf = (std::same_as<T, Choices> || ...);

// Characters are left out: 'a' could mean "a" or 97.
template <class T>
concept JsonInteger = std::integral<T> && sizeof(T) <= sizeof(std::uint64_t) &&
                      !OneOf<T, bool, char, wchar_t, char8_t, char16_t, char32_t>;

}  // namespace detail

/// The types that a `Json` can be read as. A `std::string_view` lasts until the value changes or moves.
template <class T>
concept JsonReadable =
    detail::JsonInteger<T> || detail::OneOf<T, bool, float, double, std::string, std::string_view, Json>;

/// Limits for `Json::parse` and `Json::load`.
struct JsonOptions {
  std::size_t max_depth = 1024;  ///< How many arrays and objects may be open at once.
};

/// A JSON value that owns its content: null, a boolean, a number, a string, an array or an object.
///
/// It always holds valid JSON, so NaN, infinity and text that is not UTF-8 are refused on the way in.
/// Members keep their order. Null reads as an empty object or array, and becomes one when added to.
/// Failures are thrown as `Error`, and name the member's key: `Errc::wrong_type` for a value that is
/// missing or is not what it is read as, and otherwise `Errc::invalid_argument`.
///
/// Any thread may use a value, and many may call its `const` methods at once. Adding to an array or
/// object ends all references, views and iterators to its direct children.
class Json {
 public:
  /// What a value is.
  enum class Type : std::uint8_t { null, boolean, number, string, array, object };

  /// A key and its value, for `object()`.
  struct Entry;

  /// The members of an object, in order. `Value` is `Json` or `const Json`.
  template <class Value>
  class Members;

  /// Null.
  constexpr Json() noexcept : cell_() {}

  /// Null.
  Json(std::nullptr_t) noexcept {}

  /// A boolean. Pointers do not convert.
  template <std::same_as<bool> T>
  Json(T flag) noexcept : cell_(Cell::of(Tag::boolean, flag ? 1 : 0)) {}

  /// An integer, kept exactly.
  template <detail::JsonInteger T>
  Json(T number) noexcept {
    if constexpr (std::is_signed_v<T>) {
      cell_ = Cell::of(Tag::integer, number);
    } else {
      cell_ = Cell::of(std::uint64_t{number});
    }
  }

  /// A number. Throws unless it is finite.
  template <detail::OneOf<float, double> T>
  Json(T number) : cell_(real_cell(number)) {}

  /// A string. Throws unless it is UTF-8.
  Json(std::string_view text);

  /// A string. Throws unless it is UTF-8.
  Json(const std::string& text) : Json(std::string_view(text)) {}

  /// A string, or null for a null pointer. Throws unless it is UTF-8.
  Json(const char* text) : Json(text != nullptr ? Json(std::string_view(text)) : Json()) {}

  /// A deep copy.
  Json(const Json& other);

  /// Takes the content of `other` and leaves it null.
  Json(Json&& other) noexcept : cell_(other.cell_.exchange({})) {}

  /// Replaces the content. The source may be a part of this value, or hold it.
  Json& operator=(Json other) noexcept {
    other.cell_ = cell_.exchange(other.cell_);
    return *this;
  }

  ~Json() {
    if (cell_.owns_memory()) detail::release(cell_);
  }

  /// An empty object, also as `object({})`.
  [[nodiscard]] static Json object(detail::EmptyList /*none*/ = {}) noexcept {
    return Json(Cell::of(Tag::object));
  }

  /// An object, as in `Json::object({{"id", 7}, {"name", "Ada"}})`. Of equal keys, the last value wins.
  template <std::size_t N>
  [[nodiscard]] static Json object(Entry (&&entries)[N]) {
    return object_from(entries, N);
  }

  /// An empty array, also as `array({})`.
  [[nodiscard]] static Json array(detail::EmptyList /*none*/ = {}) noexcept {
    return Json(Cell::of(Tag::array));
  }

  /// An array, as in `Json::array({1, "two", nullptr})`.
  template <std::size_t N>
  [[nodiscard]] static Json array(Json (&&items)[N]) {
    return array_from(items);
  }

  /// Parses UTF-8 text, past a byte-order mark if it has one. Of equal keys, the last value wins.
  /// An error gives the line, the column and the cause.
  [[nodiscard]] static Json parse(std::string_view text, const JsonOptions& options = {});

  /// Reads and parses a file, blocking the thread. An error names the file; if the system refused, its
  /// code is the `std::errc`.
  [[nodiscard]] static Json load(const std::string& path, const JsonOptions& options = {});

  /// Compact JSON text.
  [[nodiscard]] std::string dump() const;

  /// Appends compact JSON text to `out`.
  void dump_to(std::string& out) const;

  /// What this value is.
  [[nodiscard]] Type type() const noexcept;

  /// @{ Short for a comparison with `type()`.
  [[nodiscard]] bool is_null() const noexcept { return cell_.tag() == Tag::null; }
  [[nodiscard]] bool is_bool() const noexcept { return cell_.tag() == Tag::boolean; }
  [[nodiscard]] bool is_number() const noexcept { return type() == Type::number; }
  [[nodiscard]] bool is_string() const noexcept { return type() == Type::string; }
  [[nodiscard]] bool is_array() const noexcept { return cell_.tag() == Tag::array; }
  [[nodiscard]] bool is_object() const noexcept { return cell_.tag() == Tag::object; }
  /// @}

  /// This value as a `T`. Throws if it has another type, or is a number that `T` cannot hold.
  template <JsonReadable T>
  [[nodiscard]] T as() const {
    if constexpr (std::same_as<T, Json>) {
      return *this;
    } else if constexpr (std::same_as<T, bool>) {
      return read_bool();
    } else if constexpr (std::same_as<T, float>) {
      return read_float();
    } else if constexpr (std::same_as<T, double>) {
      return read_double();
    } else if constexpr (detail::JsonInteger<T>) {
      return static_cast<T>(read_integer(std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
    } else {
      return T(read_text());
    }
  }

  /// The member `key` as a `T`, or `fallback` if it is missing or null. Throws as `as()` does.
  template <JsonReadable T>
  [[nodiscard]] T value(std::string_view key, T fallback) const {
    const Json& member = (*this)[key];
    if (member.is_null()) return fallback;
    return member.as<T>();
  }

  /// The member `key` as a string, or `fallback` if it is missing or null.
  [[nodiscard]] std::string value(std::string_view key, const char* fallback) const {
    return std::string(value(key, std::string_view(fallback)));
  }

  /// Null has no type to read as. Use `operator[]` or `find()`.
  void value(std::string_view key, std::nullptr_t) const = delete;

  /// @{ The member `key`, or a null pointer. Like every call that takes a key, it throws unless this is
  /// an object or null.
  [[nodiscard]] const Json* find(std::string_view key) const;
  [[nodiscard]] Json* find(std::string_view key) { return const_cast<Json*>(std::as_const(*this).find(key)); }
  /// @}

  /// Whether there is a member `key`, even a null one.
  [[nodiscard]] bool contains(std::string_view key) const { return find(key) != nullptr; }

  /// @{ The member `key`. Throws if it is missing.
  [[nodiscard]] const Json& at(std::string_view key) const;
  [[nodiscard]] Json& at(std::string_view key) { return const_cast<Json&>(std::as_const(*this).at(key)); }
  /// @}

  /// The member `key`, or null if it is missing.
  const Json& operator[](std::string_view key) const;

  /// The member `key`, which is added last, as null, if it is missing.
  Json& operator[](std::string_view key);

  /// @{ An item of an array. Throws if there is none at `index`.
  const Json& operator[](std::size_t index) const;
  Json& operator[](std::size_t index) { return const_cast<Json&>(std::as_const(*this)[index]); }
  /// @}

  /// The number of items or members. Throws unless this is an array, an object or null.
  [[nodiscard]] std::size_t size() const;

  /// Whether `size()` is 0.
  [[nodiscard]] bool empty() const { return size() == 0; }

  /// @{ The items of an array. Throws unless this is an array or null.
  [[nodiscard]] std::span<const Json> items() const;
  [[nodiscard]] std::span<Json> items();
  /// @}

  /// @{ The members of an object, for `for (auto [key, value] : json.members())`. Throws unless this is
  /// an object or null.
  [[nodiscard]] Members<const Json> members() const;
  [[nodiscard]] Members<Json> members();
  /// @}

  /// Appends an item. Throws unless this is an array or null.
  void push_back(Json item);

  /// Removes the member `key` and says whether there was one. The others stay where they are, so a loop
  /// over `members()` may erase as it goes.
  bool erase(std::string_view key);

  /// Removes an item and moves the later ones down. Throws if there is none at `index`.
  void erase(std::size_t index);

  /// Deep comparison. The order of members does not count, and numbers compare by exact value.
  friend bool operator==(const Json& left, const Json& right) { return left.equals(right); }

 private:
  friend struct detail::JsonAccess;
  using Cell = detail::JsonCell;
  using Tag = detail::JsonTag;

  explicit Json(const Cell& cell) noexcept : cell_(cell) {}
  static Cell real_cell(double number);
  static Json object_from(Entry* entries, std::size_t count);
  static Json array_from(std::span<Json> items);

  [[nodiscard]] bool equals(const Json& other) const;
  [[nodiscard]] bool read_bool() const;
  [[nodiscard]] float read_float() const;
  [[nodiscard]] double read_double() const;
  [[nodiscard]] std::uint64_t read_integer(std::int64_t min, std::uint64_t max) const;  // modulo 2^64
  [[nodiscard]] std::string_view read_text() const;

  Cell cell_;
};

struct Json::Entry {
  /// `name` must outlive the call to `object()`.
  Entry(std::string_view name, Json content) noexcept : key(name), value(std::move(content)) {}

  std::string_view key;  ///< The member's key.
  Json value;            ///< The member's value.
};

template <class Value>
class Json::Members {
 public:
  /// One member. Both parts refer into the object.
  struct Member {
    std::string_view key;  ///< Valid until the member is erased or another is added.
    Value& value;          ///< Likewise.
  };

  /// A forward iterator that yields `Member` by value.
  class Iterator {
   public:
    using value_type = Member;
    using difference_type = std::ptrdiff_t;

    Iterator() noexcept = default;
    Member operator*() const noexcept { return {key_->cell_.text(), key_[1]}; }
    Iterator& operator++() noexcept { return *this = Iterator(key_ + 2, end_); }
    Iterator operator++(int) noexcept { return std::exchange(*this, Iterator(key_ + 2, end_)); }
    bool operator==(const Iterator& other) const noexcept { return key_ == other.key_; }

   private:
    friend class Members;

    Iterator(Value* key, Value* end) noexcept : key_(key), end_(end) {
      while (key_ != end_ && key_->cell_.tag() == Tag::erased) key_ += key_->cell_.size;
    }

    Value* key_ = nullptr;
    Value* end_ = nullptr;
  };

  /// The first member.
  [[nodiscard]] Iterator begin() const noexcept { return {first_, end_}; }

  /// Past the last member.
  [[nodiscard]] Iterator end() const noexcept { return {end_, end_}; }

 private:
  friend class Json;

  explicit Members(std::span<Value> cells) noexcept : first_(cells.data()), end_(first_ + cells.size()) {}

  Value* first_;
  Value* end_;
};

}  // namespace gyre

/// Formats `{}` as `dump()` does.
template <>
struct fmt::formatter<gyre::Json> : gyre::detail::TextFormatter {
  static auto format(const gyre::Json& json, format_context& context) { return write(json.dump(), context); }
};
