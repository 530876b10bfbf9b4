#pragma once

#include <gyre/context.hpp>
#include <gyre/json.hpp>

namespace gyre {

class Runtime;

/// An object with a context of its own. Its handlers run one at a time, so its fields need no locks, and it
/// outlives them all, so they may capture `this`.
///
/// It is made on the thread that deploys it, and destroyed on its context. The accessors work on any thread
/// from `start` on, and throw in the constructor.
class Verticle {
 public:
  Verticle() = default;
  Verticle(const Verticle&) = delete;
  Verticle& operator=(const Verticle&) = delete;
  virtual ~Verticle() = default;

  /// Runs on the context. The deployment succeeds once every instance's future has.
  virtual Future<> start() { return {}; }

  /// Runs on the context at undeploy, if `start` succeeded. Its servers and children have gone by then, and
  /// its timers and waits are still there.
  virtual Future<> stop() { return {}; }

  /// The runtime that it is deployed in.
  [[nodiscard]] Runtime& runtime() const;

  /// Its own context.
  [[nodiscard]] const Context& context() const;

  /// The configuration of its deployment; an empty object if none was given.
  [[nodiscard]] const Json& config() const;

  /// The id that all instances of its deployment share.
  [[nodiscard]] const std::string& deployment_id() const;

 private:
  friend struct detail::Access;
  std::optional<Context> state_;
};

}  // namespace gyre
