#pragma once

// Data that the verticles of one runtime share by name. Any thread may call anything here.

#include <gyre/context.hpp>

#include <vector>

namespace gyre {

namespace detail {
class LockTicket;

/// A `SharedMap` without its type. Values are immutable, so no user's code runs under its lock.
class ErasedMap {
 public:
  using Value = std::shared_ptr<const void>;

  virtual Value get(std::string_view key) = 0;

  /// Null stands for no entry. Gives what was there.
  virtual Value exchange(std::string_view key, Value value) = 0;

  /// As `exchange`, if `expected` is what is there.
  virtual bool replace(std::string_view key, const Value& expected, Value value) = 0;

  virtual std::vector<std::string> keys() = 0;
  virtual std::size_t size() = 0;
  virtual void clear() = 0;

 protected:
  ~ErasedMap() = default;
};

}  // namespace detail

/// A handle to a map from strings to copies of `T`. Each call is atomic.
template <class T>
class SharedMap {
  static_assert(std::is_copy_constructible_v<T>,
                "a shared map gives copies: use a std::shared_ptr to a const value");

 public:
  /// A copy of the value under `key`, if there is one.
  [[nodiscard]] std::optional<T> get(std::string_view key) const { return copy_of(map().get(key)); }

  /// Stores `value` in place of any other.
  void put(std::string_view key, T value) const { map().exchange(key, store(std::move(value))); }

  /// Stores `value` unless the key has one. True if it did.
  bool put_if_absent(std::string_view key, T value) const {
    return map().replace(key, nullptr, store(std::move(value)));
  }

  /// Stores and gives `change(old)`, where `old` is a `std::optional<T>`. If another thread changes the entry
  /// meanwhile, `change` is called again.
  template <class F>
  T update(std::string_view key, F change) const {
    while (true) {
      const detail::ErasedMap::Value old = map().get(key);
      T value = change(copy_of(old));
      if (map().replace(key, old, store(value))) return value;
    }
  }

  /// Removes the entry, and gives its value if there was one.
  std::optional<T> remove(std::string_view key) const { return copy_of(map().exchange(key, nullptr)); }

  /// The keys, sorted.
  [[nodiscard]] std::vector<std::string> keys() const { return map().keys(); }

  /// The number of entries.
  [[nodiscard]] std::size_t size() const { return map().size(); }

  /// Removes every entry.
  void clear() const { map().clear(); }

 private:
  friend struct detail::Access;
  explicit SharedMap(std::shared_ptr<detail::ErasedMap> state) noexcept : state_(std::move(state)) {}

  [[nodiscard]] detail::ErasedMap& map() const {
    if (!state_) detail::throw_moved_from("SharedMap");
    return *state_;
  }

  static detail::ErasedMap::Value store(T value) { return std::make_shared<const T>(std::move(value)); }

  static std::optional<T> copy_of(const detail::ErasedMap::Value& value) {
    if (!value) return std::nullopt;
    return *static_cast<const T*>(value.get());
  }

  std::shared_ptr<detail::ErasedMap> state_;
};

/// A handle to a 64-bit counter that starts at zero. Each call is atomic.
class SharedCounter {
 public:
  /// The value.
  [[nodiscard]] std::int64_t get() const { return value().load(); }

  /// Adds `amount`, which may be negative, and gives the new value.
  std::int64_t add(std::int64_t amount = 1) const { return value() += amount; }

  /// Sets it to `desired` if it is `expected`. True if it did.
  bool compare_and_set(std::int64_t expected, std::int64_t desired) const {
    return value().compare_exchange_strong(expected, desired);
  }

 private:
  friend struct detail::Access;
  explicit SharedCounter(std::shared_ptr<std::atomic<std::int64_t>> state) noexcept
      : state_(std::move(state)) {}

  [[nodiscard]] std::atomic<std::int64_t>& value() const {
    if (!state_) detail::throw_moved_from("SharedCounter");
    return *state_;
  }

  std::shared_ptr<std::atomic<std::int64_t>> state_;
};

/// Holds a lock until it is destroyed or released, or the context that took the lock has ended.
class LockGuard {
 public:
  /// Holds no lock.
  LockGuard() noexcept = default;
  LockGuard(LockGuard&& other) noexcept = default;
  LockGuard& operator=(LockGuard other) noexcept {
    state_.swap(other.state_);
    return *this;
  }
  ~LockGuard() { release(); }

  /// Passes the lock to the next in line, if it is still held.
  void release() noexcept;

 private:
  friend struct detail::Access;
  explicit LockGuard(std::shared_ptr<detail::LockTicket> state) noexcept : state_(std::move(state)) {}
  std::shared_ptr<detail::LockTicket> state_;
};

/// A handle to a runtime's maps, counters and locks, from `Runtime::shared_data`. Each kind has its own
/// names. Maps and counters are made on first use, and keep their names until the runtime closes.
class SharedData {
 public:
  /// Throws if the name is in use with another type.
  template <class T>
  [[nodiscard]] SharedMap<T> map(std::string_view name) const {
    return detail::Access::make<SharedMap<T>>(erased_map(name, typeid(T)));
  }

  /// The counter with this name.
  [[nodiscard]] SharedCounter counter(std::string_view name) const;

  /// Takes the lock with this name, first come first served, or fails with `Errc::timeout`. It is not
  /// reentrant. A wait that is cancelled or times out gives up its place.
  [[nodiscard]] Future<LockGuard> lock(std::string_view name,
                                       Duration timeout = std::chrono::seconds(10)) const;

 private:
  friend struct detail::Access;
  explicit SharedData(Context context) noexcept : state_(std::move(context)) {}
  [[nodiscard]] std::shared_ptr<detail::ErasedMap> erased_map(std::string_view name,
                                                              const std::type_info& type) const;

  Context state_;  ///< The runtime's own, for plain threads.
};

}  // namespace gyre
