#pragma once

#include <runtime/shared/locks.hpp>

namespace gyre::detail {

class NamedMap;

/// The maps, counters and locks of one runtime. Any thread.
class SharedStore {
 public:
  /// Throws if the name is in use with another type.
  std::shared_ptr<ErasedMap> map(std::string_view name, const std::type_info& type);
  std::shared_ptr<std::atomic<std::int64_t>> counter(std::string_view name);
  [[nodiscard]] Locks& locks() noexcept { return locks_; }

  /// Lets go of the maps for good, since their values may hold the runtime. Handles keep theirs.
  void close() noexcept;

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<NamedMap>, std::less<>> maps_;
  std::map<std::string, std::shared_ptr<std::atomic<std::int64_t>>, std::less<>> counters_;
  bool is_closed_ = false;
  Locks locks_;
};

}  // namespace gyre::detail
