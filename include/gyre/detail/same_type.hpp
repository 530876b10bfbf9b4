#pragma once

#include <string_view>
#include <typeinfo>

namespace gyre::detail {

/// Whether a cast from one type to the other is safe.
///
/// `==` may compare only the names, so that a type is the same in every shared library. But two files may
/// each have a private type of one name: in an unnamed namespace, inside a static function, or with no name
/// of its own.
inline bool is_same_type(const std::type_info& left, const std::type_info& right) noexcept {
  if (&left == &right) return true;
  const auto has = [name = std::string_view(left.name())](std::string_view mark) {
    return name.contains(mark);
  };
  return left == right && !has("_GLOBAL__N") && !has("ZL") && !has("$_");
}

}  // namespace gyre::detail
