#include "runtime/json/stack.hpp"
#include "runtime/json/storage.hpp"

#include <cmath>

namespace gyre {
namespace json {
namespace {

// A whole double becomes the integer of the same value, since the other way round would round.
Cell canonical(const Cell& number) noexcept {
  if (number.tag() != Tag::real) return number;
  const double real = number.real;
  if (std::trunc(real) != real || real < -0x1p63 || real >= 0x1p64) return number;
  if (real < 0) return Cell::of(Tag::integer, static_cast<std::int64_t>(real));
  return Cell::of(static_cast<std::uint64_t>(real));
}

bool same_number(const Cell& left, const Cell& right) noexcept {
  if (left.tag() != right.tag()) return false;
  if (left.tag() == Tag::real) return left.real == right.real;
  return left.tag() == Tag::integer ? left.integer == right.integer
                                    : left.large_integer == right.large_integer;
}

class Comparison {
 public:
  bool run(const Json& left, const Json& right) {
    if (!same_top(left, right)) return false;
    while (!containers_.empty()) {
      const Pair pair = containers_.pop();
      if (!same_children(*pair.left, *pair.right)) return false;
    }
    return true;
  }

 private:
  struct Pair {
    const Json* left;
    const Json* right;
  };

  // Leaves the children of containers for later.
  bool same_top(const Json& left, const Json& right) {
    const Json::Type type = left.type();
    if (type != right.type()) return false;
    const Cell& one = cell_of(left);
    const Cell& other = cell_of(right);
    switch (type) {
      case Json::Type::null: return true;
      case Json::Type::boolean: return one.integer == other.integer;
      case Json::Type::number: return same_number(canonical(one), canonical(other));
      case Json::Type::string: return one.text() == other.text();
      default: containers_.push({&left, &right}); return one.size == other.size;
    }
  }

  bool same_children(const Json& left, const Json& right) {
    if (left.is_array()) {
      const Json* other = right.items().data();
      for (const Json& item : left.items()) {
        if (!same_top(item, *other++)) return false;
      }
      return true;
    }
    auto in_step = right.members().begin();  // Members are usually in the same order.
    for (const auto [key, value] : left.members()) {
      const auto guess = *in_step++;
      const Json* other = guess.key == key ? &guess.value : right.find(key);
      if (other == nullptr || !same_top(value, *other)) return false;
    }
    return true;
  }

  Stack<Pair> containers_;
};

}  // namespace
}  // namespace json

bool Json::equals(const Json& other) const { return json::Comparison().run(*this, other); }

}  // namespace gyre
