#pragma once

// From names to consumers. Senders read inside a `ReadSection`, with no lock; changes take a lock.
//
// Both the table of routes and each route's list of mailboxes are arrays of atomic pointers. Adding fills a
// free place and removing leaves a mark, so each costs O(1). An array that has become too full, or too empty,
// is replaced by a clean copy, and goes to the garbage.
//
// Links are sequentially consistent, as `epoch.hpp` asks. Only a writer's own loads, under the lock, and its
// stores to a copy that no reader has yet are relaxed.

#include <gyre/bus/address.hpp>
#include <gyre/detail/gateway.hpp>
#include <gyre/result.hpp>
#include <runtime/bus/epoch.hpp>

#include <mutex>
#include <span>

namespace gyre::detail {

class Mailbox;

/// The consumers of one name, in the order in which they were registered.
class Route {
 public:
  explicit Route(AddressKey key) : key_(std::move(key)) {}

  /// If there is one, the route stays empty and is never removed.
  [[nodiscard]] Gateway* way_out() const noexcept { return way_out_.get(); }

  [[nodiscard]] const AddressKey& key() const noexcept { return key_; }

  /// Some may be null.
  [[nodiscard]] std::span<const Atomic<Mailbox*>> mailboxes() const noexcept {
    const Places& places = *readable_.load();
    return {places.mailboxes.data(), places.used.load()};
  }

  /// For the round robin.
  std::size_t take_turn() noexcept { return turns_.fetch_add(1, std::memory_order_relaxed); }

 private:
  friend class Routes;

  struct Places {
    explicit Places(std::size_t capacity) : mailboxes(capacity) {}
    std::vector<Atomic<Mailbox*>> mailboxes;
    Atomic<std::size_t> used = 0;
  };

  AddressKey key_;
  Atomic<const Places*> readable_ = nullptr;
  std::shared_ptr<Places> places_;
  std::size_t consumers_ = 0;
  Atomic<std::size_t> turns_ = 0;
  std::shared_ptr<Gateway> way_out_;
  Gateway* way_in_ = nullptr;  ///< The gateway whose consumers these are.
};

class Routes {
 public:
  Routes();
  Routes(const Routes&) = delete;
  Routes& operator=(const Routes&) = delete;
  ~Routes();

  /// Null if the name has no consumer. Inside a `ReadSection`.
  [[nodiscard]] Route* find(const AddressKey& key) const noexcept {
    const Table& table = *readable_.load();
    for (std::size_t index = key.hash;; ++index) {
      Route* route = table[index & (table.size() - 1)].load();
      if (route == nullptr) return nullptr;
      if (route != &removed_ && route->key_.hash == key.hash && route->key_.name == key.name) return route;
    }
  }

  /// Holds the mailbox until it is removed. Does nothing if it is closed, and fails if the types differ.
  /// Gives the address's gateway, or null.
  Result<Gateway*> add(const AddressKey& key, Mailbox& mailbox);

  /// Adds all of them for good, or none if a name has consumers or a gateway already. The names differ.
  Result<> add_gateways(std::span<const std::shared_ptr<Gateway>> gateways);

  /// Does nothing if it is not there.
  void remove(Mailbox& mailbox);

  /// The message for a name that is used with two types.
  static std::string describe_clash(const AddressKey& in_use, const AddressKey& wanted);

 private:
  using Table = std::vector<Atomic<Route*>>;  ///< Open addressing, at most half full.

  Route& insert_route(const AddressKey& key, std::shared_ptr<Gateway> way_out = nullptr);
  void remove_route(Route& route);
  void rebuild_table();
  void rebuild_places(Route& route);
  static Atomic<Route*>& place_in(Table& table, std::size_t hash, const Route* content) noexcept;

  Atomic<const Table*> readable_ = nullptr;
  Route removed_;  ///< Its address is the mark.

  alignas(cache_line) std::mutex mutex_;
  std::shared_ptr<Table> table_;
  std::size_t routes_ = 0;
  std::size_t places_used_ = 0;  ///< Marks too.
  std::vector<std::unique_ptr<Route>> ways_out_;
  Garbage garbage_;
};

}  // namespace gyre::detail
