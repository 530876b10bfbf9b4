// An operation deploys one empty verticle and undeploys it. Ten times as many should cost the same for each.

#include "bench/support/harness.hpp"

#include <gyre/gyre.hpp>

#include <atomic>
#include <string>
#include <utility>
#include <vector>

namespace bench {
namespace {

/// Counts the verticles that were both started and stopped.
class Counted : public gyre::Verticle {
 public:
  explicit Counted(std::atomic<Count>* lived) : lived_(lived) {}

  gyre::Future<> start() override {
    started_ = true;
    return {};
  }
  gyre::Future<> stop() override {
    if (started_) lived_->fetch_add(1, std::memory_order_relaxed);
    return {};
  }

 private:
  std::atomic<Count>* lived_;
  bool started_ = false;
};

/// All deployments are made before the first is awaited, and all are live before the first is undeployed.
void deploy_and_undeploy(State& state, int instances) {
  std::atomic<Count> lived = 0;
  gyre::Runtime runtime;
  measure_cold(state, [&](Count verticles) {
    std::vector<gyre::Future<std::string>> deploying;
    for (Count made = 0; made < verticles; made += instances) {
      deploying.push_back(runtime.deploy<Counted>({.instances = instances}, &lived));
    }
    const std::vector<std::string> ids = gyre::all(std::move(deploying)).get();
    std::vector<gyre::Future<>> undeploying;
    undeploying.reserve(ids.size());
    for (const std::string& id : ids) undeploying.push_back(runtime.undeploy(id));
    gyre::all(std::move(undeploying)).get();
    return lived.load();
  });
  expect(runtime.deployments().empty(), "a deployment is left");
}

void as_instances(State& state) { deploy_and_undeploy(state, static_cast<int>(state.max_iterations)); }
void separately(State& state) { deploy_and_undeploy(state, 1); }

const Contender by_default{"gyre",
                           {
                               {{"deploy/instances", as_its_size, {10'000, 100'000}}, as_instances},
                               {{"deploy/separate", as_its_size, {10'000, 100'000}}, separately},
                           }};

}  // namespace
}  // namespace bench
