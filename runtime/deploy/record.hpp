#pragma once

#include <gyre/json.hpp>

#include <cstdint>
#include <memory>
#include <string>

namespace gyre::detail {

/// What never changes about a deployment. Any thread.
struct DeploymentRecord {
  std::uint64_t number;  ///< Newer deployments have higher ones. The id is this number as text.
  std::string id;
  std::string name;
  std::shared_ptr<const DeploymentRecord> parent;
  Json config;
  int instances;
  bool is_worker;

  /// For messages.
  [[nodiscard]] std::string describe() const { return name + " (deployment " + id + ")"; }

  /// Whether it is that deployment or a descendant of it.
  [[nodiscard]] bool is_within(std::uint64_t ancestor) const noexcept {
    const DeploymentRecord* record = this;
    while (record != nullptr && record->number > ancestor) record = record->parent.get();
    return record != nullptr && record->number == ancestor;
  }
};

}  // namespace gyre::detail
