#pragma once

#include <gyre/promise.hpp>
#include <gyre/runtime.hpp>
#include <runtime/deploy/record.hpp>

#include <map>
#include <mutex>

namespace gyre::detail {

class RuntimeCore;

/// Starts and ends the deployments of a runtime. All of that happens on the supervisor.
class Deployer {
 public:
  explicit Deployer(RuntimeCore& runtime) noexcept : runtime_(runtime) {}

  // Any thread.

  /// With no `name`, the deployment is called after the verticle's type.
  Future<std::string> deploy(std::string_view name, const VerticleFactory& factory, DeployOptions options);
  Future<> undeploy(std::string_view id);
  [[nodiscard]] std::vector<DeploymentInfo> list();

  /// On the supervisor, once the runtime is closing. Ends all deployments, newest first.
  Future<> undeploy_all();

 private:
  struct Order;
  struct Deployment;
  using Deployments = std::map<std::uint64_t, std::shared_ptr<Deployment>>;

  Order prepare(std::string_view name, const VerticleFactory& factory, DeployOptions options);
  Result<std::shared_ptr<Deployment>> install(Order& order);
  void cancel_start(std::uint64_t number);
  Future<> start(std::shared_ptr<Deployment> deployment, Promise<std::string> reply);
  void end(std::shared_ptr<Deployment> deployment, Callback<void(const Result<>&)> on_ended);
  void end(std::uint64_t number, const DeploymentRecord* asker, const Promise<>& reply);
  Future<> end_newest_first(const Deployments& deployments);
  Future<> tear_down(std::shared_ptr<Deployment> deployment);
  void set_listed(const Deployment& deployment, bool is_listed);

  RuntimeCore& runtime_;
  std::atomic<std::uint64_t> last_number_ = 0;
  Deployments all_;
  Deployments top_level_;

  std::mutex listed_mutex_;
  std::map<std::uint64_t, std::shared_ptr<const DeploymentRecord>> listed_;
};

}  // namespace gyre::detail
