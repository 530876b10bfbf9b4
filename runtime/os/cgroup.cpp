#include <runtime/os/cgroup.hpp>

#include <runtime/os/read_file.hpp>
#include <runtime/text.hpp>

#include <charconv>
#include <string_view>

namespace gyre::detail {
namespace {

std::string text_or_empty(const std::string& path) { return read_whole_file(path, path).value_or(""); }

/// No limit is written as "max" in version 2, and as -1 in version 1.
std::optional<double> ratio(std::string_view quota_text, std::string_view period_text) {
  long long quota = 0;
  long long period = 0;
  std::from_chars(quota_text.data(), quota_text.data() + quota_text.size(), quota);
  std::from_chars(period_text.data(), period_text.data() + period_text.size(), period);
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<double>(quota) / static_cast<double>(period);
}

std::optional<double> quota_of(const std::string& folder, bool is_version_2) {
  if (!is_version_2) {
    return ratio(text_or_empty(folder + "/cpu.cfs_quota_us"), text_or_empty(folder + "/cpu.cfs_period_us"));
  }
  const std::string text = text_or_empty(folder + "/cpu.max");
  std::string_view period = text;
  const std::string_view quota = take_until(period, ' ');
  return ratio(quota, period);
}

bool has_cpu_controller(std::string_view controllers) {
  while (!controllers.empty()) {
    if (take_until(controllers, ',') == "cpu") return true;
  }
  return false;
}

}  // namespace

std::optional<double> cgroup_cpu_quota(const std::string& membership_file, const std::string& mount) {
  std::optional<double> tightest;
  const std::string membership = text_or_empty(membership_file);
  for (std::string_view lines = membership; !lines.empty();) {
    std::string_view path = take_until(lines, '\n');  // "number:controllers:path"
    take_until(path, ':');
    const std::string_view controllers = take_until(path, ':');
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && !has_cpu_controller(controllers)) continue;

    // The walk reaches the root, which is also where a container finds its own group.
    const std::string root = is_version_2 ? mount : mount + "/cpu";
    while (true) {
      const std::optional<double> quota = quota_of(root + std::string(path), is_version_2);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
      const std::size_t slash = path.rfind('/');
      if (path.size() <= 1 || slash == std::string_view::npos) break;
      path = path.substr(0, slash);
    }
  }
  return tightest;
}

}  // namespace gyre::detail
