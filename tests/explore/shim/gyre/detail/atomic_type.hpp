#pragma once

// The explorer sees every atomic step through the compiler's hooks. This adds what those do not tell: where
// in the source a step is, and that a weak swap may fail for no reason, as it does on Arm.

#include <tests/explore/explore.hpp>

#include <atomic>

namespace gyre::detail {

template <class T>
class Atomic : public std::atomic<T> {
  using Base = std::atomic<T>;
  using Order = std::memory_order;
  using Where = std::source_location;

 public:
  using Base::Base;
  using Base::operator=;

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): that is how the callers come here
  T load(Order order = Order::seq_cst, Where where = Where::current()) const noexcept {
    explore::name_next_step("load", where);
    return Base::load(order);
  }

  void store(T value, Order order = Order::seq_cst, Where where = Where::current()) noexcept {
    explore::name_next_step("store", where);
    Base::store(value, order);
  }

  T exchange(T value, Order order = Order::seq_cst, Where where = Where::current()) noexcept {
    explore::name_next_step("exchange", where);
    return Base::exchange(value, order);
  }

  T fetch_add(T amount, Order order = Order::seq_cst, Where where = Where::current()) noexcept {
    explore::name_next_step("fetch_add", where);
    return Base::fetch_add(amount, order);
  }

  T fetch_sub(T amount, Order order = Order::seq_cst, Where where = Where::current()) noexcept {
    explore::name_next_step("fetch_sub", where);
    return Base::fetch_sub(amount, order);
  }

  T fetch_and(T bits, Order order = Order::seq_cst, Where where = Where::current()) noexcept {
    explore::name_next_step("fetch_and", where);
    return Base::fetch_and(bits, order);
  }

  T fetch_or(T bits, Order order = Order::seq_cst, Where where = Where::current()) noexcept {
    explore::name_next_step("fetch_or", where);
    return Base::fetch_or(bits, order);
  }

  bool compare_exchange_strong(T& expected, T value, Order success, Order failure,
                               Where where = Where::current()) noexcept {
    explore::name_next_step("compare_exchange", where);
    return Base::compare_exchange_strong(expected, value, success, failure);
  }

  bool compare_exchange_strong(T& expected, T value, Order order = Order::seq_cst,
                               Where where = Where::current()) noexcept {
    explore::name_next_step("compare_exchange", where);
    return Base::compare_exchange_strong(expected, value, order);
  }

  bool compare_exchange_weak(T& expected, T value, Order success, Order failure,
                             Where where = Where::current()) noexcept {
    return !explore::swap_fails(where) && compare_exchange_strong(expected, value, success, failure, where);
  }

  bool compare_exchange_weak(T& expected, T value, Order order = Order::seq_cst,
                             Where where = Where::current()) noexcept {
    return !explore::swap_fails(where) && compare_exchange_strong(expected, value, order, where);
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)
};

}  // namespace gyre::detail
