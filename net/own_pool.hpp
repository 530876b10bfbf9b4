#pragma once

#include <gyre/context.hpp>

namespace gyre::detail {

/// The library's own pools, so that its jobs and the users' never wait for each other.
enum class OwnPool : std::uint8_t { files, tls };

/// For an unordered job on such a pool, which lasts as long as the runtime. Any thread.
BlockingOptions on_own_pool(const Context& context, OwnPool pool);

}  // namespace gyre::detail
