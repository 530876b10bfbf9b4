#include <runtime/shared/shared_store.hpp>

#include <runtime/runtime_core.hpp>
#include <runtime/text.hpp>

#include <fmt/format.h>

namespace gyre {
namespace detail {

/// Values that leave it are destroyed outside its lock.
class NamedMap final : public ErasedMap {
 public:
  explicit NamedMap(const std::type_info& type) noexcept : type_(type) {}
  [[nodiscard]] const std::type_info& type() const noexcept { return type_; }

  Value get(std::string_view key) override {
    const std::scoped_lock lock(mutex_);
    return find(key);
  }

  Value exchange(std::string_view key, Value value) override {
    const std::scoped_lock lock(mutex_);
    return swap_in(key, std::move(value));
  }

  bool replace(std::string_view key, const Value& expected, Value value) override {
    const std::scoped_lock lock(mutex_);
    if (find(key) != expected) return false;
    swap_in(key, std::move(value));  // the caller still holds the old value
    return true;
  }

  std::vector<std::string> keys() override {
    const std::scoped_lock lock(mutex_);
    std::vector<std::string> keys;
    keys.reserve(entries_.size());
    for (const auto& [key, value] : entries_) keys.push_back(key);
    return keys;
  }

  std::size_t size() override {
    const std::scoped_lock lock(mutex_);
    return entries_.size();
  }

  void clear() override {
    decltype(entries_) removed;
    const std::scoped_lock lock(mutex_);
    removed.swap(entries_);
  }

 private:
  Value find(std::string_view key) {
    const auto found = entries_.find(key);
    return found != entries_.end() ? found->second : nullptr;
  }

  Value swap_in(std::string_view key, Value value) {
    auto entry = entries_.lower_bound(key);
    if (entry == entries_.end() || entry->first != key) entry = entries_.emplace_hint(entry, key, nullptr);
    entry->second.swap(value);
    if (!entry->second) entries_.erase(entry);
    return value;
  }

  const std::type_info& type_;
  std::mutex mutex_;
  std::map<std::string, Value, std::less<>> entries_;
};

std::shared_ptr<ErasedMap> SharedStore::map(std::string_view name, const std::type_info& type) {
  const std::scoped_lock lock(mutex_);
  if (is_closed_) throw Error(Errc::closed, fmt::format("shared map \"{}\": the runtime is closed", name));
  std::shared_ptr<NamedMap>& map = maps_[std::string(name)];
  if (!map) map = std::make_shared<NamedMap>(type);
  if (is_same_type(map->type(), type)) return map;
  throw Error(Errc::invalid_argument, fmt::format("shared map \"{}\" holds {}, not {}", name,
                                                  demangle(map->type().name()), demangle(type.name())));
}

std::shared_ptr<std::atomic<std::int64_t>> SharedStore::counter(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  auto& counter = counters_[std::string(name)];
  if (!counter) counter = std::make_shared<std::atomic<std::int64_t>>(0);
  return counter;
}

void SharedStore::close() noexcept {
  decltype(maps_) dropped;
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  dropped.swap(maps_);
}

}  // namespace detail

using detail::ContextState;

std::shared_ptr<detail::ErasedMap> SharedData::erased_map(std::string_view name,
                                                          const std::type_info& type) const {
  return ContextState::of(state_).runtime().shared_store().map(name, type);
}

SharedCounter SharedData::counter(std::string_view name) const {
  return detail::Access::make<SharedCounter>(ContextState::of(state_).runtime().shared_store().counter(name));
}

Future<LockGuard> SharedData::lock(std::string_view name, Duration timeout) const {
  ContextState& own = ContextState::of(state_);
  if (own.phase() == detail::Phase::ended) return detail::closed_error();
  ContextState* caller = detail::calling_context(own.runtime());
  return own.runtime().shared_store().locks().acquire(caller != nullptr ? *caller : own, name, timeout);
}

}  // namespace gyre
