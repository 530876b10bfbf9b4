#include <gyre/verticle.hpp>

#include <runtime/runtime_core.hpp>

namespace gyre {

using detail::ContextState;

const Context& Verticle::context() const {
  if (state_) return *state_;
  throw Error(Errc::invalid_argument,
              "a verticle has no context or config until it is deployed: use them in start()");
}

Runtime& Verticle::runtime() const { return ContextState::of(context()).runtime().facade(); }

const Json& Verticle::config() const { return ContextState::of(context()).deployment()->config; }

const std::string& Verticle::deployment_id() const { return ContextState::of(context()).deployment()->id; }

}  // namespace gyre
