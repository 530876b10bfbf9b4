#include <gyre/log.hpp>
#include <tests/explore/races.hpp>

#include <thread>

namespace explore {

void settle() { std::this_thread::sleep_for(std::chrono::seconds(1)); }

void race(std::initializer_list<std::function<void()>> runners) {
  settle();
  begin_race();
  std::vector<std::thread> threads(runners.begin(), runners.end());
  for (std::thread& thread : threads) thread.join();
  settle();
  end_race();
}

gyre::Runtime& start_runtime(gyre::Waiting waiting) {
  gyre::log::set_sink([](const gyre::log::Record& record) {
    expect(false, "nothing is logged, but: " + std::string(record.message));
  });
  return *new gyre::Runtime({.loops = 1, .workers = 3, .waiting = waiting, .checker = {.enabled = false}});
}

gyre::Context deploy_context(gyre::Runtime& runtime, gyre::DeployOptions options) {
  struct Idle : gyre::Verticle {
    explicit Idle(std::optional<gyre::Context>* found) : found(found) {}
    gyre::Future<> start() override {
      *found = context();
      return {};
    }
    std::optional<gyre::Context>* found;
  };
  std::optional<gyre::Context> context;
  runtime.deploy(std::make_unique<Idle>(&context), std::move(options)).get();
  return *context;
}

void catch_up_with(const gyre::Context& context) {
  context.spawn([] {}).get();
}

}  // namespace explore

int main(int count, char** arguments) {
  explore::Scenarios all;
  for (const auto& group :
       {explore::queue_races(), explore::context_races(), explore::worker_races(), explore::bus_races()}) {
    all.append_range(group);
  }
  return explore::run(all, std::span(arguments, static_cast<std::size_t>(count)));
}
