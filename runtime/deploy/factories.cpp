#include <runtime/deploy/factories.hpp>

#include <fmt/format.h>

namespace gyre::detail {

void Factories::add(std::string name, VerticleFactory factory) {
  if (name.empty() || !factory)
    throw Error(Errc::invalid_argument, "register_verticle needs a name and a factory");
  const std::scoped_lock lock(mutex_);
  if (const auto [entry, is_new] = by_name_.try_emplace(std::move(name), factory); !is_new) {
    throw Error(Errc::invalid_argument,
                fmt::format("a verticle is registered as \"{}\" already", entry->first));
  }
}

Result<VerticleFactory> Factories::find(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
  return Error(Errc::not_found, fmt::format("deploy: no verticle is registered as \"{}\"", name));
}

void Factories::clear() noexcept {
  decltype(by_name_) dropped;
  const std::scoped_lock lock(mutex_);
  dropped.swap(by_name_);
}

}  // namespace gyre::detail
