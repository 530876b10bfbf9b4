#pragma once

#include <gyre/detail/access.hpp>
#include <gyre/detail/toolchain.hpp>

#include <string>
#include <type_traits>
#include <typeinfo>

namespace gyre {
namespace detail {

/// An address without its static types.
struct AddressKey {
  /// Throws if `address_name` is empty.
  AddressKey(std::string address_name, const std::type_info& address_type);

  std::string name;
  std::size_t hash;
  const std::type_info* type;
};

}  // namespace detail

/// A name on the event bus, with the types of its messages and of their replies. A plain value, for any
/// thread. All who use a name must agree on the types.
template <class Body, class Reply = void>
class Address {
  static_assert(std::is_object_v<Body> && !std::is_const_v<Body> && std::is_move_constructible_v<Body>,
                "a message's body is a movable value; gyre::Unit stands for none");

 public:
  /// Any text but an empty one is a name.
  explicit Address(std::string name) : state_(std::move(name), typeid(Address)) {}

  /// The name.
  [[nodiscard]] const std::string& name() const noexcept { return state_.name; }

 private:
  friend struct detail::Access;
  detail::AddressKey state_;
};

}  // namespace gyre
