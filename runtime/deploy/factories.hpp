#pragma once

#include <gyre/runtime.hpp>

#include <map>
#include <mutex>

namespace gyre::detail {

/// The verticles that can be deployed by name. Any thread.
class Factories {
 public:
  /// Throws if the name is taken or either is empty.
  void add(std::string name, VerticleFactory factory);
  Result<VerticleFactory> find(std::string_view name);

  /// For the end of the runtime, which a factory's captures may be holding.
  void clear() noexcept;

 private:
  std::mutex mutex_;
  std::map<std::string, VerticleFactory, std::less<>> by_name_;
};

}  // namespace gyre::detail
