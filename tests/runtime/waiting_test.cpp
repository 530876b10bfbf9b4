#include <runtime/loop/core_contention.hpp>
#include <runtime/loop/spin_policy.hpp>
#include <runtime/os/cgroup.hpp>

#include <doctest/doctest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>

using namespace std::chrono_literals;
using gyre::detail::SpinPolicy;

namespace {

/// How often it spins in `waits` waits, if work comes after `gap` each time.
int spins(SpinPolicy& policy, int waits, std::chrono::nanoseconds gap) {
  int count = 0;
  for (int wait = 0; wait < waits; ++wait) {
    const bool pays = gap < SpinPolicy::longest_spin;
    if (policy.should_spin()) {
      ++count;
      policy.after_spin(pays);
      if (pays) continue;
    }
    policy.give_up_core();
    policy.after_sleep(gap);
  }
  return count;
}

std::optional<double> quota_with(const std::map<std::string, std::string>& files) {
  const auto root = std::filesystem::temp_directory_path() / ("gyre-cgroup-" + std::to_string(::getpid()));
  for (const auto& [name, content] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << content;
  }
  const std::optional<double> quota = gyre::detail::cgroup_cpu_quota(root / "membership", root);
  std::filesystem::remove_all(root);
  return quota;
}

}  // namespace

TEST_CASE("a thread spins only while that pays off") {
  SpinPolicy policy(2);
  CHECK(spins(policy, 1000, 1s) == 0);
  CHECK(spins(policy, 1000, 10us) == 999);
  CHECK(spins(policy, 10'000, 100us) < 25);
  CHECK(spins(policy, 10'000, 10us) > 8900);
}

TEST_CASE("no more threads spin than there are cores") {
  SpinPolicy first(2);
  SpinPolicy second(2);
  SpinPolicy third(2);
  CHECK((first.claim_core() && second.claim_core() && !third.claim_core()));
  first.give_up_core();
  CHECK(third.claim_core());
  CHECK(!SpinPolicy(0).claim_core());
}

TEST_CASE("the CPU quota is the tightest along the control group's path") {
  CHECK(quota_with({{"membership", "0::/a/b\n"}, {"a/b/cpu.max", "max 100000\n"}}) == std::nullopt);
  CHECK(quota_with({{"membership", "0::/a/b\n"},
                    {"a/b/cpu.max", "400000 100000\n"},
                    {"a/cpu.max", "150000 100000\n"}}) == 1.5);
  CHECK(quota_with({{"membership", "0::/\n"}, {"cpu.max", "50000 100000\n"}}) == 0.5);
  CHECK(quota_with({{"membership", "5:cpuset:/x\n4:cpu,cpuacct:/docker/outside\n"},
                    {"cpu/cpu.cfs_quota_us", "300000\n"},
                    {"cpu/cpu.cfs_period_us", "100000\n"}}) == 3.0);
  CHECK(quota_with({{"membership", "1:cpu:/\n"},
                    {"cpu/cpu.cfs_quota_us", "-1\n"},
                    {"cpu/cpu.cfs_period_us", "100000\n"}}) == std::nullopt);
  CHECK(quota_with({}) == std::nullopt);
}

TEST_CASE("a loop rests from spinning after time in which it neither ran nor slept") {
  gyre::detail::CoreContention contention;
  gyre::TimePoint now{};
  CHECK_FALSE(contention.is_contended(now));
  contention.after_sleep(1h);
  CHECK_FALSE(contention.is_contended(now += 1h));
  contention.skip();
  CHECK_FALSE(contention.is_contended(now += 1h));

  CHECK(contention.is_contended(now += 1h));
  CHECK(contention.is_contended(now += 1s));
  CHECK_FALSE(contention.is_contended(now += 4s));
}
