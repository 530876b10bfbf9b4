#include <runtime/bus/routes.hpp>

#include <runtime/bus/mailbox.hpp>
#include <runtime/text.hpp>

#include <fmt/format.h>

#include <bit>

namespace gyre::detail {
namespace {

constexpr std::size_t smallest_table = 16;

}  // namespace

AddressKey::AddressKey(std::string address_name, const std::type_info& address_type)
    : name(std::move(address_name)), hash(std::hash<std::string>()(name)), type(&address_type) {
  if (name.empty()) throw Error(Errc::invalid_argument, "an address needs a name");
}

Routes::Routes()
    : removed_(AddressKey("removed", typeid(Route))), table_(std::make_shared<Table>(smallest_table)) {
  readable_ = table_.get();
}

Routes::~Routes() = default;  // every consumer holds the runtime, so none is left

std::string Routes::describe_clash(const AddressKey& in_use, const AddressKey& wanted) {
  return fmt::format("the name is in use as {}, not {}", demangle(in_use.type->name()),
                     demangle(wanted.type->name()));
}

Result<Gateway*> Routes::add(const AddressKey& key, Mailbox& mailbox) {
  const std::scoped_lock lock(mutex_);
  if (mailbox.is_closed()) return nullptr;
  Route* found = find(key);
  if (found != nullptr && !is_same_type(*found->key_.type, *key.type)) {
    return Error(Errc::invalid_argument,
                 fmt::format("consumer of \"{}\": {}", key.name, describe_clash(found->key_, key)));
  }
  Gateway* gateway = found != nullptr ? found->way_out() : nullptr;
  if (gateway != nullptr) found = find(gateway->inward_key());
  Route& route = found != nullptr ? *found : insert_route(gateway != nullptr ? gateway->inward_key() : key);
  route.way_in_ = gateway;
  if (route.places_->used == route.places_->mailboxes.size()) rebuild_places(route);

  mailbox.retain();
  mailbox.listing() = {.route = &route, .index = route.places_->used};
  route.places_->mailboxes[route.places_->used] = &mailbox;
  ++route.places_->used;
  if (++route.consumers_ == 1 && gateway != nullptr) gateway->set_has_consumers(true);
  return gateway;
}

Result<> Routes::add_gateways(std::span<const std::shared_ptr<Gateway>> gateways) {
  const std::scoped_lock lock(mutex_);
  for (const auto& gateway : gateways) {
    if (const Route* found = find(gateway->key())) {
      return Error(Errc::invalid_argument,
                   fmt::format("share \"{}\": {}", found->key_.name,
                               found->way_out_ ? "it is shared with another cluster already"
                                               : "it has consumers already, so share it before they start"));
    }
  }
  for (const auto& gateway : gateways) ways_out_.emplace_back(&insert_route(gateway->key(), gateway));
  return {};
}

void Routes::remove(Mailbox& mailbox) {
  const std::scoped_lock lock(mutex_);
  const auto [route, index] = std::exchange(mailbox.listing(), {});
  if (route == nullptr) return;
  route->places_->mailboxes[index] = nullptr;
  if (--route->consumers_ == 0) {
    if (route->way_in_ != nullptr) route->way_in_->set_has_consumers(false);
    remove_route(*route);
  } else if (2 * route->consumers_ <= route->places_->used) {
    rebuild_places(*route);
  }
  garbage_.add(std::shared_ptr<Mailbox>(&mailbox, [](Mailbox* removed) { removed->release(); }));
}

void Routes::rebuild_places(Route& route) {
  auto places = std::make_shared<Route::Places>(std::max<std::size_t>(1, 2 * route.consumers_));
  std::size_t used = 0;
  for (std::size_t index = 0; route.places_ && index < route.places_->used; ++index) {
    Mailbox* mailbox = route.places_->mailboxes[index];
    if (mailbox == nullptr) continue;
    mailbox->listing().index = used;
    places->mailboxes[used++].store(mailbox, std::memory_order_relaxed);
  }
  places->used = used;
  route.readable_ = places.get();
  if (auto old = std::exchange(route.places_, std::move(places))) garbage_.add(std::move(old));
}

/// The first place for `hash` that holds `content` or is free.
Atomic<Route*>& Routes::place_in(Table& table, std::size_t hash, const Route* content) noexcept {
  for (;; ++hash) {
    Atomic<Route*>& place = table[hash & (table.size() - 1)];
    const Route* found = place.load(std::memory_order_relaxed);
    if (found == content || found == nullptr) return place;
  }
}

Route& Routes::insert_route(const AddressKey& key, std::shared_ptr<Gateway> way_out) {
  if (2 * (places_used_ + 1) > table_->size()) rebuild_table();
  auto* route = new Route(key);
  route->way_out_ = std::move(way_out);
  rebuild_places(*route);
  // A name that comes and goes takes the mark that it left, or its marks would pile up in one run.
  if (place_in(*table_, key.hash, &removed_).exchange(route) == nullptr) ++places_used_;
  ++routes_;
  return *route;
}

void Routes::remove_route(Route& route) {
  place_in(*table_, route.key_.hash, &route) = &removed_;
  garbage_.add(std::shared_ptr<const Route>(&route));
  if (32 * --routes_ + smallest_table < table_->size()) rebuild_table();
}

void Routes::rebuild_table() {
  auto table = std::make_shared<Table>(std::max(smallest_table, std::bit_ceil(4 * routes_)));
  for (const Atomic<Route*>& place : *table_) {
    Route* route = place.load(std::memory_order_relaxed);
    if (route == nullptr || route == &removed_) continue;
    place_in(*table, route->key_.hash, nullptr).store(route, std::memory_order_relaxed);
  }
  places_used_ = routes_;
  readable_ = table.get();
  garbage_.add(std::exchange(table_, std::move(table)));
}

}  // namespace gyre::detail
