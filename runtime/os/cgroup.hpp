#pragma once

#include <optional>
#include <string>

namespace gyre::detail {

/// The tightest CPU quota, in cores, of the control groups that `membership_file` lists and of their
/// ancestors. It reads version 1 and 2, as mounted under `mount`.
std::optional<double> cgroup_cpu_quota(const std::string& membership_file, const std::string& mount);

}  // namespace gyre::detail
