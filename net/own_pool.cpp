#include <net/own_pool.hpp>

#include <runtime/runtime_core.hpp>

#include <algorithm>

namespace gyre::detail {
namespace {

/// Their threads start when they are first needed.
struct OwnPools {
  std::once_flag are_made;
  WorkerPool files;
  WorkerPool tls;
};

}  // namespace

BlockingOptions on_own_pool(const Context& context, OwnPool pool) {
  RuntimeCore& runtime = ContextState::of(context).runtime();
  auto& pools = runtime.service<OwnPools>();
  std::call_once(pools.are_made, [&] {
    pools.files = runtime.pools().named("gyre-files", {});
    // Handshakes are all computation. With the default of two loops for each core, this is half the cores.
    pools.tls = runtime.pools().named("gyre-tls", {.size = std::max(1, runtime.loop_count() / 4)});
  });
  return {.ordered = false, .pool = pool == OwnPool::files ? pools.files : pools.tls};
}

}  // namespace gyre::detail
