#pragma once

#include <gyre/json.hpp>
#include <gyre/result.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace gyre::nats {

/// How a `T` travels between nodes. A type of your own needs a specialisation with two functions:
///
///     static std::string encode(const T& value);
///     static T decode(std::string_view bytes);
///
/// Either may throw, and `decode` must if the bytes are not a `T`. They run on many threads at once, and must
/// not block. `encode` may instead give a `std::string_view` into `value`.
template <class T>
struct Codec {};

/// Whether `T` has a `Codec`.
template <class T>
concept Portable = requires(const T& value, std::string_view bytes) {
  { Codec<T>::encode(value) } -> std::convertible_to<std::string_view>;
  { Codec<T>::decode(bytes) } -> std::convertible_to<T>;
};

/// A string is its bytes, whatever they are.
template <>
struct Codec<std::string> {
  static std::string_view encode(const std::string& text) noexcept { return text; }
  static std::string decode(std::string_view bytes) { return std::string(bytes); }
};

/// So is a vector of bytes.
template <detail::OneOf<std::byte, unsigned char, char> Byte>
struct Codec<std::vector<Byte>> {
  static std::string_view encode(const std::vector<Byte>& bytes) noexcept {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
  static std::vector<Byte> decode(std::string_view bytes) {
    const auto* first = reinterpret_cast<const Byte*>(bytes.data());
    return {first, first + bytes.size()};
  }
};

/// JSON is its text.
template <>
struct Codec<Json> {
  static std::string encode(const Json& json) { return json.dump(); }
  static Json decode(std::string_view bytes) { return Json::parse(bytes); }
};

/// A number or a boolean is written as in JSON, so it must be finite.
template <class T>
  requires(detail::JsonInteger<T> || detail::OneOf<T, bool, float, double>)
struct Codec<T> {
  static std::string encode(T number) { return Json(number).dump(); }
  static T decode(std::string_view bytes) { return Json::parse(bytes).as<T>(); }
};

/// No body, or no reply value, is sent as nothing and read from anything.
template <>
struct Codec<Unit> {
  static std::string_view encode(Unit /*nothing*/) noexcept { return {}; }
  static Unit decode(std::string_view /*bytes*/) noexcept { return {}; }
};

}  // namespace gyre::nats
