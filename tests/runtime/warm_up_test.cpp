// A program of its own, since the memory that one test case warms stays warm for the next.

#include <tests/support/allocations.hpp>
#include <tests/support/support.hpp>

using namespace std::chrono_literals;
using gyre::Future;
using support::allocations;

TEST_CASE("after warm_up, the very first burst of work allocates nothing on any thread") {
  const gyre::Address<int, int> address{"address"};
  const gyre::Runtime runtime{{.loops = 2, .workers = 1}};
  const gyre::Context home = runtime.get_or_create_context();
  const gyre::Context away = runtime.get_or_create_context();
  away.bus().consumer(address, [](const gyre::Message<int, int>& message) { message.reply(1); });
  runtime.warm_up().get();
  const auto count_everywhere = [&] {
    const auto count = [] { return allocations; };
    return home.spawn(count).get() + away.spawn(count).get() + home.execute_blocking(count).get() + count();
  };

  const long before = count_everywhere();
  CHECK(before > 0);  // the counting works
  home.spawn([&]() -> Future<> {
        for (int n = 0; n < 200; ++n) {
          away.run_on_context([] {});
          home.run_on_context([] {});
          home.set_timer(0s, [] {});
          home.bus().send(address, n);
          home.bus().publish(address, n);
          home.bus().request(address, n);
        }
        co_await home.bus().request(address, 0);
        co_await home.execute_blocking([] {});
        co_await home.sleep(1ms);
      })
      .get();
  CHECK(count_everywhere() == before);
}
