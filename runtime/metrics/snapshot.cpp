#include <gyre/metrics.hpp>

#include <runtime/runtime_core.hpp>

namespace gyre {

using detail::Counted;

Metrics Runtime::metrics() const {
  Metrics metrics{
      .loops = {}, .pools = state_->pools().metrics(), .bus = state_->bus().meter().read(), .http = {}};
  metrics.loops.reserve(static_cast<std::size_t>(loop_count()));
  for (const auto& lane : state_->lanes()) {
    if (lane->is_numbered()) metrics.loops.push_back(lane->loop().metrics());
    const detail::LoopCounts& counts = lane->loop().counts();
    metrics.http.requests += counts.get(Counted::http_requests);
    for (std::size_t kind = 0; kind < metrics.http.responses.size(); ++kind) {
      metrics.http.responses[kind] +=
          counts.get(static_cast<Counted>(static_cast<std::size_t>(Counted::http_1xx) + kind));
    }
  }
  return metrics;
}

}  // namespace gyre
