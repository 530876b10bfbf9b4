#pragma once

#include <gyre/detail/atomic.hpp>

namespace gyre::detail {

/// A number that one thread at a time changes, with no atomic read-modify-write, and that any may read.
/// It guards no other data, so its order is relaxed.
class Tally {
 public:
  void add(std::int64_t amount = 1) noexcept { set(get() + amount); }
  void set(std::int64_t value) noexcept { value_.store(value, std::memory_order_relaxed); }
  [[nodiscard]] std::int64_t get() const noexcept { return value_.load(std::memory_order_relaxed); }

 private:
  Atomic<std::int64_t> value_ = 0;
};

}  // namespace gyre::detail
