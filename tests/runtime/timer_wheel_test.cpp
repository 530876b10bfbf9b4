#include <runtime/loop/timer_wheel.hpp>

#include <doctest/doctest.h>

#include <deque>
#include <map>
#include <random>

using namespace std::chrono_literals;
using gyre::TimePoint;
using gyre::detail::TimerWheel;

namespace {

struct TestAlarm final : gyre::detail::Alarm {
  void set_deadline(TimePoint deadline) { set(nullptr, deadline); }
  void on_due() noexcept override {}
};

/// Every order of magnitude is as likely as any other.
std::chrono::nanoseconds any_span(std::mt19937_64& random, unsigned most_bits) {
  const auto bits = static_cast<unsigned>(random() % (most_bits + 1));
  return std::chrono::nanoseconds(random() & ((std::uint64_t{1} << bits) - 1));
}

/// The wheel beside a sorted map, which keeps equal deadlines in the order of arming.
class Comparison {
 public:
  explicit Comparison(TimePoint start) : now_(start), wheel_(start), alarms_(600) {}

  void toggle(std::size_t index, std::chrono::nanoseconds delay) {
    TestAlarm& alarm = alarms_[index % alarms_.size()];
    if (alarm.is_armed()) {
      wheel_.remove(alarm);
      std::erase_if(model_, [&](const auto& entry) { return entry.second == &alarm; });
    } else {
      alarm.set_deadline(gyre::detail::after(now_, delay));
      wheel_.insert(alarm);
      model_.emplace(alarm.deadline(), &alarm);
    }
    if (!model_.empty()) REQUIRE(wheel_.next_work() <= model_.begin()->first);
  }

  /// Arms those of a range that are free, and dates them `later`. Every fifth is removed before that.
  void add_undated(std::size_t first, std::size_t count, std::chrono::nanoseconds delay,
                   std::chrono::nanoseconds later) {
    now_ += later;
    for (std::size_t index = first; index < first + count && wheel_.has_room_for_undated(); ++index) {
      TestAlarm& alarm = alarms_[index % alarms_.size()];
      if (alarm.is_armed()) continue;
      alarm.set_deadline(TimePoint(delay));
      wheel_.insert_undated(alarm);
      if (index % 5 == 0) {
        wheel_.remove(alarm);
      } else {
        model_.emplace(gyre::detail::after(now_, delay), &alarm);
      }
    }
    wheel_.date_all(now_);
  }

  /// One turn of a loop, which may leave work behind.
  void turn(std::chrono::nanoseconds later, std::size_t budget) {
    now_ += later;
    wheel_.advance(now_, budget);
    for (std::size_t fired = 0; fired < budget; ++fired) {
      const gyre::detail::Alarm* alarm = wheel_.pop_due();
      if (alarm == nullptr) break;
      REQUIRE(!model_.empty());
      REQUIRE(alarm == model_.begin()->second);
      REQUIRE(alarm->deadline() <= now_);
      model_.erase(model_.begin());
    }
  }

  void catch_up(std::size_t budget) {
    for (int turns = 0; wheel_.next_work() <= now_; ++turns) {
      REQUIRE(turns < 100'000);
      turn({}, budget);
    }
    if (!model_.empty()) REQUIRE(model_.begin()->first > now_);
  }

 private:
  TimePoint now_;
  TimerWheel wheel_;
  std::deque<TestAlarm> alarms_;
  std::multimap<TimePoint, const TestAlarm*> model_;
};

}  // namespace

TEST_CASE("the wheel fires what a sorted list would, in its order") {
  for (std::uint64_t seed = 1; seed <= 60; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    const auto delay_bits = static_cast<unsigned>(18 + seed % 46);
    const unsigned step_bits = std::min(delay_bits, 50U) - static_cast<unsigned>(seed % 8);
    Comparison both{TimePoint(any_span(random, 55))};
    for (int operation = 0; operation < 2000; ++operation) {
      const std::size_t budget = 1 + random() % 40;
      switch (random() % 16) {
        case 0: both.catch_up(budget); break;
        case 1:
        case 2: both.turn(any_span(random, step_bits), budget); break;
        case 3: {
          const auto same_delay = any_span(random, delay_bits);
          for (int i = 0; i < 50; ++i) both.toggle(random(), same_delay);
          break;
        }
        case 4:
          both.add_undated(random() % 600, 100, any_span(random, delay_bits), any_span(random, step_bits));
          break;
        default: both.toggle(random(), any_span(random, delay_bits));
      }
    }
  }
}

TEST_CASE("a crowded slot is moved ahead of time, so its first timer is not held up") {
  TimerWheel wheel{TimePoint()};
  std::deque<TestAlarm> alarms(50'000);
  TimePoint deadline(1h);
  for (TestAlarm& alarm : alarms) {
    alarm.set_deadline(deadline += 20us);
    wheel.insert(alarm);
  }
  // Each turn takes 10 µs and moves at most 256 alarms.
  TimePoint now;
  std::chrono::nanoseconds latest{};
  for (std::size_t fired = 0; fired < alarms.size();) {
    now = std::max(now + 10us, wheel.next_work());
    wheel.advance(now, 256);
    for (; const gyre::detail::Alarm* alarm = wheel.pop_due(); ++fired)
      latest = std::max(latest, now - alarm->deadline());
  }
  CHECK(latest <= 10us);
}

TEST_CASE("a lone timer needs no wake-up before its deadline") {
  TimerWheel wheel{TimePoint(5s)};
  TestAlarm alarm;
  alarm.set_deadline(TimePoint(24h) + 123ns);
  wheel.insert(alarm);
  CHECK(wheel.next_work() == alarm.deadline());
  wheel.advance(alarm.deadline(), 256);
  for (int level = 0; level < 8 && wheel.pop_due() == nullptr; ++level) wheel.advance(alarm.deadline(), 256);
  CHECK(!alarm.is_armed());
}
