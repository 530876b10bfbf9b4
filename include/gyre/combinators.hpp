#pragma once

// Ways to wait for several futures. Each takes them as a vector or as arguments, works on any thread, and
// passes a cancellation on to all of them.

#include <gyre/detail/gather.hpp>

namespace gyre {

/// Gives every value, in order, or the first failure as soon as there is one. The other futures then go on,
/// as if they had been dropped: use `join` if they refer to the caller's locals.
template <class T>
auto all(std::vector<Future<T>> futures) {
  return detail::gather<detail::Rule::all>(std::move(futures));
}

/// As above, with the values in a tuple, where a `Future<>` gives a `Unit`.
template <class... T>
Future<std::tuple<detail::Stored<T>...>> all(Future<T>... futures) {
  return detail::gather<detail::Rule::all>(std::tuple<Future<T>...>(std::move(futures)...));
}

/// Waits for every future, then gives their values in order, or the failure that stands first in the list.
template <class T>
auto join(std::vector<Future<T>> futures) {
  return detail::gather<detail::Rule::join>(std::move(futures));
}

/// As above, with the values in a tuple, where a `Future<>` gives a `Unit`.
template <class... T>
Future<std::tuple<detail::Stored<T>...>> join(Future<T>... futures) {
  return detail::gather<detail::Rule::join>(std::tuple<Future<T>...>(std::move(futures)...));
}

/// Gives the first success, once the other futures have been cancelled and have unwound. If all fail, it
/// gives the last failure. The outcomes that it does not give are discarded.
template <class T>
Future<T> any(std::vector<Future<T>> futures) {
  if (futures.empty()) return Error(Errc::invalid_argument, "any() needs at least one future");
  return detail::gather<detail::Rule::any>(std::move(futures));
}

/// As above.
template <class T, std::same_as<Future<T>>... Others>
Future<T> any(Future<T> first, Others... others) {
  std::vector<Future<T>> futures;
  futures.reserve(1 + sizeof...(others));
  futures.push_back(std::move(first));
  (futures.push_back(std::move(others)), ...);
  return any(std::move(futures));
}

}  // namespace gyre
